"""Zip files, unpacked within limits and into one folder only."""

import contextlib
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Self

from scanpose.formats.files import damaged
from scanpose.formats.names import inner_path
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import track

MOST_FILES = 100_000
MOST_BYTES = 50_000_000_000
MOST_GROWTH = 100
"""Text meshes unpack to about five times their size, and pictures to no more than it."""
_HARMLESS_BYTES = 200_000_000
_UTF8_FLAG, _PASSWORD_FLAG = 0x800, 0x1


class Archive:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._reading():
            self._zip = zipfile.ZipFile(path)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._zip.close)
            if len(self._zip.filelist) > MOST_FILES:
                raise ScanposeError(f"{self._path} holds over {MOST_FILES:,} files. Zip only the scan.")
            files = [one for one in self._zip.filelist if not one.filename.endswith(("/", "\\"))]
            self._members = {self._name(member): member for member in files}
            on_failure.pop_all()
        self.names = list(self._members)
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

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
        with self._reading(), self._zip.open(self._members[name]) as packed:
            yield packed

    def _name(self, member: zipfile.ZipInfo) -> PurePosixPath:
        text = member.filename
        if not member.flag_bits & _UTF8_FLAG:
            # macOS writes UTF-8 names without saying so.
            with contextlib.suppress(UnicodeError):
                text = text.encode("cp437").decode()
        if (name := inner_path(text)) is None:
            raise ScanposeError(
                f"{self._path} names a file outside itself, '{text}', and is not unpacked. Export it again."
            )
        return name

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, OverflowError) as error:
            raise damaged(self._path, error) from error
        except (NotImplementedError, OSError, MemoryError) as error:
            cause = str(error) or "it asks for too much memory"
            raise ScanposeError(
                f"{self._path} cannot be unpacked ({cause}). Unpack it yourself, and give its folder."
            ) from error
