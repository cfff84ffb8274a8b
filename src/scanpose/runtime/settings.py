"""Dataclasses whose fields are checked against their annotations, in Python and from a settings file."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from functools import cache
from types import GenericAlias
from typing import Any, Literal, Self, cast, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from scanpose.runtime.errors import ScanposeError, choose

_STRICTNESS = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True)


class Settings:
    """A base for frozen dataclasses."""

    def __post_init__(self) -> None:
        for name, checker in _checkers(type(self)).items():
            value = getattr(self, name)
            is_choice = isinstance(value, str) and get_origin(get_type_hints(type(self))[name]) is Literal
            try:
                object.__setattr__(
                    self, name, checker.validate_python((value.lower() if is_choice else value,))[0]
                )
            except ValidationError as error:
                remedy = re.sub(r"^(Input|List|Tuple) should", "It should", error.errors()[0]["msg"])
                raise ScanposeError(f"{self._title()}: {name} cannot be {value!r}. {remedy}.") from None

    @classmethod
    def from_table(cls, table: object) -> Self:
        """From names and values, refusing any name that it does not have."""
        return cls(**known_keys(table, f"{cls._title()} setting", list(_checkers(cls))))

    @classmethod
    def _title(cls) -> str:
        return cls.__name__.lower()


def known_keys(table: object, kind: str, names: list[str]) -> dict[str, Any]:
    """The table with its keys in lower case and with underscores."""
    if not isinstance(table, Mapping):
        raise ScanposeError(f"{table!r} is not a table of {kind}s. Give some of: {', '.join(names)}.")
    spellings = {name: name for name in names}
    return {choose(kind, re.sub(r"[\s-]", "_", key.lower()), spellings): table[key] for key in table}


def _read_checkers(kind: Any) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(kind, include_extras=True)
    # Inside a tuple, a dataclass takes this configuration too.
    return {
        field.name: TypeAdapter(cast(Any, GenericAlias(tuple, hints[field.name])), config=_STRICTNESS)
        for field in dataclasses.fields(kind)
    }


_checkers: Callable[[type], dict[str, TypeAdapter[Any]]] = cache(_read_checkers)
