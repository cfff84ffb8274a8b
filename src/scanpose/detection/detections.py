"""What a detector gives."""

from dataclasses import dataclass, field
from typing import Literal

from scanpose.formats.coco import Region
from scanpose.geometry import Array
from scanpose.localization import Location
from scanpose.sites import Exhibit


@dataclass(frozen=True, eq=False)
class Detection:
    """One exhibit in one photo."""

    exhibit: Exhibit
    index: int
    """The exhibit's position among the site's exhibits, from 0."""
    score: float
    """The confidence, from 0 to 1."""
    region: Region
    """Its pixels in the photo. `region.box` is their left, top, width and height."""
    source: Literal["projection", "appearance", "box", "mask", "retrieval"]
    """How it was found. The region of a `box` is that box."""
    distance: float | None = None
    """Metres to its surface, at the photo's centre if it is there. None if the method cannot tell."""


@dataclass(frozen=True, eq=False)
class Sightings:
    """The exhibits in one photo."""

    detections: list[Detection] = field(default_factory=list)
    """All that were found, the likeliest first."""
    centre: Detection | None = None
    """The one in the middle of the photo."""
    missing: list[Exhibit] = field(default_factory=list)
    """The exhibits that should be in clear view from where the photo was taken, but are not."""
    location: Location | None = None
    """Where the photo was taken, if the method locates."""

    @classmethod
    def of(
        cls, found: list[Detection], photo: Array, location: Location | None = None, least_score: float = 0.0
    ) -> "Sightings":
        """Sort what was `found` in a `photo` at a `location`. The `centre` needs the `least_score`."""
        found = sorted(found, key=lambda one: -one.score)
        middle = photo.shape[1] // 2, photo.shape[0] // 2
        central = (one for one in found if one.score >= least_score and one.region.holds(*middle))
        return cls(found, next(central, None), location=location)
