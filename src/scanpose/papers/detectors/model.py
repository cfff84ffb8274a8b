"""Running a trained detector, and exporting it."""

import json
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from scanpose.detection.detections import Detection, Sightings
from scanpose.formats.coco import Region
from scanpose.formats.photos.photo import reduced
from scanpose.geometry import Array
from scanpose.papers.detectors.networks import Preset
from scanpose.sites import Site
from scanpose.training.devices import mixed_precision

CONFIDENT = 0.5


def as_input(pixels: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(pixels)).to(device).permute(2, 0, 1) / 255


class TrainedDetector:
    """A network with the exhibits that its classes stand for."""

    def __init__(
        self, site: Site, architecture: str, preset: Preset, network: nn.Module, ids: list[str]
    ) -> None:
        """`ids` are the exhibits of the network's classes, from 1."""
        self.site, self.architecture, self.preset = site, architecture, preset
        self.network, self.ids = network, ids
        positions = {exhibit.id: index for index, exhibit in enumerate(site.exhibits)}
        self._indices = [positions[one] for one in ids]

    @torch.inference_mode()
    def detect(self, photo: Array) -> Sightings:
        """Each exhibit is there once at most, so only its best box is kept."""
        device, (height, width) = next(self.network.parameters()).device, photo.shape[:2]
        # The network's own resizing does not average.
        size = reduced((width, height), self.preset.side)
        with mixed_precision(device):
            (result,) = self.network(
                [as_input(cv2.resize(photo, size, interpolation=cv2.INTER_AREA), device)]
            )
        boxes = result["boxes"].float().cpu().numpy() * np.tile(np.divide((width, height), size), 2)
        found = []
        for label, row in zip(*np.unique(result["labels"].cpu().numpy(), return_index=True), strict=True):
            left, top, right, bottom = boxes[row].round().clip(0, (width, height) * 2).astype(int).tolist()
            pixels = np.ones((bottom - top, right - left), np.uint8)
            if "masks" in result:
                chances = cv2.resize(result["masks"][row, 0].float().cpu().numpy(), (width, height))
                pixels = (chances[top:bottom, left:right] > 0.5).view(np.uint8)
            if label and pixels.size and pixels.any():
                index, region = self._indices[label - 1], Region(left, top, pixels > 0)
                score, masked = float(result["scores"][row]), "masks" in result
                found.append(
                    Detection(self.site.exhibits[index], index, score, region, "mask" if masked else "box")
                )
        return Sightings.of(found, photo, least_score=CONFIDENT)

    def write_onnx(self, path: Path) -> None:
        """It takes one (3, H, W) picture from 0 to 1, and lists the ids of its labels in its metadata."""
        names = (
            ["boxes", "scores", "labels"]
            if self.architecture == "retinanet"
            else ["boxes", "labels", "scores"]
        )
        names += ["masks"] * (self.architecture == "maskrcnn")
        axes = {"image": {1: "height", 2: "width"}} | {name: {0: "found"} for name in names}
        example = torch.rand(3, self.preset.side * 3 // 4, self.preset.side)
        torch.onnx.export(
            self.network.cpu(),
            ([example],),
            path,
            input_names=["image"],
            output_names=names,
            dynamic_axes=axes,
            dynamo=False,
        )
        model = onnx.load(path)
        onnx.helper.set_model_props(model, {"exhibits": json.dumps(self.ids)})
        onnx.save(model, path)
