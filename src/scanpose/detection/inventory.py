"""Across many photos, the exhibits that seem to have moved or gone."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from scanpose.detection.detections import Sightings
from scanpose.detection.verification import LEAST_SCORE
from scanpose.sites import Exhibit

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
    """Someone may stand before a work for long, so what counts is the number of places it was missed from."""

    def __init__(self, exhibits: list[Exhibit]) -> None:
        self._exhibits = exhibits
        self._places: dict[tuple[str, str], Counter[tuple[float, ...]]] = defaultdict(Counter)
        self._rooms: dict[str, Counter[str | None]] = defaultdict(Counter)

    def add(self, sightings: Sightings) -> None:
        location = sightings.location
        if not location or not location.candidates:  # An unverified pose is no evidence.
            return
        if not (location.status == "ok" or any(one.displaced for one in location.candidates)):
            return
        place = tuple(np.floor(location.candidates[0].pose.position / _PLACE_METRES).tolist())
        events = [(one.exhibit.id, one.source) for one in sightings.detections if one.score >= LEAST_SCORE]
        for exhibit, kind in [*events, *((one.id, "missing") for one in sightings.missing)]:
            self._places[exhibit, kind][place] += 1
            if kind == "appearance":
                self._rooms[exhibit][location.place.room if location.place else None] += 1

    def changes(self) -> list[Change]:
        changes = []
        for exhibit in self._exhibits:
            missing, elsewhere = self._places[exhibit.id, "missing"], self._places[exhibit.id, "appearance"]
            doubts = len(missing) + len(elsewhere)
            # A moved work can lead a photo to its old place, so an empty one counts for more.
            most_found = doubts * (_MOST_FOUND_IF_MISSED if missing else _MOST_FOUND)
            if doubts >= _LEAST_PLACES and len(self._places[exhibit.id, "projection"]) <= most_found:
                verdict = "moved" if elsewhere else "gone"
                room = self._rooms[exhibit.id].most_common(1)[0][0] if elsewhere else None
                changes.append(Change(exhibit, verdict, missing.total(), elsewhere.total(), room))
        return changes
