"""A base for pydantic dataclasses of settings, whose mistakes become a `ScanposeError`."""

import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, Self

from pydantic import BeforeValidator, ConfigDict, ValidationError, model_validator

from scanpose.runtime.errors import ScanposeError, choose

AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
"""Annotates a choice of words that may be given in any letter case."""


class Settings:
    """Subclasses take `pydantic.dataclasses.dataclass(frozen=True)`: the standard one checks nothing."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    __pydantic_config__ = ConfigDict(
        allow_inf_nan=False, coerce_numbers_to_str=True, extra="forbid", validate_default=True
    )

    @classmethod
    def from_table(cls, table: object) -> Self:
        """Make the settings from names and values, as a file gives them."""
        return cls(**cls.known_keys(table))

    @classmethod
    def known_keys(cls, table: object) -> dict[str, Any]:
        """Return the table with its keys spelled as the fields are. An unknown key is refused."""
        kind = f"{cls._title()} setting"
        names = {field.name: field.name for field in fields(cls)}
        if not isinstance(table, Mapping):
            raise ScanposeError(f"{table!r} is not a table of {kind}s. Give some of: {', '.join(names)}.")
        return {choose(kind, re.sub(r"[\s-]", "_", key.lower()), names): table[key] for key in table}

    @classmethod
    def _title(cls) -> str:
        return cls.__name__.lower()

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, arguments: Any, validate: Any) -> Any:
        try:
            return validate(arguments)
        except ValidationError as error:
            first = error.errors()[0]
        name = str(first["loc"][0])
        if first["type"].startswith("unexpected"):
            choose(f"{cls._title()} setting", name, {field.name: field for field in fields(cls)})
        if name.isdigit():  # A positional argument is known by its number.
            name = fields(cls)[int(name)].name
        remedy = re.sub(r"^(Input|List|Tuple) should", "It should", first["msg"])
        raise ScanposeError(f"{cls._title()}: {name} cannot be {first['input']!r}. {remedy}.")
