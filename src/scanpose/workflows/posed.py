"""Real photos whose poses are known: adding them to a site, or taking them out as a test set."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scanpose.formats.cameras.posed import PosedPhoto, open_source, write_photo_set
from scanpose.formats.cameras.posed.added import added_originals, new_folder
from scanpose.formats.cameras.posed.sources import POSES, TRUTH, Source
from scanpose.formats.folders import PathLike, require_empty, require_writable, staged
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site, open_site

_STORED_SIDE = 1280


def add(
    site: Site | PathLike, source: PathLike, *, photos: PathLike | None = None, camera: PathLike | None = None
) -> Path | None:
    """Store posed photos in a site, for `build` to learn from.

    Args:
        site: The site or its folder.
        source: A pose table, a COLMAP model or an E57 file.
        photos: The photos' folder, if they are not beside the source.
        camera: The calibration file of a pose table's photos.

    Returns:
        Their new folder in the site, or None if it has them all already.
    """
    from scanpose.mapping.pose_frames import in_site_frame
    from scanpose.mapping.posed_photos import confirm

    site = open_site(site)
    with open_source(source, photos, camera) as opened:
        new = _not_added(site, in_site_frame(site, opened))
        if not new:
            log.info(f"{site.path} already has all of these photos")
            return None
        folder = new_folder(site.path, Path(source).resolve().stem)
        require_writable(folder)
        with staged(folder) as draft:
            count = write_photo_set(
                draft / POSES, new, lambda one: one if confirm(site.renderer, one) else None, _STORED_SIDE
            )
            if not count:
                raise ScanposeError(
                    f"{opened.path}: none of its {len(new):,} new photos matches the scan. Check their poses."
                )
    if count < len(new):
        log.warning(f"Left out {len(new) - count:,} photos that do not match the scan from their poses")
    log.info(f'Added {count:,} photos. For the map to learn from them, run: scanpose build "{site.path}"')
    return folder


def extract(
    source: PathLike,
    out: PathLike,
    *,
    site: Site | PathLike | None = None,
    photos: PathLike | None = None,
    camera: PathLike | None = None,
) -> Path:
    """Write posed photos as a test set: photos/, truth.csv and cameras.csv.

    Args:
        source: A pose table, a COLMAP model or an E57 file.
        out: A new or empty folder, which is returned.
        site: Poses are checked and put in its frame, and photos that were added to it are left out.
        photos: The photos' folder, if they are not beside the source.
        camera: The calibration file of a pose table's photos.
    """
    out, site = Path(out), None if site is None else open_site(site)
    require_empty(out)
    require_writable(out)
    with open_source(source, photos, camera) as opened:
        chosen = opened.photos if site is None else _unseen(site, opened)
        # Only these two frames are known to have Z up.
        z_up = site is not None or opened.kind == "e57"
        with staged(out) as draft:
            count = write_photo_set(draft / TRUTH, chosen, lambda one: one.upright() if z_up else one)
    log.info(f"Wrote {count:,} photos, with poses in the {'site' if site else 'source'}'s frame")
    return out


@contextmanager
def photos_to_test(site: Site, source: PathLike | None) -> Iterator[list[PosedPhoto]]:
    """Open the posed photos of a source that were not added to the site, in the site's frame."""
    if source is None:
        yield []
        return
    with open_source(source, None, None) as opened:
        yield _unseen(site, opened)


def _unseen(site: Site, opened: Source) -> list[PosedPhoto]:
    from scanpose.mapping.pose_frames import in_site_frame

    if not (chosen := _not_added(site, in_site_frame(site, opened))):
        raise ScanposeError(
            f"All photos of {opened.path} were added to {site.path}, so none tests it. Give others."
        )
    return chosen


def _not_added(site: Site, photos: list[PosedPhoto]) -> list[PosedPhoto]:
    if not (added := added_originals(site.path)):
        return photos
    digests = map_ordered(PosedPhoto.digest, photos)
    new = [photo for photo, digest in zip(photos, digests, strict=True) if digest not in added]
    if 0 < len(new) < len(photos):
        log.info(f"Leaving out {len(photos) - len(new):,} photos that were added to {site.path} before")
    return new
