"""Outputs that appear whole or not at all, and never replace a user's own files."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from scanpose.runtime.errors import ScanposeError

PathLike: TypeAlias = str | os.PathLike[str]


def require_empty(folder: Path) -> None:
    """Refuse an output folder that holds anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ScanposeError(f"{folder} already holds something else. Give a new or empty folder.")


def require_writable(target: Path) -> None:
    """Fail before a long job, not after it."""
    folder = next(parent for parent in target.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ScanposeError(
            f"{target} cannot be written: {folder} is not a writable folder. Give another place."
        )


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`, and rename the file or folder written there to `target`.

    A file replaces a file. A folder replaces only an empty folder.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".unfinished-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield draft
        if draft.is_dir() and target.exists():
            target.rmdir()
        draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
