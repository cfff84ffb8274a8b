"""Labels for the works of a catalogue."""

from collections.abc import Callable
from dataclasses import dataclass

from scanpose.formats.folders import PathLike
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Labels, Site


@dataclass(frozen=True, eq=False)
class Matching:
    """What a catalogue changes in a site's labels."""

    labels: Labels
    """all of the site's labels, not saved yet"""
    added: list[str]
    """ids of new exhibits"""
    moved: list[str]
    """ids of exhibits that now hang elsewhere"""
    kept: list[str]
    """ids of exhibits that were already labelled where they hang"""
    missing: list[str]
    """titles of the works that were not found"""
    problems: list[str]
    """why some rows could not be searched for"""
    sheet: Array | None
    """(H, W, 3) each found work's catalogue picture beside the wall"""

    def summary(self) -> str:
        found = len(self.added) + len(self.moved) + len(self.kept)
        return f"Found {found} of {found + len(self.missing)} works."


def match_catalogue(
    site: Site,
    catalogue: PathLike,
    pictures: PathLike | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Matching:
    """Find a catalogue's works and label them. Their pictures are copied into the site; labels are not saved.

    `pictures` is their folder, by default the catalogue's. `progress` gets a stage, its steps done and in all.
    """
    raise ScanposeError("Catalogues cannot be matched yet.")
