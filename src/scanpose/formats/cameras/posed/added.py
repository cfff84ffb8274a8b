"""The photos that were added to a site. Each run of `add` writes one folder, SITE/photos/NAME."""

import itertools
import re
from pathlib import Path

from scanpose.formats.cameras.posed.photo import PosedPhoto
from scanpose.formats.cameras.posed.sources import PHOTOS, POSES, read_posed_table
from scanpose.formats.cameras.posed.writing import DIGEST
from scanpose.formats.poses import read_poses


def read_added(site: Path) -> list[PosedPhoto]:
    """The site's added photos, with poses in the site frame."""
    return [photo for table in _tables(site) for photo in read_posed_table(table)]


def added_originals(site: Path) -> set[str]:
    """The digests of the files that the added photos came from."""
    return {digest for table in _tables(site) for digest in read_poses(table).columns.get(DIGEST, ())}


def new_folder(site: Path, title: str) -> Path:
    """An unused folder for a set of photos, named after `title`."""
    stem = "-".join(re.findall(r"\w+", title[:50])) or "added"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(folder for name in names if not (folder := site / PHOTOS / name).exists())


def _tables(site: Path) -> list[Path]:
    return sorted((site / PHOTOS).glob(f"[!.]*/{POSES}"))
