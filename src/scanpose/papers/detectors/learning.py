"""Training a detector."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from scanpose.detection.detector import require_exhibits
from scanpose.evaluation.detections import score_detections
from scanpose.formats.coco import regions
from scanpose.formats.datasets import Dataset
from scanpose.geometry import Array
from scanpose.papers.detectors.examples import Crops, Renders, Source, require_visible
from scanpose.papers.detectors.model import TrainedDetector, as_input
from scanpose.papers.detectors.networks import Preset, create_network
from scanpose.sites import Site
from scanpose.training.checkpoints import Run
from scanpose.training.loop import train

_Batch = tuple[list[Tensor], list[dict[str, Tensor]]]
_SMALLEST, _PHOTO_SHARE, _HELD_OUT = 4, 0.3, 20
_CHECKS, _MOST_VALIDATION = 5, 120


def learn_detector(
    site: Site,
    architecture: str,
    preset: Preset,
    datasets: Sequence[Dataset],
    device: torch.device,
    seed: int,
    checkpoint: Path,
) -> TrainedDetector:
    """From the `datasets`, and from fresh renders unless one of those is simulated."""
    require_exhibits(site)
    require_visible(site)
    sources, shares, held_out = _sources(site, preset, datasets, seed)
    ids = [exhibit.id for exhibit in site.exhibits]
    torch.manual_seed(seed)
    network = create_network(architecture, len(ids), preset, pretrained=True)
    detector = TrainedDetector(
        site, architecture, preset, network.to(device, memory_format=torch.channels_last), ids
    )
    count = min(_MOST_VALIDATION, max(preset.steps // 10, 2))
    validation = [held_out(np.random.default_rng([seed, 1, number])) for number in range(count)]

    def batch(number: int) -> _Batch:
        random = np.random.default_rng([seed, 0, number])
        examples = [sources[choice](random) for choice in random.choice(len(sources), preset.batch, p=shares)]
        targets = [_target(mask, architecture == "maskrcnn", device) for _, mask in examples]
        return [as_input(colour, device) for colour, _ in examples], targets

    def loss_of(examples: _Batch) -> Tensor:
        return torch.stack([loss.float() for loss in network(*examples).values()]).sum()

    body, heads = (
        [
            one
            for name, one in network.named_parameters()
            if one.requires_grad and (".body." in name) == wanted
        ]
        for wanted in (True, False)
    )
    optimisers = [
        torch.optim.AdamW(some, preset.rate, weight_decay=0.02, fused=True) for some in (body, heads)
    ]
    fingerprint = repr(
        (
            site.scan_digest,
            [one.cuboid for one in site.exhibits],
            ids,
            preset,
            seed,
            [one.manifest for one in datasets],
        )
    )
    run = Run(
        network, seed, lambda: _validate(detector, validation), "mAP@0.5", _CHECKS, checkpoint, fingerprint
    )
    train(loss_of, lambda numbers: map(batch, numbers), preset.steps, optimisers, device, run)
    network.eval()
    return detector


def _sources(
    site: Site, preset: Preset, datasets: Sequence[Dataset], seed: int
) -> tuple[list[Source], Array, Source]:
    """What to learn from, how often, and what to validate on."""
    simulated = [one for one in datasets if not one.is_real]
    photographed = [one for one in datasets if one.is_real]
    sources: list[Source] = [
        Crops(one, site, preset, range(len(one) - len(one) // _HELD_OUT)) for one in simulated
    ]
    sizes = np.array([len(one) for one in simulated] or [1])
    held_out: Source
    if simulated:
        held_out = Crops(
            simulated[0],
            site,
            preset,
            range((-len(simulated[0]) // _HELD_OUT) % len(simulated[0]), len(simulated[0])),
            whole=True,
        )
    else:
        sources, held_out = [Renders(site, preset, seed)], Renders(site, preset, seed + 1, whole=True)
    sources += [Crops(one, site, preset, range(len(one))) for one in photographed]
    real = np.array([len(one) for one in photographed])
    shares = np.append(sizes / sizes.sum() * (1 - _PHOTO_SHARE), real / max(real.sum(), 1) * _PHOTO_SHARE)
    return sources, shares / shares.sum(), held_out


def _target(mask: Array, masked: bool, device: torch.device) -> dict[str, Tensor]:
    found = [(index, region) for index, region in regions(mask) if min(region.pixels.shape) >= _SMALLEST]
    boxes, labels = (
        np.reshape([region.box for _, region in found], (-1, 4)),
        np.array([n + 1 for n, _ in found], int),
    )
    target = {
        "boxes": np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).astype(np.float32),
        "labels": labels,
    }
    if masked:
        target["masks"] = (mask == labels[:, None, None]).astype(np.uint8)
    return {name: torch.from_numpy(values).to(device) for name, values in target.items()}


def _validate(detector: TrainedDetector, examples: list[tuple[Array, Array]]) -> float:
    images, truth, results = [], [], []
    for number, (colour, mask) in enumerate(examples, 1):
        images.append({"id": number})
        truth += [{"image_id": number, "category_id": n + 1, "bbox": one.box} for n, one in regions(mask)]
        for one in detector.detect(colour).detections:
            results.append(
                {"image_id": number, "category_id": one.index + 1, "bbox": one.region.box, "score": one.score}
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(detector.ids, 1)]
    return (
        score_detections({"images": images, "annotations": truth, "categories": categories}, results).map50
        or 0.0
    )
