"""Outputs that appear whole or not at all, and never replace a user's own files."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from scanpose.runtime.errors import ScanposeError

PathLike: TypeAlias = str | os.PathLike[str]

_UNFINISHED = ".unfinished-"


def require_empty(folder: Path) -> None:
    """Refuse an output folder that holds anything but what a killed run left."""
    entries = folder.iterdir() if folder.is_dir() else [folder] if folder.exists() else []
    if any(not entry.name.startswith(_UNFINISHED) for entry in entries):
        raise ScanposeError(f"{folder} already holds something else. Give a new or empty folder.")


def require_writable(target: Path) -> None:
    """Fail before a long job, not after it."""
    folder = next(parent for parent in target.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ScanposeError(
            f"{target} cannot be written: {folder} is not a writable folder. Give another place."
        )


def require_replaceable(out: Path, is_result: Callable[[bytes], bool], kind: str) -> None:
    """An earlier result, known by its first bytes, may be replaced. A user's own file may not."""
    require_writable(out)
    if out.is_dir():
        raise ScanposeError(f"{out} is a folder. Give a file name.")
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as file:
            if not is_result(file.read(4096)):
                raise ScanposeError(f"{out} already holds something else than {kind}. Give a new file.")


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield an unused path, and move the file or folder written there to `target`.

    A file replaces a file. An empty folder is filled, not replaced, since a shell or a mount may be on it.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    home = target if target.is_dir() else target.parent
    draft = home / f"{_UNFINISHED}{uuid.uuid4().hex[:8]}-{target.name}"
    try:
        yield draft
        if draft.is_dir() and target.exists():
            require_empty(target)
            # A manifest marks its folder as finished, so it moves last.
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.suffix == ".json"):
                entry.rename(target / entry.name)
        else:
            draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
