"""Exporting a dataset, a site's map or a trained detector."""

from pathlib import Path

from scanpose import exchange
from scanpose.formats.datasets import Dataset
from scanpose.formats.folders import PathLike, require_empty, staged
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.sites import Site, open_site


def export(
    dataset: Dataset | Site | PathLike, out: PathLike, *, format: str, method: str | None = None
) -> Path:
    """Write a dataset in another layout, or a site as a `ros` map, or its detector `method` as `onnx`.

    `out` is a new or empty folder. For a format of one file, it may be that file.
    """
    out = Path(out)
    if format.lower() != "onnx":
        if method:
            raise ScanposeError("`method` names the detector to export. Give it with `format=onnx`.")
        return exchange.export_layout(dataset, out, format)
    from scanpose.papers.detectors.model import TrainedDetector
    from scanpose.training.devices import pick_device
    from scanpose.workflows.methods import DETECTORS

    choose("method", method := method or DETECTORS[0], dict.fromkeys(DETECTORS))
    require_empty(out)
    site = open_site(dataset.path if isinstance(dataset, Dataset) else dataset)
    detector = TrainedDetector.open(site, method, pick_device("cpu"))
    with staged(out if out.suffix.lower() == ".onnx" else out / f"{method}.onnx") as draft:
        detector.write_onnx(draft)
    return out
