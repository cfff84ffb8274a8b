"""The whole museum: how large it is, and which room shows what."""

import heapq
import itertools
import math

import numpy as np

from scanpose.formats.folders import PathLike
from scanpose.geometry import Mesh
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log, track
from scanpose.runtime.threads import map_ordered
from scanpose.samples.museum.art import read_art
from scanpose.samples.museum.gallery import build_gallery, hanging_space
from scanpose.samples.museum.layout import RoomPlan, plan_rooms
from scanpose.samples.museum.paintings import paint
from scanpose.samples.museum.sculptures import sculpt
from scanpose.samples.museum.styles import choose_style
from scanpose.sites import Exhibit, Labels, Room

DEFAULT_ROOMS = 10
MOST_ROOMS = 300
_PICTURES_PER_ROOM = 1.2
_SCULPTURES_PER_ROOM = 0.4


def build_museum(
    *, art: PathLike | None = None, rooms: int | None = None, seed: int = 0
) -> tuple[Mesh, Labels]:
    rooms = DEFAULT_ROOMS if rooms is None else rooms
    if not 1 <= rooms <= MOST_ROOMS:
        raise ScanposeError(f"A sample museum cannot have {rooms} rooms. Give 1 to {MOST_ROOMS}.")
    own = [] if art is None else read_art(art)
    plans, space = _plan_to_fit(rooms, len(own), seed)
    if len(plans) > rooms:
        log.info("The museum grows from %d to %d rooms to hang %d pictures.", rooms, len(plans), len(own))

    by_size = sorted(range(len(plans)), key=lambda index: -plans[index].area)
    ranks = np.argsort(by_size).tolist()
    spread = np.linspace(0, len(plans), max(1, round(_SCULPTURES_PER_ROOM * len(plans))), endpoint=False)
    sculptures = {by_size[int(rank)]: number for number, rank in enumerate(spread)}
    total = max(len(own), round(_PICTURES_PER_ROOM * len(plans)))
    counts = _share_pictures(total, plans, space, set(sculptures))
    # The largest rooms come first, so that they get the user's pictures.
    firsts = np.cumsum([0, *(counts[index] for index in by_size)]).tolist()

    def build_room(index: int) -> tuple[Mesh, Room, list[Exhibit]]:
        rng, rank = np.random.default_rng([seed, 1, index]), ranks[index]
        numbers = range(firsts[rank], firsts[rank + 1])
        pictures = [own[number] if number < len(own) else paint(number, rng) for number in numbers]
        sculpture = sculpt(sculptures[index], rng) if index in sculptures else None
        style = choose_style(rank, rng)
        mesh, exhibits = build_gallery(plans[index], index + 1, style, pictures, sculpture, rng)
        room = Room(id=str(index + 1), name=style.name, polygon=tuple(plans[index].outline.corners))
        return mesh, room, exhibits

    built = track(map_ordered(build_room, range(len(plans))), "Building rooms", len(plans))
    meshes, outlines, exhibits = zip(*built, strict=True)
    return Mesh.join(meshes), Labels(rooms=list(outlines), exhibits=list(itertools.chain(*exhibits)))


def _plan_to_fit(rooms: int, pictures: int, seed: int) -> tuple[list[RoomPlan], list[int]]:
    """At least that many rooms, with space for the pictures, and how many pictures each can take."""
    while True:
        plans = plan_rooms(rooms, np.random.default_rng([seed, 0]))
        space = [hanging_space(plan) for plan in plans]
        if sum(space) >= pictures:
            return plans, space
        rooms += math.ceil((pictures - sum(space)) / max(space))


def _share_pictures(total: int, plans: list[RoomPlan], space: list[int], sculpted: set[int]) -> list[int]:
    """Count each room's pictures. Every room shows something, and the larger ones show much more."""
    counts = [0] * len(plans)

    def claim(index: int) -> tuple[bool, float, int]:
        shows_something = counts[index] > 0 or index in sculpted
        return shows_something, (counts[index] + 1) / plans[index].area ** 6, index

    queue = sorted(claim(index) for index in range(len(plans)) if space[index])
    for _ in range(total):
        *_, index = heapq.heappop(queue)
        counts[index] += 1
        if counts[index] < space[index]:
            heapq.heappush(queue, claim(index))
    return counts
