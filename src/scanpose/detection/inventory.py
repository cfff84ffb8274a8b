"""Across many photos, what is no longer as it was scanned: exhibits, and patches of any surface."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from scanpose.detection.detections import Sightings
from scanpose.detection.patches import Patch
from scanpose.detection.verification import LEAST_SCORE
from scanpose.geometry import Pose
from scanpose.sites import Exhibit

_Place = tuple[float, ...]
_FOUND, _MISSING, _ELSEWHERE = "projection", "missing", "appearance"
_LEAST_PLACES = 3
_PLACE_METRES = 0.5
_MOST_FOUND, _MOST_FOUND_IF_MISSED = 0.2, 0.7


@dataclass(frozen=True)
class Change:
    """An exhibit that seems to have left its place."""

    exhibit: Exhibit
    verdict: str
    """`moved` or `gone`."""
    missing: int
    """The number of photos in which its place is in clear view without it."""
    elsewhere: int
    """The number of located photos that show it in another place."""
    room: str | None
    """The room from which it was mostly seen there."""

    def __str__(self) -> str:
        title = f"{self.exhibit.id} {self.exhibit.name}".strip()
        text = f"{title} seems to have {self.verdict}: missing from its place in {self.missing} photos"
        text += f", and seen elsewhere in {self.elsewhere}" if self.elsewhere else ""
        return f"{text}, from room {self.room}." if self.room else f"{text}."


class Inventory:
    """Someone may stand before a thing for long, so what counts is from how many places it was missed."""

    def __init__(self, exhibits: list[Exhibit]) -> None:
        self._exhibits = exhibits
        self._places: dict[tuple[Hashable, str], Counter[_Place]] = defaultdict(Counter)
        self._rooms: dict[str, Counter[str | None]] = defaultdict(Counter)

    def add(self, sightings: Sightings) -> None:
        location = sightings.location
        if not location or not location.candidates:  # An unverified pose is no evidence.
            return
        if not (location.status == "ok" or any(one.displaced for one in location.candidates)):
            return
        events = [(one.exhibit.id, one.source) for one in sightings.detections if one.score >= LEAST_SCORE]
        for exhibit, kind in [*events, *((one.id, _MISSING) for one in sightings.missing)]:
            self._places[exhibit, kind][_place(location.candidates[0].pose)] += 1
            if kind == _ELSEWHERE:
                self._rooms[exhibit][location.place.room if location.place else None] += 1

    def add_patches(self, site_from_camera: Pose, found: Iterable[Patch], missing: Iterable[Patch]) -> None:
        """Note which patches of the scan's surface one photo shows, and which it should but does not."""
        place = _place(site_from_camera)
        for kind, patches in ((_FOUND, found), (_MISSING, missing)):
            for patch in patches:
                self._places[patch, kind][place] += 1

    def changes(self) -> list[Change]:
        changes = []
        for exhibit in self._exhibits:
            if self._has_left(exhibit.id):
                missing, elsewhere = (
                    self._places[exhibit.id, kind].total() for kind in (_MISSING, _ELSEWHERE)
                )
                room = self._rooms[exhibit.id].most_common(1)[0][0] if elsewhere else None
                changes.append(Change(exhibit, "moved" if elsewhere else "gone", missing, elsewhere, room))
        return changes

    def patches(self) -> dict[Patch, bool]:
        """Whether each patch has changed, for those that were seen from enough places to tell."""
        seen = {thing for thing, _ in self._places if isinstance(thing, tuple)}
        return {
            patch: self._has_left(patch)
            for patch in sorted(seen)
            if len(self._places[patch, _FOUND].keys() | self._places[patch, _MISSING].keys()) >= _LEAST_PLACES
        }

    def _has_left(self, thing: Hashable) -> bool:
        found, missing, elsewhere = (
            len(self._places[thing, kind]) for kind in (_FOUND, _MISSING, _ELSEWHERE)
        )
        # A moved work can lead a photo to its old place, so an empty one counts for more.
        most_found = (missing + elsewhere) * (_MOST_FOUND_IF_MISSED if missing else _MOST_FOUND)
        return missing + elsewhere >= _LEAST_PLACES and found <= most_found


def _place(site_from_camera: Pose) -> _Place:
    return tuple(np.floor(site_from_camera.position / _PLACE_METRES).tolist())
