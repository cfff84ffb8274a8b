"""Building everything that `locate` and `detect` need."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from scanpose.detection.templates import load_templates, remove_stale_templates
from scanpose.formats.datasets import Dataset, open_dataset
from scanpose.formats.folders import PathLike, require_writable
from scanpose.geometry import Array, Camera, Pose
from scanpose.localization.maps import write_map
from scanpose.mapping import learning as mapping
from scanpose.papers.positioning import posenet, retrieval
from scanpose.papers.positioning.built import BASELINES, Model, read_baseline, write_baseline
from scanpose.papers.positioning.stages import Frames
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.simulation import Visitor
from scanpose.simulation.options import SimulationOptions
from scanpose.simulation.scenario import Scenario
from scanpose.sites import Site, open_site
from scanpose.training import distributed
from scanpose.training.devices import pick_device
from scanpose.training.weights import model_path, stored_model, write_model
from scanpose.workflows.methods import DETECTORS, site_or_folder

_TAKES = {
    "default": (),
    "retrieval": ("dataset",),
    "triplet": ("dataset", "weights"),
    "posenet": ("dataset", "weights", "backbone"),
} | dict.fromkeys(DETECTORS, ("dataset", "photos", "backbone"))
_FRAMES_A_SQUARE_METRE = 33
"""Of one visit, about."""


def build(
    site: Site | PathLike,
    *,
    method: str = "default",
    preset: str = "default",
    dataset: Dataset | PathLike | Sequence[Dataset | PathLike] | None = None,
    photos: PathLike | Sequence[PathLike] | None = None,
    backbone: str | None = None,
    weights: PathLike | None = None,
    device: str = "auto",
    seed: int = 0,
) -> Path:
    """Learn a method's model of the site, and return the file that holds it. An earlier one stays until then.

    The default learns from renders of the scan and any added photos. The others may be given a `dataset`
    in the place of fresh renders, and a detector also unlabelled `photos`. `weights` is another site's
    triplet model to start from, or GoogLeNet's for PoseNet. A stopped training goes on from its checkpoint.
    """
    given = {"dataset": dataset, "photos": photos, "backbone": backbone, "weights": weights}
    for option in {name for name, value in given.items() if value} - set(choose("method", method, _TAKES)):
        takers = ", ".join(name for name, options in _TAKES.items() if option in options)
        raise ScanposeError(f"The {method} method takes no `{option}`. Give `method` with one of: {takers}.")
    if not 0 <= seed < 2**63:
        raise ScanposeError(f"`seed` cannot be {seed}. Give a whole number from 0 up.")
    listed = [dataset] if isinstance(dataset, Dataset | str | os.PathLike) else dataset or []
    datasets = list(map(open_dataset, listed))
    home = site_or_folder(site) if datasets and method in BASELINES else open_site(site)
    path = model_path(home.path if isinstance(home, Site) else home, method)
    checkpoint = path.with_suffix(".checkpoint")
    require_writable(path)
    with distributed.joined(pick_device(device)) as processor, torch.random.fork_rng(devices=[]):
        if method in BASELINES:
            model = _baseline(home, method, preset, datasets, backbone, weights, processor, seed, checkpoint)
            if not distributed.rank():
                write_baseline(
                    path.parents[1], method, model, home.scan_digest if isinstance(home, Site) else ""
                )
        elif method in DETECTORS:
            _detector(
                open_site(home), method, preset, datasets, photos, backbone, processor, seed, checkpoint
            )
        else:
            _map(open_site(home), preset, processor, seed)
        if not distributed.rank():
            checkpoint.unlink(missing_ok=True)
    return path


def _map(site: Site, preset: str, device: torch.device, seed: int) -> None:
    if distributed.size() > 1:
        raise ScanposeError("The default method trains on one device. Run it without torchrun.")
    write_map(site, mapping.learn_map(site, choose("preset", preset, mapping.PRESETS), device, seed))
    load_templates(site)
    remove_stale_templates(site)


def _detector(
    site: Site,
    method: str,
    preset: str,
    datasets: list[Dataset],
    photos: PathLike | Sequence[PathLike] | None,
    backbone: str | None,
    device: torch.device,
    seed: int,
    checkpoint: Path,
) -> None:
    from scanpose.papers.detectors.learning import learn_detector
    from scanpose.papers.detectors.networks import PRESETS
    from scanpose.workflows.annotate import annotate

    settings = choose("preset", preset, PRESETS)
    settings = replace(settings, backbone=backbone or settings.backbone)
    with tempfile.TemporaryDirectory() as scratch:
        labelled = [annotate(site, photos, out=scratch, device=device.type)] if photos else []
        detector = learn_detector(site, method, settings, datasets + labelled, device, seed, checkpoint)
    if not distributed.rank():
        detector.save()


def _baseline(
    home: Site | Path,
    method: str,
    preset: str,
    datasets: list[Dataset],
    backbone: str | None,
    weights: PathLike | None,
    device: torch.device,
    seed: int,
    checkpoint: Path,
) -> Model:
    if len(datasets) > 1:
        raise ScanposeError(f"The {method} method learns from one dataset. Give `dataset` once.")
    torch.manual_seed(seed)
    model: Model
    if method == "posenet":
        settings = choose("preset", preset, posenet.PRESETS)
        if weights or backbone:
            settings = replace(settings, backbone="googlenet" if weights else backbone or "", frozen_to=None)
        model = posenet.PoseNet(settings)
        if weights:
            model.load_googlenet(Path(weights))
    else:
        model = retrieval.Retrieval(choose("preset", preset, retrieval.PRESETS))
        if weights:
            start = read_baseline(Path(weights), "triplet", None)
            assert isinstance(start, retrieval.Retrieval)
            model.preset, model.stages = (
                replace(start.preset, epochs=model.preset.epochs, frames=model.preset.frames),
                start.stages,
            )
    frames: Frames = datasets[0] if datasets else visits(open_site(home), model.preset.frames, seed)
    return _fit(model.on(device), method, frames, seed, checkpoint, str(weights))


def _fit(
    model: Model, method: str, frames: Frames, seed: int, checkpoint: Path | None, start: str = ""
) -> Model:
    fingerprint = repr((model.preset, seed, start, float(frames.poses.positions.sum()), len(frames.poses)))
    if isinstance(model, posenet.PoseNet):
        model.learn(frames, seed, checkpoint, fingerprint)
        return model
    inputs, rows = model.inputs(frames), np.arange(len(frames.poses))
    if method == "triplet":
        model.learn(inputs, rows, seed, checkpoint, fingerprint)
    model.index(inputs, rows)
    return model


class PaperMethod:
    """One of the papers' methods, in the form that `assess` takes. With a `file`, it is fitted only once."""

    def __init__(self, method: str, preset: str, device: str, seed: int, file: Path | None = None) -> None:
        self._method, self._device, self._seed, self._file = method, pick_device(device), seed, file
        torch.manual_seed(seed)
        regresses = method == "posenet"
        self._model: Model = (
            posenet.PoseNet(posenet.PRESETS[preset])
            if regresses
            else retrieval.Retrieval(retrieval.PRESETS[preset])
        )

    def fit(self, dataset: Dataset) -> None:
        model, file = self._model.on(self._device), self._file
        if file and file.is_file():
            with stored_model(file, "Delete it, and run again.") as (tensors, _):
                model.eval().load_state_dict(tensors)
            return
        _fit(model, self._method, dataset, self._seed, file and file.with_suffix(".checkpoint"))
        if file:
            write_model(file, model.state_dict())

    def locate(self, pixels: Array, camera: Camera) -> Pose:
        return self._model.locate(pixels)


def visits(site: Site, frames: int, seed: int) -> Scenario:
    """Thinned, so that the frames cover the site about twice."""
    area = sum(floor.walkable_m2 for floor in site.floors)
    stride = max(1, round(2 * _FRAMES_A_SQUARE_METRE * area / frames))
    return Scenario(site, SimulationOptions(Visitor(), frames, stride, seed))
