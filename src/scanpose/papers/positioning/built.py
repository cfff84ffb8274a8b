"""A paper's method, stored in a folder and used like the localizer."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from scanpose.geometry import Array, Camera, Pose
from scanpose.localization.localizer import as_shots
from scanpose.localization.locations import Location, Prior, Shot
from scanpose.papers.positioning import posenet, retrieval
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Site
from scanpose.training.devices import in_turn
from scanpose.training.weights import built_model, model_path, write_model

BASELINES = ("retrieval", "triplet", "posenet")
Model = retrieval.Retrieval | posenet.PoseNet


def write_baseline(folder: Path, method: str, model: Model, scan_digest: str) -> Path:
    preset = json.dumps(asdict(model.preset))
    write_model(model_path(folder, method), model.state_dict(), scan_digest=scan_digest, preset=preset)
    return model_path(folder, method)


def read_baseline(folder: Path, method: str, scan_digest: str | None) -> Model:
    model: Model
    with built_model(folder, method, scan_digest) as (tensors, header):
        if method == "posenet":
            model = posenet.PoseNet(posenet.Preset(**json.loads(header["preset"])), pretrained=False)
        else:
            model = retrieval.Retrieval(retrieval.Preset(**json.loads(header["preset"])), pretrained=False)
            model.descriptors, model.matrices = tensors["descriptors"], tensors["matrices"]
        model.load_state_dict(tensors)
    return model.eval()


class Baseline:
    """Every answer is `ok`, and has no `error_m`. Without a site, it has no place either."""

    def __init__(self, model: Model, site: Site | None) -> None:
        self.model, self.site = model, site

    @classmethod
    def open(cls, site: Site | Path, method: str, device: torch.device) -> "Baseline":
        known = site if isinstance(site, Site) else None
        model = read_baseline(
            site.path if isinstance(site, Site) else site, method, known.scan_digest if known else None
        )
        return cls(model.on(device), known)

    @in_turn()
    def locate(
        self, photo: Array | Sequence[Shot], camera: Camera | None = None, *, prior: Prior | None = None
    ) -> Location:
        shot, *others = as_shots(photo, camera)
        if others or prior not in (None, Prior()):
            raise ScanposeError("Only the default method takes a rig, or a known floor, room or position.")
        return self.answer(self.model.locate(shot.pixels), shot)

    def answer(self, site_from_camera: Pose, shot: Shot) -> Location:
        body = site_from_camera @ (shot.vehicle_from_camera or Pose.identity()).inverse()
        return Location("ok", body, place=self.site.describe(site_from_camera) if self.site else None)
