"""The tree of an E57 file, which holds both points and photos."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scanpose.formats.numerals import measurable
from scanpose.geometry import Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.extras import require_extra


@contextmanager
def open_e57(path: Path) -> Iterator[Any]:
    """The library's `ImageFile`. Its failures inside the block become one message."""
    require_extra("clouds", "pye57", f"Reading {path}")
    from pye57 import libe57

    try:
        file = libe57.ImageFile(str(path), "r")
        try:
            yield file
        finally:
            file.close()
    # A node of another kind than the standard says lacks the methods that are called on it.
    except (libe57.E57Exception, ValueError, TypeError, AttributeError, LookupError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ScanposeError(f"{path} is cut off or damaged: {cause}. Export or copy it again.") from error


def children(node: Any, name: str) -> list[Any]:
    return [node[name][position] for position in range(len(node[name]))] if node.isDefined(name) else []


def number(node: Any, path: str, default: float | None = None) -> float:
    """The value at a path such as pose/rotation/w. Without a default, it has to be there."""
    for name in path.split("/"):
        if default is not None and not node.isDefined(name):
            return default
        node = node[name]
    return float(node.scaledValue() if hasattr(node, "scaledValue") else node.value())


def pose_of(node: Any) -> Pose:
    """From a station's or a picture's frame to the file's."""
    wxyz = [number(node, f"pose/rotation/{part}", 0) for part in "wxyz"]
    position = [number(node, f"pose/translation/{axis}", 0) for axis in "xyz"]
    if not measurable(wxyz + position):
        raise ValueError("a pose is not numbers")
    return Pose.from_wxyz(position, wxyz if any(wxyz) else (1, 0, 0, 0))
