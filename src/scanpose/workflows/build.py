"""Building everything that `locate` needs."""

from pathlib import Path

from scanpose.formats.folders import PathLike, require_writable
from scanpose.localization.mapping import PRESETS, learn_map
from scanpose.localization.maps import map_path, write_map
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.sites import Site, open_site
from scanpose.training.devices import pick_device


def build(
    site: Site | PathLike,
    *,
    preset: str = "default",
    device: str = "auto",
    seed: int = 0,
) -> Path:
    """Learn the site's map from renders of its scan and any added photos, and return the file that holds it.

    An earlier map stays in place until the new one is complete.
    """
    site, settings = open_site(site), choose("preset", preset, PRESETS)
    if seed < 0:
        raise ScanposeError(f"--seed cannot be {seed}. Give a whole number from 0 up.")
    require_writable(map_path(site))
    write_map(site, learn_map(site, settings, pick_device(device), seed))
    return map_path(site)
