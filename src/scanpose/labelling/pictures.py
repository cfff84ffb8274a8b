"""Finding a catalogue's pictures on the walls.

Walls are rendered square on, tile by tile. Their SIFT features vote for a work, its place and its size.
Each guess is then rendered by itself and compared with the catalogue's picture, part by part.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import cv2
import numpy as np
from scipy.spatial import KDTree

from scanpose.formats.catalogues import Entry
from scanpose.formats.photos import read_still
from scanpose.geometry import Array, Cuboid
from scanpose.geometry.arrays import wrapped
from scanpose.geometry.features import Features, FeatureTrees
from scanpose.labelling.picture_edges import frame_around
from scanpose.labelling.verification import LEAST_LIKENESS, Hanging, compare
from scanpose.labelling.walls import Wall, WallView, cover_walls
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site

T = TypeVar("T")
Progress: TypeAlias = Callable[[str, int, int], None]
"""Is told a stage's name, and its steps done and in all."""

IMAGE_SIDE = 224
WALL_PIXEL = 0.007
SMALLEST_PICTURE, LARGEST_PICTURE = 0.15, 12.0
_NEIGHBOURS, _LEAST_VOTES, _GUESSES_PER_TILE = 4, 4, 40


@dataclass(frozen=True, eq=False)
class FoundWork:
    """A work where it hangs."""

    entry: int
    """its position in the catalogue"""
    cuboid: Cuboid
    """with the frame"""
    hanging: Hanging


@dataclass(frozen=True, eq=False)
class PictureSearch:
    sightings: list[FoundWork]
    """One to a place, the most alike first. A work can be in several places, as when a poster shows it."""
    unreadable: dict[int, str]
    """why pictures cannot be searched for, by position in the catalogue"""


def find_pictures(site: Site, entries: Sequence[Entry], progress: Progress | None = None) -> PictureSearch:
    """Where the entries' pictures hang, upright, on surfaces that a visitor can see. Labels are not used."""

    def steps(results: Iterable[T], stage: str, total: int) -> Iterator[T]:
        for done, result in enumerate(results if progress else track(results, stage, total), 1):
            if progress:
                progress(stage, done, total)
            yield result

    pictures, unreadable = {}, {}
    for number, read in enumerate(steps(map_ordered(_read, entries), "Reading pictures", len(entries))):
        if isinstance(read, str):
            unreadable[number] = read
        else:
            pictures[number] = read
    if not pictures:
        return PictureSearch([], unreadable)
    index, renderer = _Index(pictures), site.renderer

    def search(tile: tuple[Wall, float, float]) -> list[tuple[int, Hanging]]:
        found = []
        for entry, guess in index.guesses(tile[0].view(renderer, *tile[1:], WALL_PIXEL)):
            hanging = compare(renderer, pictures[entry].grey, guess)
            if hanging.likeness >= LEAST_LIKENESS:
                found.append((entry, hanging))
        return found

    def with_frame(match: tuple[int, Hanging]) -> FoundWork:
        entry, hanging = match
        return FoundWork(entry, frame_around(renderer, hanging.wall, hanging.width, hanging.height), hanging)

    tiles = cover_walls(site)
    by_tile = steps(map_ordered(search, tiles), "Searching walls", len(tiles))
    found = _suppress_overlaps([match for matches in by_tile for match in matches])
    framed = steps(map_ordered(with_frame, found), "Fitting frames", len(found))
    return PictureSearch(list(framed), unreadable)


def _read(entry: Entry) -> Features | str:
    if entry.picture is None:
        return entry.problem or f"'{entry.title}' has no picture."
    photo = read_still(entry.picture, entry.title, IMAGE_SIDE)
    if photo.pixels is None:
        return str(photo.problem)
    features = Features.of(photo.pixels, 400)
    if len(features.keypoints) < 2 * _LEAST_VOTES:
        return f"{entry.picture} has too little detail to be recognised. Label that work in the editor."
    return features


class _Index:
    def __init__(self, pictures: dict[int, Features]) -> None:
        self._pictures = pictures
        self._owners = np.repeat(list(pictures), [len(one.keypoints) for one in pictures.values()])
        self._keypoints = np.vstack([one.keypoints for one in pictures.values()])
        self._trees = FeatureTrees([one.descriptors for one in pictures.values()])

    def guesses(self, view: WallView) -> Iterator[tuple[int, Hanging]]:
        seen = Features.of(view.colour, round(600 * view.depth.size * view.pixel**2))
        if len(seen.keypoints) < _LEAST_VOTES:
            return
        nearest, _ = self._trees.nearest(seen.descriptors, _NEIGHBOURS)
        on_wall, known = np.repeat(seen.keypoints, _NEIGHBOURS, axis=0), self._keypoints[nearest.ravel()]
        owners = self._owners[nearest.ravel()]
        upright = np.abs(wrapped(on_wall[:, 3] - known[:, 3])) < 20
        on_wall, known, owners = on_wall[upright], known[upright], owners[upright]

        guesses = []
        for entry in np.flatnonzero(np.bincount(owners) >= _LEAST_VOTES).tolist():
            here, there = on_wall[owners == entry], known[owners == entry]
            shape = self._pictures[entry].grey.shape
            while (agreeing := _consensus(here, there)).sum() >= _LEAST_VOTES:
                votes = len(np.unique(there[agreeing, :2].round(), axis=0))
                guess = _place(view, here[agreeing, :2], there[agreeing, :2], shape)
                if guess and votes >= _LEAST_VOTES:
                    guesses.append((votes, entry, guess))
                here, there = here[~agreeing], there[~agreeing]
        for _, entry, guess in sorted(guesses, key=lambda one: -one[0])[:_GUESSES_PER_TILE]:
            yield entry, guess


def _consensus(on_wall: Array, known: Array) -> Array:
    """The most matches that agree on a place and a size. One match alone gives both."""
    if not len(known):
        return np.zeros(0, bool)
    scales = on_wall[:, 2] / known[:, 2]
    some = np.s_[:: 1 + len(known) // 100]
    steps = (known[None, :, :2] - known[some, None, :2]) * scales[some, None, None]
    misses = np.linalg.norm(on_wall[None, :, :2] - on_wall[some, None, :2] - steps, axis=2)
    agree = misses < 2 + 0.12 * np.linalg.norm(steps, axis=2)
    agree &= np.abs(np.log(scales / scales[some, None])) < 0.3
    return np.asarray(agree[agree.sum(axis=1).argmax()])


def _place(view: WallView, on_wall: Array, known: Array, shape: tuple[int, ...]) -> Hanging | None:
    similarity, _ = cv2.estimateAffinePartial2D(known.copy(), on_wall.copy(), ransacReprojThreshold=5.0)
    if similarity is None or abs(similarity[1, 0]) > 0.2 * similarity[0, 0]:
        return None
    middle = np.array([view.camera.cx, view.camera.cy])
    columns, rows = np.round(on_wall + middle).astype(int).T
    relief = float(np.median(view.relief[rows, columns]))
    height, width = np.multiply(shape, similarity[0, 0] * (view.distance - relief) / view.camera.fx)
    if relief < -3 or not SMALLEST_PICTURE <= max(width, height) <= LARGEST_PICTURE:
        return None
    return Hanging(view.wall.shifted(*view.points(similarity[:, 2] + middle, relief)), width, height)


def _suppress_overlaps(found: list[tuple[int, Hanging]]) -> list[tuple[int, Hanging]]:
    """Keep the best match at each place: tiles overlap, and copies of a composition are alike."""
    if not found:
        return []
    found = sorted(found, key=lambda one: (-one[1].likeness, one[0]))
    tree = KDTree([hanging.centre for _, hanging in found])
    beaten = np.zeros(len(found), bool)
    for rank, (_, hanging) in enumerate(found):
        if not beaten[rank]:
            for other in tree.query_ball_point(hanging.centre, LARGEST_PICTURE / 2):
                beaten[other] |= other > rank and hanging.overlaps(found[other][1])
    return [one for one, lost in zip(found, beaten, strict=True) if not lost]
