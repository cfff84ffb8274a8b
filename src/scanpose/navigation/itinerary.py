"""The order of a visit, after section 3 of Orlando, Furnari and Farinella (2020)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from scanpose.geometry import arrays
from scanpose.navigation.observation import Stop
from scanpose.navigation.venue import RoomStops, Wing

POINTS_PER_EXHIBIT = 5


@dataclass(frozen=True)
class RoomVisit:
    """One pass through a room: its id, and its stops in order."""

    room: str
    stops: list[Stop]


def plan_visit(wing: Wing, random: np.random.Generator) -> list[RoomVisit]:
    """Plan the museum paper's visit: every room clockwise from a random one, then counter-clockwise.

    Args:
        wing: One of those that `survey_venue` returns.
        random: Decides the first room and the order of the stops.

    Returns:
        Two passes through each room, which hold 2·Σ(T + 5·A) stops for T targets and A exhibits a room.
    """
    rooms = _clockwise(wing, first=wing[random.integers(len(wing))])
    return [RoomVisit(stops.room.id, _mix(stops, random)) for stops in rooms + rooms[::-1]]


def plan_stroll(
    wing: Wing, appeal: dict[str, float], dwell: float, skip: float, random: np.random.Generator
) -> list[Stop]:
    """Plan one pass of the rooms. Works of more `appeal`, from 0 to 1, stop more people for longer."""
    stops: list[Stop] = []
    for room in _clockwise(wing, first=wing[0])[:: random.choice([1, -1])]:
        due = []
        for exhibit, points in room.observation_points.items():
            liking = appeal[exhibit] - 0.5
            if random.random() >= skip - 1.6 * liking * min(skip, 1 - skip):
                seconds = dwell * math.exp(random.normal(liking, 0.45))
                due.append(replace(points[random.integers(len(points))], seconds=seconds))
        if not due:
            firsts = [points[0] for points in room.observation_points.values()]
            places = room.targets or [Stop(stop.cell, stop.position) for stop in firsts]
            due = [places[random.integers(len(places))]]
        stops += nearest_first(due, stops[-1] if stops else due[0])
    return stops


def nearest_first(stops: list[Stop], start: Stop) -> list[Stop]:
    """Order stops so that each is the nearest that is left to the one before it."""
    order = arrays.nearest_first(np.array([stop.position for stop in (start, *stops)]), 0)
    return [stops[n - 1] for n in order[1:]]


def _clockwise(wing: Wing, first: RoomStops) -> Wing:
    """Order rooms around the middle of each floor as seen from above, and one floor after the other."""
    floors = sorted({stops.room.floor for stops in wing})
    centres = {stops.room.id: np.array(stops.room.shape.centroid.coords[0]) for stops in wing}
    middles = {
        floor: np.mean([centres[stops.room.id] for stops in wing if stops.room.floor == floor], axis=0)
        for floor in floors
    }

    def bearing(stops: RoomStops) -> float:
        east, north = centres[stops.room.id] - middles[stops.room.floor]
        return math.atan2(east, north)

    def turn(stops: RoomStops) -> tuple[bool, int, float]:
        floors_on = (floors.index(stops.room.floor) - floors.index(first.room.floor)) % len(floors)
        return stops is not first, floors_on, (bearing(stops) - bearing(first)) % math.tau

    return sorted(wing, key=turn)


def _mix(stops: RoomStops, random: np.random.Generator) -> list[Stop]:
    """The T targets in random order, with five points of another of the A exhibits after every T/A."""
    targets = [stops.targets[index] for index in random.permutation(len(stops.targets))]
    exhibits = list(stops.observation_points.values())
    mixed: list[Stop] = []
    reached = 0
    for turn, exhibit in enumerate(random.permutation(len(exhibits)), start=1):
        due = turn * len(targets) // len(exhibits)
        points = exhibits[exhibit]
        chosen = np.resize(random.permutation(len(points)), POINTS_PER_EXHIBIT)
        mixed += targets[reached:due] + [points[index] for index in chosen]
        reached = due
    return mixed + targets[reached:]
