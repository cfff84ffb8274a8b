"""Listing a site's earlier scans, and going back to one."""

from dataclasses import dataclass

from scanpose.formats.folders import PathLike
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import counted, log
from scanpose.sites import Site, open_site
from scanpose.sites.create import restore
from scanpose.sites.history import revisions


@dataclass(frozen=True)
class Revision:
    """A scan that a site has held, by its `number`, with its `walkable_m2` and whether it `is_present`.

    `made` is in ISO 8601, and `files` names what went into it.
    """

    number: int
    made: str
    files: list[str]
    walkable_m2: float
    is_present: bool

    def __str__(self) -> str:
        files = ", ".join(self.files if len(self.files) <= 4 else [self.files[0], "...", *self.files[-2:]])
        made = self.made[:16].replace("T", " ")
        mark = "*" if self.is_present else " "
        return f"{mark}{self.number:3}  {made:16}  {self.walkable_m2:8,.1f} m²  {files}"


def history(site: Site | PathLike) -> list[Revision]:
    """List the scans that `site`, an open site or its folder, has held, from the oldest."""
    site = open_site(site)
    return [
        Revision(
            number,
            manifest.made,
            [part.name for part in manifest.parts],
            round(sum(floor.walkable_m2 for floor in manifest.floors), 2),
            number == site.manifest.revision,
        )
        for number, manifest in revisions(site).items()
    ]


def revert(site: Site | PathLike, *, to: int | None = None) -> Site:
    """Go back to an earlier scan. The present one is kept, so this can be undone in the same way.

    Labels stay as they are, except that a room goes and comes back with the floor that it lies on.

    Args:
        site: An open site, or its folder.
        to: A number that `history` lists. By default, the scan that the present one was made from.

    Returns:
        The open site.
    """
    site = Site.open(site)
    known, present = revisions(site), site.manifest.revision
    if to is None and (to := site.manifest.previous) not in known:
        raise ScanposeError(f"{site.path} keeps no scan from before this one. 'scanpose history' lists all.")
    wanted = choose("scan", str(to), {str(number): number for number in known})
    if wanted == present:
        return site
    restored = restore(site, wanted)
    if away := {room.id for room in site.labels.rooms} - {room.id for room in restored.labels.rooms}:
        log.info(f"Set aside {counted(len(away), 'room')} that scan {wanted} does not show")
    log.info(f"{site.path} holds scan {wanted} again. Give `to={present}` to undo that.")
    return restored
