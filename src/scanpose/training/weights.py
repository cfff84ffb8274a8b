"""Trained models, each in one safetensors file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from scanpose.formats.folders import staged
from scanpose.runtime.errors import ScanposeError

VERSION = 1


def model_path(folder: Path, method: str) -> Path:
    return folder / "maps" / f"{method}.safetensors"


def write_model(path: Path, tensors: Mapping[str, Tensor], **header: str) -> None:
    plain = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    with staged(path) as draft:
        draft.write_bytes(save(plain, {"version": str(VERSION), **header}))


@contextmanager
def stored_model(path: Path, remedy: str) -> Iterator[tuple[dict[str, Tensor], dict[str, str]]]:
    """Its tensors and its header. Whatever does not fit while they are used counts as damage."""
    try:
        with safe_open(path, "pt") as stored:
            header, names = stored.metadata() or {}, stored.keys()
            if int(header.get("version", 0)) > VERSION:
                raise ScanposeError(
                    f"{path} has the newer format version {header['version']}. Upgrade scanpose."
                )
            # Copies, since Windows cannot replace a file that is still mapped.
            yield {name: stored.get_tensor(name).clone() for name in names}, header
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ScanposeError(f"{path} is damaged. {remedy}") from error


@contextmanager
def built_model(
    folder: Path, method: str, scan_digest: str | None
) -> Iterator[tuple[dict[str, Tensor], dict[str, str]]]:
    """What `build` wrote for a method, if that was from this scan."""
    path, usual = model_path(folder, method), method == "default"
    remedy = f'Run: scanpose build "{folder}"' + ("" if usual else f" --method {method}")
    if not path.is_file():
        raise ScanposeError(f"{folder} has no {'map' if usual else f'{method} model'} yet. {remedy}")
    with stored_model(path, remedy) as (tensors, header):
        if scan_digest not in (None, header["scan_digest"]):
            raise ScanposeError(f"{path} was built from another scan than the site now holds. {remedy}")
        yield tensors, header
