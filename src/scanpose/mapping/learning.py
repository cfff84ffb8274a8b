"""Learning a map from renders of a site, and from the photos that were added to it."""

import os
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional

from scanpose.features.extractor import IMAGE_SIDE
from scanpose.features.networks import OnnxNetwork
from scanpose.formats.cameras.posed.added import read_added
from scanpose.geometry import Array
from scanpose.localization.corners import Corners
from scanpose.localization.landmarks import DESCRIPTOR_LENGTH, LOGIT_SCALE, index_landmarks
from scanpose.localization.maps import Map
from scanpose.mapping.examples import FeatureBuffer, TrainingViews
from scanpose.mapping.eyes import find_eyes
from scanpose.mapping.head import Head
from scanpose.mapping.posed_photos import Crop, choose_crops
from scanpose.mapping.viewpoints import Viewpoint, choose_viewpoints
from scanpose.rendering import Renderer
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log, track
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site
from scanpose.training.backbones import DEFAULT_BACKBONE, Backbone, to_onnx
from scanpose.training.devices import fast_dtype, pick_device
from scanpose.training.loop import train


@dataclass(frozen=True)
class Preset:
    """How many views a map learns from. Its landmarks and training steps follow from that."""

    least_views: int
    views_a_square_metre: float
    least_density: float = 0
    """Views a square metre, without which a large site would be learnt less well than a small one."""

    def views(self, site: Site) -> int:
        area = sum(floor.walkable_m2 for floor in site.floors)
        return round(max(self.least_views + self.views_a_square_metre * area, self.least_density * area))


PRESETS = {
    "smoke": Preset(150, 0),
    "quick": Preset(2_000, 6),
    "default": Preset(17_000, 12, 36),
    "thorough": Preset(45_000, 75),
}

_LANDMARKS_A_VIEW = 1.3

_CALIBRATION_VIEWS, _CORNER_VIEWS = 32, 3_000
_LEARNING_RATE = 5e-3
_CROPS_A_VIEW = 0.33
"""At most. Photos come from a few places, and renders keep the rest of the site known."""


def learn_map(site: Site, preset: str, backbone: str | None, device: str, seed: int) -> Map:
    """Spread landmarks over the scan, and train a head to name the one in each cell of an image."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise ScanposeError("The default method trains on one device. Run it without torchrun.")
    count, processor = choose("preset", preset, PRESETS).views(site), pick_device(device)
    with torch.random.fork_rng(devices=[]):
        pretrained = Backbone(backbone or DEFAULT_BACKBONE)
        log.info(f"Learning the site from {count:,} views")
        crops = choose_crops(site.renderer, read_added(site.path), round(_CROPS_A_VIEW * count), seed)
        eyes = find_eyes(site)
        viewpoints = choose_viewpoints(site, eyes, count, seed)
        seen = np.concatenate([view.points for view in viewpoints])
        positions = _place_landmarks(seen, round(_LANDMARKS_A_VIEW * count), np.random.default_rng(seed))
        corners = _find_corners(site.renderer, viewpoints[: max(_CORNER_VIEWS, count // 6)])
        views = TrainingViews(site.renderer, _mixed(viewpoints, crops), seed)
        extractor = pretrained.quantised(views[number][0] for number in range(_CALIBRATION_VIEWS))
        buffer = FeatureBuffer(views, positions, extractor)
        for _ in track(buffer.load(0, buffer.capacity), "Rendering views", buffer.capacity):
            pass
        # Views matter more than steps, except that a head needs some hundreds to get anywhere.
        steps = round(min(0.6 * len(views), 0.2 * len(views) + 800))
        head, descriptors = _train_head(buffer, positions, steps, processor, seed)
    return Map(extractor, head, index_landmarks(positions, descriptors, seed), corners, eyes)


def _find_corners(renderer: Renderer, views: list[Viewpoint]) -> Corners:
    def find(view: Viewpoint) -> Corners:
        pose, camera = view.site_from_camera, view.camera.resized(IMAGE_SIDE, IMAGE_SIDE * 3 // 4)
        return Corners.seen_in(renderer.render(pose, camera, mask=False), pose, camera)

    return Corners.merged(list(track(map_ordered(find, views), "Finding corners", len(views))))


def _mixed(views: list[Viewpoint], crops: list[Crop]) -> list[Viewpoint | Crop]:
    """Crops spread evenly among the renders, since only a stretch of a large site's views is held at once."""
    both: list[Viewpoint | Crop] = [*views, *crops]
    places = np.concatenate([np.linspace(0, 1, len(views)), np.linspace(0, 1, len(crops))])
    return [both[row] for row in np.argsort(places, kind="stable")]


def _place_landmarks(seen: Array, count: int, rng: np.random.Generator) -> Array:
    """Cluster the points that views see, so that landmarks lie closer where cameras come nearer."""
    positions = seen[rng.choice(len(seen), count, replace=False)]
    for _ in range(3):
        nearest = KDTree(positions).query(seen, workers=-1)[1]
        sums, members = np.zeros_like(positions), np.bincount(nearest, minlength=len(positions))
        np.add.at(sums, nearest, seen)
        positions = sums[members > 0] / members[members > 0, None]
    return positions


def _first_descriptors(positions: Array) -> Tensor:
    """Random waves through space, so that neighbouring landmarks start alike."""
    frequencies = torch.randn(3, DESCRIPTOR_LENGTH) * torch.tensor([0.5, 2.0]).repeat(DESCRIPTOR_LENGTH // 2)
    phases = torch.from_numpy(positions - positions.mean(axis=0)).float() @ frequencies
    waves = torch.cos(phases + 2 * torch.pi * torch.rand(DESCRIPTOR_LENGTH))
    return 0.03 * waves + 0.006 * torch.randn_like(waves)


def _train_head(
    buffer: FeatureBuffer, positions: Array, steps: int, device: torch.device, seed: int
) -> tuple[OnnxNetwork, Array]:
    """The head, and the landmarks' (N, 128) unit descriptors."""
    torch.default_generator.manual_seed(seed)
    head = Head(buffer.features[:, 0]).to(device)
    # The table stays on the CPU, where sparse gradients work whatever the device.
    table = nn.Embedding.from_pretrained(_first_descriptors(positions), freeze=False, sparse=True)

    def loss_of(batch: tuple[Tensor, Tensor]) -> Tensor:
        # Only the batch's landmarks compete, so a step costs the same on a site of any size.
        features, labels = batch
        rivals, targets = labels.unique(return_inverse=True)
        descriptors = head(features.to(device, fast_dtype(device)))
        classes = functional.normalize(table(_padded(rivals)), dim=1).to(device)
        logits = (LOGIT_SCALE * descriptors) @ classes.T
        with torch.autocast(device.type, enabled=False):
            return functional.cross_entropy(logits, targets.to(device))

    def _padded(rivals: Tensor) -> Tensor:
        # PyTorch prepares and keeps a kernel for each size of matrix, so sizes are kept few.
        return torch.cat([rivals, torch.randint(len(positions), (-len(rivals) % 128,))])

    optimisers = [
        torch.optim.AdamW(head.parameters(), _LEARNING_RATE, weight_decay=0.15, fused=True),
        torch.optim.SparseAdam(table.parameters(), _LEARNING_RATE),
    ]
    train(loss_of, lambda _: buffer.batches(steps, seed), steps, optimisers, device)
    graph = to_onnx(head.cpu().eval(), buffer.features[0].float(), ["descriptors"])
    return OnnxNetwork(graph), functional.normalize(table.weight.detach(), dim=1).numpy()
