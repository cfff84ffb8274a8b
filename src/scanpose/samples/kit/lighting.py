"""Light baked into vertex colours: lamps with shadows, and ambient light that fades in corners."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scanpose.geometry import Array, Mesh
from scanpose.runtime.kernels import kernel
from scanpose.samples.kit.materials import Material
from scanpose.samples.kit.shapes import Shape, unit

_GAMMA = 2.2
_OCCLUSION_REACHES = (0.06, 0.18, 0.45, 1.0)
_HIGHLIGHTS = unit(np.array([[0.7, 0.3, 0.65], [-0.6, 0.6, 0.5], [-0.3, -0.8, 0.5]]))


class Lamp(NamedTuple):
    position: ArrayLike
    aim: ArrayLike
    """The direction of the beam"""
    power: ArrayLike
    """Linear RGB that reaches a surface 1 m away; 1 shows a material in its own colour."""
    spread: float = 90.0
    """Degrees from the beam's axis at which the light has faded out"""


def illuminate(
    shape: Shape, shadowed: Array, lamps: Sequence[Lamp], ambient: ArrayLike, shell: Array, obstacles: Array
) -> Array:
    """Return the (N, 3) linear light at a shape's vertices.

    `shell` and `obstacles` are (B, 2, 3) boxes. Both darken corners. Obstacles also cast shadows, and
    act only on the points that are `shadowed`.
    """
    points, normals = shape.vertices, shape.normals
    table = np.zeros((len(lamps), 10))
    for row, (position, aim, power, spread) in zip(table, lamps, strict=True):
        row[:] = np.hstack([position, unit(np.asarray(aim, float)), power, math.cos(math.radians(spread))])
    # Ceilings get what the lit floor throws back, and walls that meet should differ a little.
    facing = 1 + normals @ (0.05, 0.025, -0.22)
    openness = _openness(points, normals, shadowed, np.concatenate([shell, obstacles]), len(shell))
    direct = _direct(points, normals, shadowed, table, obstacles)
    return np.asarray(np.outer(facing * openness, np.asarray(ambient)) + direct * np.sqrt(openness)[:, None])


def lit_mesh(shape: Shape, material: Material, light: Array) -> Mesh:
    """Return a shape as a mesh, with (N, 3) linear `light` baked into its vertex colours."""
    colours = _vertex_colours(material, shape.vertices, shape.normals, light)
    return Mesh.from_arrays(shape.vertices, shape.faces, colours, shape.uvs, material.texture)


def _vertex_colours(material: Material, points: Array, normals: Array, light: Array) -> Array:
    if material.glows:
        return np.full((len(points), 3), material.colour).astype(np.uint8)
    albedo = (np.array(material.colour) / 255) ** _GAMMA
    linear = light * albedo
    if material.mottle:
        waves = np.random.default_rng(0).normal(0, 3.5, (3, 18))
        linear *= 1 + material.mottle / 3 * np.sin(points @ waves + waves[0] ** 2).sum(axis=1, keepdims=True)
    if material.gloss:
        glint = (np.maximum(normals @ _HIGHLIGHTS.T, 0) ** 18).sum(axis=1, keepdims=True)
        linear *= 1 + material.gloss * (0.6 * normals[:, 2:] - 0.3)
        linear += material.gloss * glint * (0.12 + albedo)
    knee = 0.7  # above it, highlights roll off instead of clipping
    linear = np.where(linear > knee, knee + (1 - knee) * np.tanh((linear - knee) / (1 - knee)), linear)
    return np.asarray(np.rint(255 * np.maximum(linear, 0) ** (1 / _GAMMA)), np.uint8)


@kernel
def _openness(points: Array, normals: Array, shadowed: Array, boxes: Array, shell_count: int) -> Array:
    """How much room spheres of several sizes have when they rest on each point."""
    result = np.ones(len(points))
    for point in range(len(points)):
        for reach in _OCCLUSION_REACHES:
            nearest = reach * reach
            for box in range(len(boxes) if shadowed[point] else shell_count):
                squared = 0.0
                for axis in range(3):
                    probe = points[point, axis] + normals[point, axis] * reach
                    squared += max(boxes[box, 0, axis] - probe, probe - boxes[box, 1, axis], 0.0) ** 2
                nearest = min(nearest, squared)
            result[point] *= 1 - 0.26 * (1 - math.sqrt(nearest) / reach) ** 1.5
    return result


@kernel
def _direct(points: Array, normals: Array, shadowed: Array, lamps: Array, obstacles: Array) -> Array:
    result = np.zeros((len(points), 3))
    for point in range(len(points)):
        for lamp in range(len(lamps)):
            squared, incidence, beam = 1e-9, 0.0, 0.0
            for axis in range(3):
                offset = lamps[lamp, axis] - points[point, axis]
                squared += offset * offset
                incidence += offset * normals[point, axis]
                beam -= offset * lamps[lamp, 3 + axis]
            distance = math.sqrt(squared)
            beam = (beam / distance - lamps[lamp, 9]) / (1 - lamps[lamp, 9])
            if incidence <= 0 or beam <= 0:
                continue
            strength = beam * beam * (3 - 2 * beam) * incidence / distance / (squared + 0.5)
            for box in range(len(obstacles) if shadowed[point] else 0):
                enter, leave = 0.0, 1.0
                for axis in range(3):
                    start = points[point, axis] + 0.004 * normals[point, axis]
                    per_metre = 1 / (lamps[lamp, axis] - start)
                    low = (obstacles[box, 0, axis] - start) * per_metre
                    high = (obstacles[box, 1, axis] - start) * per_metre
                    enter, leave = max(enter, min(low, high)), min(leave, max(low, high))
                if enter < leave:
                    strength = 0.0
                    break
            for channel in range(3):
                result[point, channel] += strength * lamps[lamp, 6 + channel]
    return result
