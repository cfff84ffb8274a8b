"""Image retrieval with InceptionV3, and its triplet fine-tuning (Orlando, Furnari and Farinella 2020)."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from scanpose.geometry import Array, Pose
from scanpose.papers.positioning.stages import (
    Frames,
    Inputs,
    Positioner,
    Stages,
    chunks,
    held_out,
    through_trunk,
)
from scanpose.runtime.errors import ScanposeError
from scanpose.training.checkpoints import Run
from scanpose.training.devices import mixed_precision
from scanpose.training.loop import train

MARGIN, NEAR_M, NEAR_DEGREES = 0.2, 0.5, 45.0
_BACKBONE = "inception_v3.tv_in1k"
_MEAN, _SPREAD = np.array([124, 116, 104], np.float32), np.array([58, 57, 57], np.float32)
_MOST_VALIDATION = 256


@dataclass(frozen=True)
class Preset:
    frames: int
    """to simulate, if no dataset is given"""
    epochs: int
    size: tuple[int, int] = (171, 139)
    light: bool = True
    """only the last block learns, with Adam, from unit features and every negative in a batch"""


PRESETS = {
    "quick": Preset(1_500, 2),
    "default": Preset(8_000, 4),
    "paper": Preset(51_284, 100, (299, 299), light=False),
}


class Retrieval(Positioner):
    descriptors: Tensor
    matrices: Tensor
    """(N, 3, 4) the poses that the descriptors belong to"""

    def __init__(self, preset: Preset, pretrained: bool = True) -> None:
        super().__init__()
        self.preset, self.stages = preset, Stages(_BACKBONE, "Mixed_7b" if preset.light else None, pretrained)
        self.register_buffer("descriptors", torch.empty(0))
        self.register_buffer("matrices", torch.empty(0, dtype=torch.float64))

    def prepare(self, photo: Array) -> Array:
        return np.asarray(
            (cv2.resize(photo, self.preset.size, interpolation=cv2.INTER_AREA) - _MEAN) / _SPREAD
        )

    def inputs(self, frames: Frames) -> Inputs:
        return Inputs(frames, self.prepare, self.stages)

    def embed(self, features: Tensor) -> Tensor:
        with mixed_precision(self.stages.device):
            descriptors: Tensor = self.stages.top(features).float()
        return functional.normalize(descriptors) if self.preset.light else descriptors

    @torch.no_grad()
    def index(self, inputs: Inputs, rows: Array) -> None:
        """Make these frames the ones that are searched."""
        self.descriptors = torch.cat([self.embed(inputs[some]) for some in chunks(rows)])
        poses = np.concatenate([inputs.poses.rotations[rows], inputs.poses.positions[rows, :, None]], axis=2)
        self.matrices = torch.from_numpy(poses)

    @torch.no_grad()
    def nearest(self, features: Tensor) -> Array:
        """The positions among the searched frames."""
        return torch.cdist(self.embed(features), self.descriptors).argmin(dim=1).cpu().numpy()

    def locate(self, photo: Array) -> Pose:
        matrix = (
            self.matrices[self.nearest(through_trunk(self.stages, [self.prepare(photo)]))[0]].cpu().numpy()
        )
        return Pose(matrix[:, :3], matrix[:, 3])

    def learn(
        self,
        inputs: Inputs,
        rows: Array,
        seed: int,
        checkpoint: Path | None = None,
        fingerprint: str = "",
        validation: Inputs | None = None,
    ) -> None:
        """With no `validation` frames, a twentieth of the anchors is held out."""
        triplets, preset = _Triplets(inputs, rows), self.preset
        anchors, checked = held_out(triplets.anchors, 0.05, seed)
        others = triplets
        if validation:
            others = _Triplets(validation, np.arange(len(validation.poses)))
            anchors, checked = triplets.anchors, others.anchors
        batch = min(48 if preset.light else 16, len(anchors))
        an_epoch = len(anchors) // batch

        def draw(number: int) -> tuple[Array, ...]:
            epoch, step = divmod(number, an_epoch)
            order = np.random.default_rng([seed, 0, epoch]).permutation(anchors)
            return triplets.complete(order[step * batch :][:batch], np.random.default_rng([seed, 1, number]))

        def loss_of(
            rows: tuple[Array, ...], inputs: Inputs = inputs, triplets: _Triplets = triplets
        ) -> Tensor:
            if not preset.light:
                anchor, similar, other = self.embed(inputs[np.concatenate(rows)]).chunk(3)
                return functional.triplet_margin_loss(anchor, similar, other, MARGIN)
            anchor, similar = self.embed(inputs[np.concatenate(rows[:2])]).chunk(2)
            distances = torch.cdist(anchor, similar)
            losses = (distances.diagonal()[:, None] - distances + MARGIN).relu()
            losses = losses * torch.from_numpy(~triplets.near(rows[0][:, None], rows[1])).to(losses.device)
            return losses.sum() / (losses > 0).sum().clamp(min=1)

        @torch.no_grad()
        def validate() -> float:
            some = others.complete(
                checked[:: 1 + len(checked) // _MOST_VALIDATION], np.random.default_rng(seed)
            )
            return -float(loss_of(some, validation or inputs, others))

        parameters = list(self.stages.top.train().parameters())
        optimiser = (
            torch.optim.Adam(parameters, 3e-4, fused=True)
            if preset.light
            else torch.optim.SGD(parameters, 1e-3, 0.9)
        )
        run = Run(self.stages.top, seed, validate, "triplet loss", preset.epochs, checkpoint, fingerprint)
        train(
            loss_of,
            lambda numbers: map(draw, numbers),
            preset.epochs * an_epoch,
            [optimiser],
            self.stages.device,
            run,
            cycle=False,
        )
        self.eval()


class _Triplets:
    def __init__(self, inputs: Inputs, rows: Array) -> None:
        self._positions, self._headings, self._rows = inputs.poses.positions, inputs.poses.headings, rows
        self._tree = KDTree(self._positions[rows])
        self.anchors = np.array([row for row in rows if len(self._similar(row))], int)
        if len(self.anchors) < 4 or self.near(rows[0], rows).all():
            raise ScanposeError(
                f"Triplets need frames within {NEAR_M} m and {NEAR_DEGREES:g}° of each other, and others "
                "that are not. Give a denser or wider dataset."
            )

    def near(self, first: Array, second: Array) -> Array:
        close = np.linalg.norm(self._positions[first] - self._positions[second], axis=-1) <= NEAR_M
        aligned = np.cos(self._headings[first] - self._headings[second]) >= math.cos(
            math.radians(NEAR_DEGREES)
        )
        return np.asarray(close & aligned)

    def complete(self, anchors: Array, random: np.random.Generator) -> tuple[Array, ...]:
        """The anchors, a similar frame for each, and a dissimilar one."""
        others = random.choice(self._rows, (len(anchors), 20))
        far = others[np.arange(len(anchors)), self.near(anchors[:, None], others).argmin(axis=1)]
        return anchors, np.array([random.choice(self._similar(anchor)) for anchor in anchors]), far

    def _similar(self, row: Array) -> Array:
        close = self._rows[self._tree.query_ball_point(self._positions[row], NEAR_M)]
        return np.asarray(close[self.near(row, close) & (close != row)])
