"""Zip files, unpacked within limits and into one folder only."""

import contextlib
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from scanpose.formats.files import damaged
from scanpose.formats.names import inner_path
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track

MOST_FILES = 100_000
MOST_BYTES = 50_000_000_000
MOST_GROWTH = 100
"""Text meshes unpack to about five times their size, and pictures to no more than it."""
_HARMLESS_BYTES = 200_000_000
_PASSWORD_FLAG = 0x1


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator["Archive"]:
    """Open a zip file for the length of the block."""
    with _reading(path):
        # macOS writes UTF-8 names without saying so.
        file = zipfile.ZipFile(path, metadata_encoding="utf-8")
    with file:
        yield Archive(path, file)


class Archive:
    """An open zip file, whose `names` all lie inside it."""

    def __init__(self, path: Path, file: zipfile.ZipFile) -> None:
        self._path, self._zip = path, file
        if len(file.filelist) > MOST_FILES:
            raise ScanposeError(f"{path} holds over {MOST_FILES:,} files. Zip only the scan.")
        self._members = {}
        for member in file.filelist:
            if member.filename.endswith(("/", "\\")):
                continue
            if (name := inner_path(member.filename)) is None:
                outside = f"a file outside itself, '{member.filename}'"
                raise ScanposeError(f"{path} names {outside}, and is not unpacked. Export it again.")
            self._members[name] = member
        self.names = list(self._members)

    @contextlib.contextmanager
    def unpacked(self, names: Sequence[PurePosixPath]) -> Iterator[Path]:
        """A temporary folder with these members. Errors within the block name the archive in its place."""
        # Windows deletes no file that a library still has open.
        with tempfile.TemporaryDirectory(prefix="scanpose-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve() / self._path.name
            self._unpack(names, folder)
            try:
                yield folder
            except ScanposeError as error:
                raise ScanposeError(str(error).replace(str(folder), str(self._path))) from error

    def _unpack(self, names: Sequence[PurePosixPath], folder: Path) -> None:
        """Links come out as plain files, and no member yields more bytes than it states."""
        size = sum(self._members[name].file_size for name in names)
        if size > min(MOST_BYTES, _HARMLESS_BYTES + MOST_GROWTH * self._path.stat().st_size):
            raise ScanposeError(
                f"{self._path} unpacks to {size:,} bytes, over the limit of {MOST_BYTES:,} or {MOST_GROWTH} "
                "times its size. If you trust it, unpack it and give its folder."
            )
        for name in track(names, "Unpacking"):
            with self.open(name) as packed:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    shutil.copyfileobj(packed, file, 1 << 20)

    @contextlib.contextmanager
    def open(self, name: PurePosixPath) -> Iterator[IO[bytes]]:
        if self._members[name].flag_bits & _PASSWORD_FLAG:
            raise ScanposeError(f"{self._path} has a password. Unpack it, and give its folder.")
        with _reading(self._path), self._zip.open(self._members[name]) as packed:
            yield packed


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    remedy = "Unpack it yourself, and give its folder."
    try:
        yield
    except UnicodeDecodeError as error:
        raise ScanposeError(f"{path} has file names that are not UTF-8. {remedy}") from error
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, OverflowError) as error:
        raise damaged(path, error) from error
    except (NotImplementedError, OSError, MemoryError) as error:
        cause = str(error) or "it asks for too much memory"
        raise ScanposeError(f"{path} cannot be unpacked ({cause}). {remedy}") from error
