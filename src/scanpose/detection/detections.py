"""What a detector gives."""

from dataclasses import dataclass, field
from typing import Literal

from scanpose.formats.coco import Region
from scanpose.geometry import Array
from scanpose.localization import Location
from scanpose.sites import Exhibit


@dataclass(frozen=True, eq=False)
class Detection:
    exhibit: Exhibit
    index: int
    """its position among the site's exhibits"""
    score: float
    region: Region
    """its pixels in the photo"""
    source: Literal["projection", "appearance", "box", "mask", "retrieval"]
    """how it was found. The region of a `box` is that box"""
    distance: float | None = None
    """metres to its surface, at the image's centre if it is there"""


@dataclass(frozen=True, eq=False)
class Sightings:
    """The exhibits in one photo, the likeliest first."""

    detections: list[Detection] = field(default_factory=list)
    centre: Detection | None = None
    """the one in the middle of the photo"""
    missing: list[Exhibit] = field(default_factory=list)
    """those that should be in clear view from where it was taken, but are not"""
    location: Location | None = None

    @classmethod
    def of(
        cls,
        found: list[Detection],
        photo: Array,
        missing: list[Exhibit] | None = None,
        location: Location | None = None,
        least_score: float = 0.0,
    ) -> "Sightings":
        """The one at the centre must have the `least_score`."""
        found = sorted(found, key=lambda one: -one.score)
        middle = photo.shape[1] // 2, photo.shape[0] // 2
        central = (one for one in found if one.score >= least_score and one.region.holds(*middle))
        return cls(found, next(central, None), missing or [], location)
