"""The scans that a site has held. Each is kept whole, in a folder that opens as a site."""

import itertools
import shutil
from pathlib import Path

from scanpose.formats.folders import staged
from scanpose.sites import storage
from scanpose.sites.label_files import read_labels, write_labels
from scanpose.sites.site import Site


def revisions(site: Site) -> dict[int, storage.SiteManifest]:
    """The manifest of each scan that is kept and of the present one, by its number."""
    folders = (path.parent for path in (site.path / storage.HISTORY).glob(f"*/{storage.MANIFEST}"))
    kept = {int(folder.name): storage.read_manifest(folder) for folder in folders if folder.name.isdecimal()}
    return dict(sorted((kept | {site.manifest.revision: site.manifest}).items()))


def folder_of(site: Site, revision: int) -> Path:
    return site.path / storage.HISTORY / str(revision)


def with_digest(site: Site, scan_digest: str) -> Site | None:
    """The earlier state of a site that held this scan, if it is kept."""
    for number, manifest in revisions(site).items():
        if manifest.scan_digest == scan_digest and number != site.manifest.revision:
            return Site.open(folder_of(site, number))
    return None


def keep(site: Site) -> None:
    """Copy the present scan into the history, with the labels as they are now."""
    folder = folder_of(site, site.manifest.revision)
    if not (folder / storage.MANIFEST).exists():
        with staged(folder) as draft:
            (draft / storage.MODEL).mkdir(parents=True)
            for file in storage.model_files(site.path):
                shutil.copyfile(file, draft / storage.MODEL / file.name)
            shutil.copyfile(site.path / storage.MANIFEST, draft / storage.MANIFEST)
    path = folder / storage.LABELS
    if path.exists() and read_labels(path) != site.labels:
        # They may hold a room that was set aside, and is now nowhere else.
        names = (path.with_stem(f"labels-{number}") for number in itertools.count(1))
        shutil.copyfile(path, next(name for name in names if not name.exists()))
    write_labels(path, site.labels)
