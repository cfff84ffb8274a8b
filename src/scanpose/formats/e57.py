"""The tree of an E57 file, which holds both points and photos. libE57Format parses it, through pye57."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from scanpose.formats.files import parsing
from scanpose.formats.numerals import measurable
from scanpose.geometry import Pose
from scanpose.runtime.extras import require_extra


@contextmanager
def open_e57(path: Path) -> Iterator[Any]:
    """The library's `ImageFile`. Its failures inside the block become one message."""
    require_extra("clouds", "pye57", f"Reading {path}")
    from pye57 import libe57

    with parsing(path, "E57", libe57.E57Exception), closing(libe57.ImageFile(str(path), "r")) as file:
        yield file


def child(node: Any, name: str | int, *kinds: str) -> Any:
    """A node's child. Raises ValueError unless it is of one of E57's `kinds`, such as Structure or Blob."""
    found = node[name]
    if type(found).__name__.removesuffix("Node") not in kinds:
        raise ValueError(f"{found.pathName()} is no {kinds[0]}")
    return found


def children(node: Any, name: str) -> list[Any]:
    """The structures in a vector, or none if the node has no such vector."""
    vector = child(node, name, "Vector", "Structure") if node.isDefined(name) else []
    return [child(vector, position, "Structure") for position in range(len(vector))]


def number(node: Any, path: str, default: float | None = None) -> float:
    """The value at a path such as pose/rotation/w. Without a default, it has to be there."""
    name, _, rest = path.partition("/")
    if default is not None and not node.isDefined(name):
        return default
    if rest:
        return number(child(node, name, "Structure"), rest, default)
    leaf = child(node, name, "Float", "Integer", "ScaledInteger", "String")
    return float(leaf.scaledValue() if hasattr(leaf, "scaledValue") else leaf.value())


def pose_of(node: Any) -> Pose:
    """The pose of a station or a picture in the file's frame."""
    wxyz = [number(node, f"pose/rotation/{part}", 0) for part in "wxyz"]
    position = [number(node, f"pose/translation/{axis}", 0) for axis in "xyz"]
    if not measurable(wxyz + position):
        raise ValueError("a pose is not numbers")
    return Pose.from_wxyz(position, wxyz if any(wxyz) else (1, 0, 0, 0))
