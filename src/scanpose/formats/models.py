"""Trained models, each in one safetensors file of arrays and a header of text."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from scanpose.formats.folders import staged
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError

VERSION = 3
Stored = tuple[dict[str, Array], dict[str, str]]


def model_path(folder: Path, name: str) -> Path:
    """Where the site in `folder` keeps the model of the method `name`."""
    return folder / "maps" / f"{name}.safetensors"


def write_model(path: Path, arrays: Mapping[str, Array], **header: str) -> None:
    """Replace the file in one step."""
    contiguous = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    with staged(path) as draft:
        draft.write_bytes(save(contiguous, {"version": str(VERSION), **header}))


@contextmanager
def read_model(path: Path, remedy: str, scan_digest: str | None = None, oldest: int = 0) -> Iterator[Stored]:
    """Yield a file's arrays and header. Whatever does not fit while the block uses them counts as damage.

    Args:
        remedy: What to tell the user if the file cannot be used.
        scan_digest: The scan that the model must have been built from.
        oldest: The oldest format version that the caller reads.
    """
    try:
        with safe_open(path, "np") as stored:
            header, names = stored.metadata() or {}, stored.keys()
            version = int(header.get("version", 0))
            if version > VERSION:
                raise ScanposeError(f"{path} has the newer format version {version}. Upgrade scanpose.")
            if version < oldest:
                raise ScanposeError(f"{path} was built by an older scanpose. {remedy}")
            if scan_digest and scan_digest != header["scan_digest"]:
                raise ScanposeError(f"{path} was built from another scan than the site now holds. {remedy}")
            arrays = {name: stored.get_tensor(name) for name in names}
        yield arrays, header
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ScanposeError(f"{path} is damaged. {remedy}") from error
