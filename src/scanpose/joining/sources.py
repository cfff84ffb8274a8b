"""The files to join, with those that share one frame, as a model's do, taken as one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from scanpose.formats.scans import Groups, Scan, needs_shading, shade
from scanpose.geometry import Array, Mesh
from scanpose.geometry.surfaces import face_areas, sample_surface
from scanpose.rendering import MeshRenderer
from scanpose.runtime.progress import counted, log
from scanpose.sites import ScanFrame, mesh_files
from scanpose.sites.directions import main_directions
from scanpose.sites.spans import label_components

_COINCIDENT = 1e-5
"""Of a file's extent."""
_PROBES, _LEAST_ENCLOSED = 500, 0.08
_LEAST_SEAM, _LEAST_SEAM_SHARE = 20, 0.05
"""Shared vertices, or in a model of few vertices their share."""


@dataclass(frozen=True, eq=False)
class Source:
    """One scan, or several in one frame."""

    scan: Scan
    name: str

    @cached_property
    def digest(self) -> str:
        return mesh_files.digest(self.scan.mesh)

    @cached_property
    def area(self) -> float:
        """In the file's unit."""
        return float(face_areas(self.scan.mesh.vertices, self.scan.mesh.faces).sum())

    @cached_property
    def bounds(self) -> Array:
        """(2, 3) the lowest and the highest corner."""
        return np.array([self.scan.mesh.vertices.min(axis=0), self.scan.mesh.vertices.max(axis=0)])

    @cached_property
    def renderer(self) -> MeshRenderer:
        return MeshRenderer(self.scan.mesh)

    @cached_property
    def encloses_space(self) -> bool:
        """Whether it is a room, from much of which one sees a surface along each of its own three axes."""
        samples = sample_surface(self.scan.mesh, 10 * _PROBES)
        main = main_directions(samples.normals)
        axes = np.linalg.qr(np.column_stack([*main, *np.eye(3)]))[0].T
        own = samples.points @ axes.T
        eyes = np.random.default_rng(0).uniform(own.min(axis=0), own.max(axis=0), (_PROBES, 3)) @ axes
        rays = np.tile(np.vstack([axes, -axes]), (_PROBES, 1))
        distances = self.renderer.cast(eyes.repeat(6, axis=0), rays).reshape(-1, 2, 3)
        is_roomy = distances.sum(axis=1).min(axis=1) > 0.3 * np.ptp(own, axis=0).min()
        is_bounded = np.isfinite(distances.min(axis=1).max(axis=1))
        return bool((is_roomy & is_bounded).mean() > _LEAST_ENCLOSED)

    def placed(self, frame: ScanFrame) -> Mesh:
        """The mesh in the site frame, lit if its colours hold no light."""
        mesh = frame.place(self.scan.mesh)
        return shade(mesh) if needs_shading(self.scan) else mesh

    def groups(self, frame: ScanFrame) -> Groups | None:
        groups = self.scan.groups
        return groups._replace(points=frame.apply(groups.points)) if groups else None


def sources_of(scans: list[Scan]) -> list[Source]:
    """Group the scans that meet at their vertices, or furnish another. The largest comes first."""
    is_vague = len({scan.path.name for scan in scans}) < len(scans)
    singles = [Source(scan, "/".join(scan.path.parts[-2 if is_vague else -1 :])) for scan in scans]
    if len(singles) == 1:
        return singles
    lows, highs = np.array([one.bounds for one in singles]).transpose(1, 0, 2)
    slack = _COINCIDENT * np.linalg.norm(highs - lows, axis=1)
    touch = (lows[:, None] <= highs + slack[:, None]).all(axis=2)
    pairs = np.argwhere(np.triu(touch & touch.T, 1))
    seams = np.array([_have_a_seam(singles[a], singles[b], min(slack[a], slack[b])) for a, b in pairs], bool)
    numbers = label_components(len(singles), *pairs[seams].T)
    sources = [
        united([singles[n] for n in np.flatnonzero(numbers == number)]) for number in np.unique(numbers)
    ]
    sources = _with_fittings(sorted(sources, key=lambda source: -source.area))
    if len(sources) < len(singles):
        log.info(f"The {len(singles)} files lie in {counted(len(sources), 'frame')}")
    return sources


def united(sources: list[Source]) -> Source:
    """Take sources in one frame as one. A triangle that several hold is kept once."""
    if len(sources) == 1:
        return sources[0]
    scans, names = [source.scan for source in sources], [source.name for source in sources]
    mesh = Mesh.join([scan.mesh for scan in scans])
    owners = np.repeat(np.arange(len(scans)), [len(scan.mesh.faces) for scan in scans])
    _, first, same = np.unique(
        np.sort(mesh.triangles, axis=1).reshape(-1, 9), axis=0, return_index=True, return_inverse=True
    )
    scan = replace(scans[0], mesh=mesh.select(owners[first[same]] == owners), groups=None)
    return Source(scan, ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} others")


def _with_fittings(sources: list[Source]) -> list[Source]:
    """A model's furniture, floors or walls are no rooms by themselves, and lie within its other files."""
    hosts: dict[Source, list[Source]] = {}
    for source in sources:
        host = next((one for one in hosts if _fits_in(source, one)), source)
        hosts.setdefault(host, []).append(source)
    return [united(members) for members in hosts.values()]


def _fits_in(source: Source, host: Source) -> bool:
    (low, high), slack = host.bounds, 0.05 * np.ptp(host.bounds, axis=0).max()
    # Walls rise above the floor that holds them.
    is_within = ((source.bounds[0] >= low - slack) & (source.bounds[1] <= high + slack)).sum() >= 2
    touches = (source.bounds[0] <= high + slack).all() and (source.bounds[1] >= low - slack).all()
    if not (is_within and touches) or (source.encloses_space and host.encloses_space):
        return False
    # Scans all lie around their own origins, so nesting says something only of models.
    return (
        all(needs_shading(one.scan) for one in (source, host))
        or _rests_on(source, host)
        or _rests_on(host, source)
    )


def _rests_on(source: Source, host: Source) -> bool:
    """Whether many vertices lie on the other's surface more exactly than a scanner would put them."""
    vertices, tolerance = (
        source.scan.mesh.vertices,
        _COINCIDENT / 5 * np.linalg.norm(np.ptp(host.bounds, axis=0)),
    )
    step = tolerance * np.array([0.5, 0.6, 0.7])
    hits = host.renderer.cast(vertices[:: 1 + len(vertices) // 10_000] - step, step, 2)
    return bool(np.isfinite(hits).mean() > _LEAST_SEAM_SHARE)


def _have_a_seam(first: Source, second: Source, tolerance: float) -> bool:
    low, high = np.maximum(first.bounds[0], second.bounds[0]), np.minimum(first.bounds[1], second.bounds[1])
    ours, theirs = (
        np.unique(
            vertices[((vertices >= low - tolerance) & (vertices <= high + tolerance)).all(axis=1)], axis=0
        )
        for vertices in (first.scan.mesh.vertices, second.scan.mesh.vertices)
    )
    shared = np.isfinite(KDTree(theirs).query(ours, distance_upper_bound=tolerance)[0]).sum()
    fewest = min(len(one.scan.mesh.vertices) for one in (first, second))
    return bool(shared >= _LEAST_SEAM or shared >= max(2, _LEAST_SEAM_SHARE * fewest))
