"""A trial: frames with true poses, that a method is asked to locate."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from scanpose.formats.cameras.posed import PosedPhoto
from scanpose.formats.odometry import Odometry
from scanpose.formats.poses import PoseTable
from scanpose.geometry import Array, Pose
from scanpose.photos.shots import WORKING_SIDE, Shot
from scanpose.simulation import Conditions
from scanpose.simulation.options import SimulationOptions
from scanpose.simulation.scenario import SECONDS_A_STILL, Scenario
from scanpose.simulation.timeline import TIMED_POSE
from scanpose.sites import Site

CAMERA_FAULTS = Conditions(
    motion_blur=1, defocus=0.7, exposure=1, white_balance=1, local_light=1, noise=1, compression=1, backdrop=1
)
"""What every test frame suffers, so that it is no copy of what a map was built from."""
_HAND_SHAKE = (0.08, 0.08, 0.15, 0.2, 0.2, 0.05)


def key_of(title: str) -> str:
    """As a file's name."""
    return re.sub(r"[\W_]+", "-", title.lower()).strip("-")


@dataclass(frozen=True, eq=False)
class Trial:
    section: str
    scenario: str
    strength: str
    frames: "Scenario | list[PosedPhoto]"
    control: "Trial | None" = None
    tracked: bool = False
    """whether its walks are clips, whose frames follow each other"""
    maps: Sequence[str] = field(default=())
    """for each frame, the one area that the method may know. By default it knows the whole site"""

    @property
    def key(self) -> str:
        return key_of(f"{self.section} {self.scenario} {self.strength}")

    @cached_property
    def truth(self) -> PoseTable:
        """Of the camera, or of the vehicle if it has mounts."""
        frames = self.frames
        if not isinstance(frames, Scenario):
            return PoseTable.from_poses([photo.pose for photo in frames], [photo.name for photo in frames])
        if not frames.mounts:
            return frames.poses
        vehicle, first = (
            list(frames.vehicle()),
            frames.poses.select(np.arange(0, len(frames), len(frames.cameras))),
        )
        names = [f"images/{one.name}.jpg" for one in vehicle]
        columns = {name: first.columns[name] for name in ("floor", "room", "walk")}
        return PoseTable.from_poses([one.site_from_camera for one in vehicle], names, first.times, columns)

    @cached_property
    def odometry(self) -> Odometry | None:
        return self.frames.odometry() if self.tracked and isinstance(self.frames, Scenario) else None

    def shots(self, row: int) -> list[Shot]:
        frames = self.frames
        if not isinstance(frames, Scenario):
            picture = frames[row].load(WORKING_SIDE)
            return [Shot(picture.pixels, picture.camera)]
        mounts: list[Pose | None] = [*frames.mounts.values()] or [None]
        return [
            Shot(frames.colour(row * len(mounts) + n), frames.cameras[n], mount)
            for n, mount in enumerate(mounts)
        ]

    def groups(self) -> list[list[int]]:
        """The rows of each clip, or each row by itself."""
        rows = np.arange(len(self.truth))
        cuts = 1 + np.flatnonzero(np.diff(self.truth.columns["walk"])) if self.tracked else rows[1:]
        return [some.tolist() for some in np.split(rows, cuts)]


def stills(poses: Sequence[Pose], random: np.random.Generator) -> Array:
    """Moments that have nothing to do with each other, from a camera that is not quite steady."""
    rows = [
        (number * SECONDS_A_STILL, number, pose.rotation, pose.position, random.normal(0, _HAND_SHAKE))
        for number, pose in enumerate(poses)
    ]
    return np.array(rows, TIMED_POSE)


def clips(moments: Array, count: int, length: int) -> Array:
    """Stretches spread evenly over some walks, each numbered as a walk of its own."""
    starts = np.unique(
        np.linspace(0, max(len(moments) - length, 0), min(count, -(-len(moments) // length))).astype(int)
    )
    rows = np.unique(starts[:, None] + np.arange(min(length, len(moments))))
    chosen = moments[rows]
    chosen["walk"] = np.append(0, (np.isin(rows[1:], starts) | (np.diff(chosen["walk"]) != 0)).cumsum())
    return np.asarray(chosen)


def covering_clips(moments: Array, count: int, length: int) -> Array:
    """Stretches of some walks, each around the place that is farthest from those before it."""
    positions, chosen = moments["position"], np.zeros(len(moments), bool)
    distances = np.linalg.norm(positions - positions.mean(axis=0), axis=1) + 1e6
    for _ in range(count):
        start = np.clip(distances.argmax() - length // 2, 0, max(len(moments) - length, 0))
        chosen[start : start + length] = True
        distances = np.minimum(distances, KDTree(positions[start : start + length]).query(positions)[0])
    return np.asarray(moments[chosen])


def filmer(site: Site, options: SimulationOptions) -> Callable[..., Scenario]:
    """Gives the scenario of some moments, with the recipe's conditions changed as named."""

    def film(moments: Array, **conditions: float) -> Scenario:
        return Scenario(site, replace(options, conditions=replace(options.conditions, **conditions)), moments)

    return film
