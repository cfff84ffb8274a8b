"""Generated sculptures, about a metre tall."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator

from scanpose.samples.kit import shapes
from scanpose.samples.kit.materials import Material, clouds, encode, vary


@dataclass(frozen=True)
class Sculpture:
    title: str
    shape: shapes.Shape
    """In metres, standing on the origin"""
    material: Material
    medium: str


def _knot(rng: Generator) -> Sculpture:
    turns, lobes = ((2, 3), (2, 5), (3, 4), (3, 5))[rng.integers(4)]
    t = np.linspace(0, 2 * np.pi, 200)
    reach = 0.27 + 0.11 * np.cos(lobes * t)
    rise = -rng.uniform(1.1, 1.3) * reach * np.cos(turns * t)
    path = np.column_stack([reach * np.sin(turns * t), 0.16 * np.sin(lobes * t), rise])
    path = np.concatenate([path, path[1:3]])  # the ends overlap, which hides their seam
    path[:, 2] += 0.08 - path[:, 2].min()
    foot = shapes.lathe([0.14, 0.14, 0.13, 0.05, 0.03], [0, 0.025, 0.035, 0.04, 0.08])
    shape = shapes.join([shapes.tube(path, rng.uniform(0.04, 0.055), 16), foot])
    bronze = Material(vary((190, 138, 66), rng, 8), gloss=0.9, mottle=0.15)
    return Sculpture(f"Endless Line No. {rng.integers(1, 100)}", shape, bronze, "Polished bronze")


def _amphora(rng: Generator) -> Sculpture:
    belly, neck = rng.uniform(0.24, 0.31), rng.uniform(0.075, 0.11)
    levels = [0, 0.04, 0.1, rng.uniform(0.45, 0.56), 0.74, 0.86, 0.95]
    profile = PchipInterpolator(levels, [0.14, 0.13, 0.07, belly, neck, neck, 0.16])
    heights = np.linspace(0, 0.95, 40)
    parts = [shapes.lathe(profile(heights), heights, 36)]
    arc = np.linspace(-1.2, 2.3, 20)
    for side in (-1, 1):
        path = np.column_stack([side * (neck + 0.06 + 0.1 * np.cos(arc)), 0 * arc, 0.74 + 0.12 * np.sin(arc)])
        handle = shapes.tube(path, 0.017, 8)
        parts.append(replace(handle, uvs=np.full_like(handle.uvs, 0.02)))
    clay, slip = vary((214, 122, 66), rng, 8), (44, 34, 32)
    glaze = np.full((384, 768, 3), slip, np.uint8)
    for top, bottom, count in ((40, 76, 16), (120, 236, int(rng.integers(5, 9))), (262, 310, 24)):
        glaze[top:bottom] = clay
        for x in (np.arange(count) + 0.5) * 768 / count:
            for angle in np.linspace(-70, 70, 7 if count < 10 else 1).tolist():
                size = (bottom - top) * rng.uniform(0.28, 0.36)
                turn = np.radians(angle)
                leaf = x + size * np.sin(turn), bottom - size * (0.6 + np.cos(turn))
                cv2.ellipse(glaze, (leaf, (9, 1.8 * size), angle), slip, -1, cv2.LINE_AA)
    worn = Material(texture=encode(glaze + 14 * clouds(rng, glaze.shape, (6, 12))[..., None]), gloss=0.4)
    title = f"Amphora with {rng.choice(['Palmettes', 'Laurel', 'Reeds'])}"
    return Sculpture(title, shapes.join(parts), worn, "Painted terracotta")


def _flame(rng: Generator) -> Sculpture:
    up, around = np.meshgrid(np.linspace(0, 1, 56), np.linspace(0, 2 * np.pi, 49), indexing="ij")
    flutes = 1 + 0.36 * np.cos(rng.integers(3, 5) * (around + rng.uniform(2.5, 4.5) * up))
    radius = flutes * (0.06 * (1 - up) + 0.15 * np.sin(np.pi * up ** rng.uniform(0.65, 0.9)))
    sway = 0.06 * np.sin(rng.uniform(4, 7) * up)
    points = np.stack([radius * np.cos(around) + sway, radius * np.sin(around), 1.15 * up], axis=-1)
    marble = Material(vary((226, 222, 212), rng, 3), gloss=0.55, mottle=0.08)
    return Sculpture(f"Flame No. {rng.integers(1, 100)}", shapes.curved(points), marble, "Marble")


def _cairn(rng: Generator) -> Sculpture:
    arc, stones, base = np.linspace(0.01, np.pi - 0.01, 16), [], 0.0
    for radius in np.linspace(0.27, 0.1, rng.integers(5, 8)) * rng.uniform(0.9, 1.1):
        half = rng.uniform(0.06, 0.11)
        stone = shapes.lathe(radius * np.sin(arc) ** 0.8, base + half * (1 - np.cos(arc)))
        stones.append(replace(stone, vertices=stone.vertices + np.append(rng.normal(0, 0.025, 2), 0)))
        base += 1.9 * half
    patina = Material(vary((78, 138, 124), rng, 10), gloss=0.7, mottle=0.3)
    return Sculpture(f"Balance No. {rng.integers(1, 100)}", shapes.join(stones), patina, "Patinated bronze")


def sculpt(number: int, rng: Generator) -> Sculpture:
    """A new sculpture. Consecutive numbers are of different kinds."""
    kinds = (_knot, _amphora, _flame, _cairn)
    lap, position = divmod(number, len(kinds))
    return kinds[(lap + position) % len(kinds)](rng)  # shifted, so that no kind keeps to one style of room
