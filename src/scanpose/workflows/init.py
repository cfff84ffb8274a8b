"""Importing a scan."""

from pathlib import Path

import numpy as np

from scanpose.formats.folders import PathLike
from scanpose.formats.scans import needs_shading, read_scan, shade
from scanpose.geometry import Mesh, Pose
from scanpose.labelling.registration import align_scan
from scanpose.labelling.rooms import propose_rooms
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log
from scanpose.sites import Labels, ScanFrame, Site
from scanpose.sites.create import check_destination, create_site
from scanpose.sites.up_and_units import find_frame

_FULL_COVERAGE = 0.75


def init(scan: PathLike, site: PathLike, *, up: str | None = None, units: str | None = None) -> Site:
    """Import a scan. Find its floors, walkable area and rooms, and draw them.

    Args:
        scan: A mesh or a point cloud, as a file, a folder or a zip.
        site: The folder to write. An existing site keeps its frame and labels, and the scan is aligned to it.
        up: The file's axis that points up, such as "y" or "-z". It is worked out unless given.
        units: The file's unit: "m", "cm", "mm", "ft" or "in". It is worked out unless given.

    Returns:
        The open site.
    """
    is_rescan = bool(check_destination(Path(site)))
    log.info("Reading %s", scan)
    read = read_scan(scan)
    frame = find_frame(read, up, units)
    if is_rescan:
        frame = _aligned(Site.open(site), read.mesh, frame, str(scan), stated=bool(up or units))
    mesh = frame.place(read.mesh)
    if needs_shading(read):
        log.info("Shading the model, whose colours hold no light")
        mesh = shade(mesh)
    groups = read.groups._replace(points=frame.apply(read.groups.points)) if read.groups else None
    del read
    log.info("Finding the floors and rooms among %s triangles", f"{len(mesh.faces):,}")

    def propose(new: Site) -> Labels:
        return Labels(rooms=propose_rooms(new, groups))

    created = create_site(site, mesh, source=str(scan), frame=frame, propose=propose)
    log.info("Drew the plans in %s", created.plan_path(0).parent)
    return created


def _aligned(site: Site, mesh: Mesh, frame: ScanFrame, source: str, stated: bool) -> ScanFrame:
    # Importing the same file again must give the same mesh to the last bit, or its map would be refused.
    new, old = (one.vertices[one.faces[::101]] for one in (site.frame.place(mesh), site.mesh))
    if np.array_equal(new, old):
        alike = frame.scale == site.frame.scale and np.dot(frame.rotation[2], site.frame.rotation[2]) > 0.99
        if alike or not stated:
            return site.frame
        raise ScanposeError(
            f"{site.path} holds {source} with another up axis or unit, and its labels would no longer fit. "
            "Give a new folder."
        )
    fit = align_scan(frame.place(mesh), site.mesh)
    if fit is None:
        raise ScanposeError(
            f"{source} does not overlap the scan in {site.path}: it is of another place, or their scales "
            "differ by over 1%. Nothing was changed. Give a new folder."
        )
    if fit.coverage < _FULL_COVERAGE:
        log.warning(
            f"{source} shows only about {fit.coverage:.0%} of the earlier scan, which it replaces. The "
            "labels are kept, so to go back, run init with the earlier scan."
        )
    turn = fit.site_from_scan.angle_to(Pose.identity())
    log.info(f"Aligned with the earlier scan, turning it {turn:.1f}°; {fit.overlap:.0%} of the walls agree")
    return frame.moved(fit.site_from_scan)
