"""A site's map, and the one safetensors file that holds it."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from scanpose.formats.folders import staged
from scanpose.localization.landmarks import Landmarks
from scanpose.localization.network import Head, Network
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Site
from scanpose.training.backbone import Backbone
from scanpose.training.devices import for_inference

VERSION = 1


@dataclass(frozen=True, eq=False)
class Map:
    """It holds the backbone too, so a built site works offline. Nothing in it depends on labels."""

    network: Network
    landmarks: Landmarks


def map_path(site: Site) -> Path:
    return site.path / "maps" / "default.safetensors"


def write_map(site: Site, site_map: Map) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in site_map.network.state_dict().items()}
    tensors |= {name: torch.from_numpy(value) for name, value in site_map.landmarks._asdict().items()}
    with staged(map_path(site)) as draft:
        draft.write_bytes(save(tensors, {"version": str(VERSION), "scan_digest": site.scan_digest}))


def read_map(site: Site, device: torch.device) -> Map:
    path, remedy = map_path(site), f'Run: scanpose build "{site.path}"'
    if not path.is_file():
        raise ScanposeError(f"{site.path} has no map yet. {remedy}")
    try:
        with safe_open(path, "pt") as stored:
            header = stored.metadata()
            if int(header["version"]) > VERSION:
                raise ScanposeError(
                    f"{path} has the newer format version {header['version']}. Upgrade scanpose."
                )
            if header["scan_digest"] != site.scan_digest:
                raise ScanposeError(f"{path} was built from another scan than the site now holds. {remedy}")
            landmarks = Landmarks(*(stored.get_tensor(name).numpy().copy() for name in Landmarks._fields))
            if not landmarks.is_consistent():
                raise ValueError("its landmarks do not fit their index")
            network = Network(Backbone(), Head())
            network.load_state_dict({name: stored.get_tensor(name) for name in network.state_dict()})
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ScanposeError(f"{path} is damaged ({error}). {remedy}") from error
    return Map(for_inference(network, device), landmarks)
