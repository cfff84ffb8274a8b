"""The formats that a dataset can be exported in."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from scanpose.exchange import boxes, lists, preview, reconstructions
from scanpose.exchange.occupancy import write_occupancy
from scanpose.formats import films
from scanpose.formats.datasets import Dataset, open_dataset
from scanpose.formats.folders import PathLike, require_empty, staged
from scanpose.formats.subsets import join_split
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.sites import Site, open_site

_FORMATS: dict[str, Callable[[Dataset, Path], None] | None] = {
    "coco": boxes.write_coco,
    "yolo": boxes.write_yolo,
    "yolo-seg": partial(boxes.write_yolo, segments=True),
    "colmap": reconstructions.write_colmap,
    "nerfstudio": reconstructions.write_nerfstudio,
    "7scenes": reconstructions.write_seven_scenes,
    "cambridge": lists.write_cambridge,
    "posenet": lists.write_cambridge,
    "tum": lists.write_tum,
    "kitti": lists.write_kitti,
    "3dof": lists.write_planar,
    "video": preview.write_preview,
    "ros": None,
}
_ONE_FILE = {"tum": (".txt", ".tum"), "kitti": (".txt",), "3dof": (".csv",), "video": films.SUFFIXES}


def export_layout(dataset: Dataset | Site | PathLike, out: Path, format: str) -> Path:
    """Write a dataset, a split or a site to `out` in another project's format, and return `out`."""
    format = format.lower().replace("7-", "7")
    write = choose("format", format, _FORMATS)
    require_empty(out)
    is_site = Path(dataset, "site.json").exists()
    if is_site != (write is None):
        wanted = "a site" if write is None else "a dataset from 'scanpose simulate'"
        raise ScanposeError(f"The {format} format is made from {wanted}. Give that folder.")
    with staged(out) as draft:
        if write is None:
            assert not isinstance(dataset, Dataset)
            draft.mkdir()
            write_occupancy(open_site(dataset), draft)
            return out
        assert not isinstance(dataset, Site)
        if out.is_dir() or out.suffix.lower() not in _ONE_FILE.get(format, ()):
            draft.mkdir()
        if Path(dataset, "split.json").is_file():
            dataset = join_split(Path(dataset), draft.with_name("whole"))
        write(open_dataset(dataset), draft)
    return out
