"""Outputs that appear whole or not at all, and never replace a user's own files."""

import errno
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from scanpose.runtime.errors import ScanposeError

PathLike: TypeAlias = str | os.PathLike[str]

_UNFINISHED = ".unfinished-"
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LOCK_TIMEOUT = 5.0
"""Seconds to wait for another writer. That is enough for any one file."""


class WriteError(ScanposeError, OSError):
    """The system refused an output."""

    @classmethod
    def of(cls, target: Path, cause: OSError) -> "WriteError":
        remedy = "Free some space" if cause.errno in _FULL else "Check the path and its permissions"
        return cls(f"{target} cannot be written: {cause.strerror}. {remedy}, or give another place.")


def contents(folder: Path) -> list[str]:
    """The names in a folder, without a file manager's, or what a running or killed command writes."""
    names = (entry.name for entry in folder.iterdir())
    return [name for name in names if not name.startswith((_UNFINISHED, *_SYSTEM_FILES))]


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or contents(folder)):
        raise ScanposeError(f"{folder} already holds something else. Give a new or empty folder.")


def require_writable(target: Path) -> None:
    """Refuse an output that cannot be written, so that a long job fails before it starts."""
    folder = next(parent for parent in target.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ScanposeError(
            f"{target} cannot be written: {folder} is not a writable folder. Make it one, or work elsewhere."
        )


def require_replaceable(out: Path, is_result: Callable[[bytes], bool], kind: str) -> None:
    """Refuse `out` unless it is new or an earlier result, which `is_result` tells by its first bytes."""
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
    real = target.resolve()
    with workspace(target) as scratch:
        draft = scratch / f"{uuid.uuid4().hex[:8]}{real.suffix}"
        yield draft
        if draft.is_file():
            # Without this, a power cut could leave an empty file in the old one's place.
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            if real.is_file():
                shutil.copymode(real, draft)
        if draft.is_dir() and real.exists():
            require_empty(target)
            # A manifest marks its folder as finished, so it moves last.
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.suffix == ".json"):
                entry.rename(real / entry.name)
        else:
            draft.replace(real)


@contextmanager
def workspace(target: Path) -> Iterator[Path]:
    """An empty folder on `target`'s disk, for its one writer. What a killed writer left is removed."""
    from filelock import FileLock, Timeout

    real = target.resolve()
    name = f"{_UNFINISHED}{zlib.crc32(os.fsencode(real.name)):08x}"
    scratch = real / name if real.is_dir() else real.with_name(name)
    lock = scratch.with_name(f"{name}.lock")
    try:
        scratch.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(lock).acquire(_LOCK_TIMEOUT)
    except Timeout:
        raise WriteError(f"Another run is writing {target}. Wait for it to end.") from None
    except OSError as error:
        raise WriteError.of(target, error) from error
    with held:
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch
        except OSError as error:
            # An inner output has a draft's name, and a fault in reading an input is none of ours.
            cause = error.__cause__ if isinstance(error, WriteError) else error
            if isinstance(cause, OSError) and (cause.errno in _FULL or name in str(cause.filename)):
                raise WriteError.of(target, cause) from cause
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):  # Windows removes it on release.
                lock.unlink()
