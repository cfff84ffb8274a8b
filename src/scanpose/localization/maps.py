"""A site's map, and the one safetensors file that holds it."""

from dataclasses import dataclass
from pathlib import Path

import torch

from scanpose.localization.landmarks import Landmarks
from scanpose.localization.network import Head, Network
from scanpose.sites import Site
from scanpose.training.backbone import Backbone
from scanpose.training.devices import for_inference, in_turn
from scanpose.training.weights import built_model, model_path, write_model


@dataclass(frozen=True, eq=False)
class Map:
    """It holds the backbone too, so a built site works offline. Nothing in it depends on labels."""

    network: Network
    landmarks: Landmarks


def map_path(site: Site) -> Path:
    return model_path(site.path, "default")


def write_map(site: Site, site_map: Map) -> None:
    landmarks = {name: torch.from_numpy(value) for name, value in site_map.landmarks._asdict().items()}
    write_model(map_path(site), site_map.network.state_dict() | landmarks, scan_digest=site.scan_digest)


@in_turn()
def read_map(site: Site, device: torch.device) -> Map:
    with built_model(site.path, "default", site.scan_digest) as (tensors, _):
        landmarks = Landmarks(*(tensors[name].numpy() for name in Landmarks._fields))
        if not landmarks.is_consistent():
            raise ValueError("its landmarks do not fit their index")
        network = Network(Backbone(), Head())
        network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    return Map(for_inference(network, device), landmarks)
