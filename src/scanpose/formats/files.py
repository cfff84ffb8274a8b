"""Reading a user's file, with a clear message where that fails."""

import hashlib
from pathlib import Path

from scanpose.runtime.errors import ScanposeError

_KINDS = {
    "site.json": "It is a site. Check the order of the arguments.",
    "dataset.json": "It is a dataset. Check the order of the arguments.",
    "split.json": "It is a split. Give its train or test folder.",
}


def mistaken_for(folder: Path, remedy: str) -> str:
    """What to tell someone who gave the wrong kind of folder."""
    return next((advice for name, advice in _KINDS.items() if (folder / name).is_file()), remedy)


def read_bytes(path: Path, limit: int) -> bytes:
    """The contents of a file of 1 to `limit` bytes."""
    if not path.exists():
        raise ScanposeError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        raise ScanposeError(f"{path} is a folder. {mistaken_for(path, 'Give the file itself.')}")
    size = path.stat().st_size
    if size > limit:
        raise ScanposeError(f"{path} holds {size:,} bytes, over the limit of {limit:,}. Give a smaller file.")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ScanposeError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error
    if not data or data.isspace():
        raise ScanposeError(f"{path} is empty. Export or copy it again.")
    return data


def read_text(path: Path, limit: int) -> str:
    """The contents of a UTF-8 file of 1 to `limit` bytes."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ScanposeError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')."
        ) from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
