"""Rooms and exhibits: the user's own `labels.json`."""

from __future__ import annotations

import difflib
import json
import os
import shutil
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Self

import shapely
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from scanpose.formats.folders import staged
from scanpose.geometry import Cuboid
from scanpose.runtime.errors import ScanposeError

MOST_EXHIBITS = 65_535  # a mask's pixels have 16 bits
KINDS = ("rooms", "exhibits", "keep_out", "movables")
_Length = Annotated[float, Field(gt=0)]


class _Label(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True, extra="allow"
    )

    id: str = Field(min_length=1)
    name: str = ""

    @model_validator(mode="before")
    @classmethod
    def _no_misspelt_field(cls, given: Any) -> Any:
        """Further fields are kept, so a mistyped `yaw` or `floor` would otherwise silently be zero."""
        if not isinstance(given, dict):
            return given
        given = {key.lower() if key.lower() in cls.model_fields else key: v for key, v in given.items()}
        absent = [field for field in cls.model_fields if field not in given]
        for key in given.keys() - cls.model_fields.keys():
            if meant := difflib.get_close_matches(key.lower(), absent, n=1, cutoff=0.8):
                raise ValueError(f"'{key}' is not a field; it may mean '{meant[0]}'")
        return given

    @property
    def title(self) -> str:
        return self.name or self.id


class _Outline(_Label):
    """An outline on the plan of one floor, in metres."""

    floor: int = 0
    polygon: tuple[tuple[float, float], ...]

    @field_validator("polygon")
    @classmethod
    def _encloses_an_area(cls, corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
        if len(set(corners)) < 3:
            raise ValueError("it needs at least three different corners")
        if not shapely.Polygon(corners).is_valid:
            raise ValueError("its sides cross or overlap; list the corners in order around the room")
        return corners

    @property
    def shape(self) -> shapely.Polygon:
        return shapely.Polygon(self.polygon)


class Room(_Outline):
    """A named part of a floor."""


class KeepOut(_Outline):
    """A part of a floor where simulated agents do not go."""


class _Box(_Label):
    center: tuple[float, float, float]
    size: tuple[_Length, _Length, _Length]
    yaw: float = 0.0

    @property
    def cuboid(self) -> Cuboid:
        return Cuboid(self.center, self.size, self.yaw)


class Exhibit(_Box):
    """A cuboid around an object. Any further fields are its catalogue entry."""


class Movable(_Box):
    """A cuboid around something that may have been moved or taken away since the scan."""


class Labels(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: int = 1
    rooms: list[Room] = []
    exhibits: list[Exhibit] = Field(default=[], max_length=MOST_EXHIBITS)
    keep_out: list[KeepOut] = []
    movables: list[Movable] = []

    @field_validator("version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > 1:
            raise ValueError("it is from a newer scanpose; upgrade scanpose")
        return version

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        for kind in KINDS:
            for repeated, count in Counter(label.id for label in getattr(self, kind)).items():
                if count > 1:
                    raise ValueError(f"{count} {kind} have the duplicate id '{repeated}'")
        return self

    def require_floors(self, floors: Collection[int], path: Path) -> None:
        for room in self.rooms:
            if room.floor not in floors:
                raise ScanposeError(
                    f"{path}: room '{room.id}' is on floor {room.floor}, which the scan does not have. "
                    f"Choose one of: {', '.join(map(str, floors))}."
                )

    def to_json(self) -> str:
        """One label a line, for editing by hand."""
        lists = []
        for kind in KINDS:
            if not (labels := getattr(self, kind)) and kind not in ("rooms", "exhibits"):
                continue
            lines = [f"\n    {json.dumps(one.model_dump(mode='json'), ensure_ascii=False)}" for one in labels]
            lists.append(f'  "{kind}": [{",".join(lines)}\n  ]')
        return "{\n" + ",\n".join(lists) + "\n}\n"


def read_labels(path: Path) -> Labels:
    """A missing file has no labels."""
    if not path.exists():
        return Labels()
    try:
        return parse_labels(path.read_bytes(), path)
    except OSError as error:
        raise ScanposeError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def parse_labels(text: bytes, source: Path | str) -> Labels:
    """`source` names the text in messages."""
    try:
        given = json.loads(text)
        return Labels.model_validate(given)
    except ValidationError as error:
        raise ScanposeError(f"{source}: {_explain(error, given)}. Correct it and run again.") from None
    except (ValueError, RecursionError) as error:
        raise ScanposeError(f"{source} cannot be read as JSON: {error}. Correct it and run again.") from None


def require_editable(path: Path) -> None:
    """Renaming over a file ignores that file's permissions, and an administrator ignores all of them."""
    for place in (path, path.parent):
        if place.exists() and not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
            raise ScanposeError(f"{place} is read-only. Make it writable, or work on a copy of the site.")


def write_labels(path: Path, labels: Labels) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    require_editable(path)
    try:
        with staged(path) as draft:
            with draft.open("wb") as file:
                file.write(labels.to_json().encode())
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
    except OSError as error:
        raise ScanposeError(
            f"{path} cannot be written: {error.strerror}. Check its permissions and the free disk space."
        ) from error


def _explain(error: ValidationError, given: Any) -> str:
    """The first problem, with its label named by id."""
    problem = error.errors()[0]
    where = list(problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        cause = f"only {', '.join(KINDS)} belong here"
    elif problem["type"] == "model_type":
        cause = "it should be an object in braces"
    elif problem["type"] == "missing":
        cause = "a number is missing" if isinstance(where[-1], int) else "it is missing"
    if len(where) >= 2:
        label = given[where[0]][where[1]]
        named = isinstance(label, dict) and "id" in label
        name = f"'{label['id']}'" if named else f"number {int(where[1]) + 1}"
        where = [f"{str(where[0]).removesuffix('s')} {name}", *where[2:3]]
    return ": ".join([*map(str, where), cause[0].lower() + cause[1:]])
