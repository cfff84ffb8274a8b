"""Running a trained detector, and exporting it."""

import json
from dataclasses import dataclass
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
_OUTPUTS = {
    "fasterrcnn": ["boxes", "labels", "scores"],
    "maskrcnn": ["boxes", "labels", "scores", "masks"],
    "retinanet": ["boxes", "scores", "labels"],
}


def as_input(pixels: Array, device: torch.device) -> Tensor:
    """Turn (H, W, 3) uint8 pixels into a (3, H, W) tensor from 0 to 1."""
    return torch.from_numpy(np.ascontiguousarray(pixels)).to(device).permute(2, 0, 1) / 255


@dataclass(eq=False)
class TrainedDetector:
    """A network, with the `ids` of the exhibits that its classes stand for, from class 1."""

    site: Site
    architecture: str
    preset: Preset
    network: nn.Module
    ids: list[str]

    @torch.inference_mode()
    def detect(self, photo: Array) -> Sightings:
        """Each exhibit is there once at most, so only its best box is kept."""
        device, (height, width) = next(self.network.parameters()).device, photo.shape[:2]
        # The network's own resizing does not average.
        size = reduced((width, height), self.preset.side)
        small = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
        with mixed_precision(device):
            (result,) = self.network([as_input(small, device)])
        boxes = result["boxes"].float().cpu().numpy() * np.tile(np.divide((width, height), size), 2)
        exhibits, masked, found = self.site.exhibits, "masks" in result, []
        indices = {exhibit.id: index for index, exhibit in enumerate(exhibits)}
        for label, row in zip(*np.unique(result["labels"].cpu().numpy(), return_index=True), strict=True):
            left, top, right, bottom = boxes[row].round().clip(0, (width, height) * 2).astype(int).tolist()
            pixels: Array = np.ones((bottom - top, right - left), bool)
            if masked:
                chances = cv2.resize(result["masks"][row, 0].float().cpu().numpy(), (width, height))
                pixels = chances[top:bottom, left:right] > 0.5
            if label and pixels.any():
                index, region = indices[self.ids[label - 1]], Region(left, top, pixels)
                score = float(result["scores"][row])
                found.append(Detection(exhibits[index], index, score, region, "mask" if masked else "box"))
        return Sightings.of(found, photo, least_score=CONFIDENT)

    def write_onnx(self, path: Path) -> None:
        """Export a model that takes one (3, H, W) image from 0 to 1, with the `ids` in its metadata."""
        names = _OUTPUTS[self.architecture]
        axes = {"image": {1: "height", 2: "width"}} | {name: {0: "found"} for name in names}
        network, inputs = self.network.cpu(), ([torch.rand(3, self.preset.side * 3 // 4, self.preset.side)],)
        torch.onnx.export(
            network, inputs, path, input_names=["image"], output_names=names, dynamic_axes=axes, dynamo=False
        )
        model = onnx.load(path)
        onnx.helper.set_model_props(model, {"exhibits": json.dumps(self.ids)})
        onnx.save(model, path)
