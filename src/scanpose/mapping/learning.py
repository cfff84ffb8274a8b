"""Learning a map from renders of a site, and from the photos that were added to it."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional

from scanpose.formats.cameras.posed.added import read_added
from scanpose.geometry import Array
from scanpose.localization.landmarks import index_landmarks
from scanpose.localization.maps import Map
from scanpose.localization.network import DESCRIPTOR_LENGTH, SHARPNESS, Head, Network
from scanpose.mapping.examples import Examples
from scanpose.mapping.posed_photos import Crop, choose_crops
from scanpose.mapping.viewpoints import Viewpoint, choose_viewpoints
from scanpose.runtime.progress import log, track
from scanpose.sites import Site
from scanpose.training.backbone import pretrained_backbone
from scanpose.training.devices import fast_dtype, for_inference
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
    "quick": Preset(1_500, 4),
    "default": Preset(11_000, 8, 24),
    "thorough": Preset(30_000, 50),
}

_LANDMARKS_A_VIEW = 1.6
_STEPS_A_VIEW = 0.6
_LEARNING_RATE = 5e-3
_CROPS_A_VIEW = 0.33
"""At most. Photos come from a few places, and renders keep the rest of the site known."""


def learn_map(site: Site, preset: Preset, device: torch.device, seed: int) -> Map:
    """Spread landmarks over the scan, and train a network to name the one in each cell of a picture."""
    backbone = for_inference(pretrained_backbone(), device)
    count = preset.views(site)
    log.info(f"Learning the site from {count:,} views")
    crops = choose_crops(site.renderer, read_added(site.path), round(_CROPS_A_VIEW * count), seed)
    views = choose_viewpoints(site, count, seed)
    seen = np.concatenate([view.points for view in views])
    positions = _place_landmarks(seen, round(_LANDMARKS_A_VIEW * count), np.random.default_rng(seed))
    examples = Examples(site.renderer, _mixed(views, crops), positions, backbone, seed)
    for _ in track(examples.load(0, examples.held), "Rendering views", examples.held):
        pass
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        head, descriptors = _train_head(
            examples, positions, round(_STEPS_A_VIEW * (count + len(crops))), device
        )
    return Map(Network(backbone, head), index_landmarks(positions, descriptors, seed))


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


def _train_head(examples: Examples, positions: Array, steps: int, device: torch.device) -> tuple[Head, Array]:
    head = Head()
    spread, head.mean = torch.std_mean(examples.features[:, 0].float(), dim=0)
    head.spread = spread + 0.1 * spread.mean()
    head.to(device)
    # The table stays on the CPU, where sparse gradients work whatever the device.
    table = nn.Embedding.from_pretrained(_first_descriptors(positions), freeze=False, sparse=True)

    def loss_of(batch: tuple[Tensor, Tensor]) -> Tensor:
        # Only the batch's landmarks compete, so a step costs the same on a site of any size.
        features, labels = batch
        rivals, targets = labels.unique(return_inverse=True)
        descriptors = head(features.to(device, fast_dtype(device)))
        logits = (SHARPNESS * descriptors) @ functional.normalize(table(_padded(rivals)), dim=1).to(device).T
        with torch.autocast(device.type, enabled=False):
            return functional.cross_entropy(logits, targets.to(device))

    def _padded(rivals: Tensor) -> Tensor:
        # PyTorch prepares and keeps a kernel for each size of matrix, so sizes are kept few.
        return torch.cat([rivals, torch.randint(len(positions), (-len(rivals) % 128,))])

    optimisers = [
        torch.optim.AdamW(head.parameters(), _LEARNING_RATE, weight_decay=0.15, fused=True),
        torch.optim.SparseAdam(table.parameters(), _LEARNING_RATE),
    ]
    train(loss_of, lambda _: examples.batches(steps), steps, optimisers, device)
    return head.eval(), functional.normalize(table.weight.detach(), dim=1).numpy()
