"""Faster R-CNN, Mask R-CNN and RetinaNet, as methods."""

import json
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import torch

from scanpose.detection import Sightings
from scanpose.formats.models import write_model
from scanpose.localization import Location
from scanpose.methods import BuildOptions, Method
from scanpose.papers.detectors.learning import learn_detector
from scanpose.papers.detectors.model import TrainedDetector
from scanpose.papers.detectors.networks import PRESETS, Preset, create_network
from scanpose.photos.shots import Shot
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.training.devices import pick_device, to_arrays, to_tensors
from scanpose.training.distributed import rank, training_run
from scanpose.workflows.annotate import annotate


class DetectorMethod(Method):
    """A trained detector, whose architecture is the method's name."""

    tasks = frozenset({"detect", "export"})
    takes = frozenset({"dataset", "photos", "backbone"})
    detector: TrainedDetector

    def build(self, options: BuildOptions) -> None:
        site, preset = self.require_site(), choose("preset", options.preset, PRESETS)
        preset = replace(preset, backbone=options.backbone or preset.backbone)
        with (
            tempfile.TemporaryDirectory() as scratch,
            training_run(self.device, options.seed, self.path) as (device, checkpoint),
        ):
            labelled = [annotate(site, options.photos, out=scratch)] if options.photos else []
            data = [*options.datasets, *labelled]
            self.detector = learn_detector(site, self.name, preset, data, device, options.seed, checkpoint)
            if rank() == 0:
                self.save()

    def save(self) -> None:
        """Store the weights, with the exhibits and the preset that they belong to."""
        ids, preset = json.dumps(self.detector.ids), json.dumps(asdict(self.detector.preset))
        weights = to_arrays(self.detector.network.state_dict())
        write_model(self.path, weights, scan_digest=self._scan_digest, exhibits=ids, preset=preset)

    def load(self) -> None:
        site = self.require_site()
        with self._read_model() as (arrays, header):
            ids, preset = json.loads(header["exhibits"]), Preset(**json.loads(header["preset"]))
            if differing := sorted(set(ids) ^ {exhibit.id for exhibit in site.exhibits}):
                raise ScanposeError(
                    f"{self.path} was trained for other labels: exhibit '{differing[0]}' is new or gone. "
                    "Train it again with 'scanpose build'."
                )
            network = create_network(self.name, len(ids), preset, pretrained=False)
            network.load_state_dict(to_tensors(arrays))
        network.eval().to(pick_device(self.device), memory_format=torch.channels_last)
        self.detector = TrainedDetector(site, self.name, preset, network, ids)

    def detect(self, shot: Shot, location: Location | None) -> Sightings:
        return self.detector.detect(shot.pixels)

    def export_onnx(self, path: Path) -> None:
        self.detector.write_onnx(path)
