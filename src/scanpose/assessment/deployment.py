"""The trials of a method in use: in every room, and on other mounts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scanpose.assessment.properties import TrialDesign
from scanpose.assessment.scenery import standing_places
from scanpose.assessment.trials import Trial, covering_clips, stills
from scanpose.formats.cameras.settings import CameraSettings
from scanpose.geometry import Camera, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.simulation import Conveyor, Forklift, Mount, ring
from scanpose.simulation.options import MOST_FRAMES, SimulationOptions
from scanpose.simulation.scenario import Scenario
from scanpose.simulation.timeline import from_agent
from scanpose.sites.cells import cells_of
from scanpose.sites.surface import EYE_HEIGHT

_TRIALS_WORTH, _MOST_TRIALS, _CLIP = 8, 30, 50


def survey(design: TrialDesign, use: SimulationOptions | None) -> Trial:
    """Single photos from all over every room, or else clips of the agent and rig that will be used."""
    site, random, total = design.site, design.random(6), _TRIALS_WORTH * design.frames
    if use:
        walks = from_agent(site, use.agent, use.seed, None, 1, MOST_FRAMES)
        if len(walks) < (least := max(use.frames or 0, 10 * total)):
            walks = from_agent(site, use.agent, use.seed, least, 1, MOST_FRAMES)
        wheels = 1.0 if use.odometry is None and getattr(use.agent, "wheeled", False) else use.odometry
        options = replace(use, frames=None, odometry=wheels)
        rooms = np.array(
            [(room := site.room_at(at[:2], site.floor_at(at))) and room.id for at in walks["position"]], str
        )
        # Clips are drawn room by room, since a walk spends little of its time in some.
        rows = [
            covering_clips(walks[rooms == room], max(2, 3 * total // _CLIP // len(set(rooms))), _CLIP)
            for room in np.unique(rooms)
        ]
        moments = np.sort(np.concatenate(rows), order="time")
        breaks = (np.diff(moments["time"]) > 1.5 / use.agent.fps) | (
            np.linalg.norm(np.diff(moments["position"], axis=0), axis=1) > 2
        )
        moments["walk"] = np.append(0, breaks.cumsum())
        return Trial("survey", "tracked", "", Scenario(site, options, moments), tracked=True)
    standing = standing_places(site)
    stands = np.zeros(len(site.walkable.floor), bool)
    stands[standing] = True
    each = (np.sort(cells_of(site, room)) for room in site.rooms)
    rooms_cells = [cells[stands[cells]] for cells in each if stands[cells].any()]
    fewest = min(design.frames, _MOST_TRIALS * design.frames // max(len(rooms_cells), 1))
    eyes = [
        design.eyes(max(fewest, round(total * len(cells) / len(standing))), random, cells)
        for cells in rooms_cells or [standing]
    ]
    return Trial("survey", "single photos", "", design.film(design.photos(np.concatenate(eyes), random)))


def usual_mounts(design: TrialDesign) -> dict[str, list[Mount]]:
    """Each differs from the first in one way."""
    camera = design.options.camera
    size = camera.width, camera.height
    return {
        f"Forward, {EYE_HEIGHT} m high": [Mount()],
        "Low, 0.5 m": [Mount(z=0.5)],
        "High, 2.3 m": [Mount(z=2.3)],
        "Backward": [Mount(yaw=180)],
        "Sideways": [Mount(yaw=90)],
        "Tilted up 25°": [Mount(pitch=25)],
        "Wide lens, 90°": [Mount(camera=Camera.from_fov(*size, 90))],
        "Fisheye, 160°": [Mount(camera=CameraSettings(*size, "fisheye", 160).camera)],
        "Two cameras, front and rear": [Mount(), Mount("rear", yaw=180)],
        "Four cameras": ring(4),
    }


def mounts(design: TrialDesign, rigs: dict[str, list[Mount]]) -> Iterator[Trial]:
    """All from the same places along a vehicle's way, one moment at a time."""
    highest = max([EYE_HEIGHT, *(mount.z or 0 for rig in rigs.values() for mount in rig)])
    for agent in (Forklift(highest, vibration=0), Conveyor(height=highest), Conveyor(height=EYE_HEIGHT)):
        try:
            way = from_agent(design.site, agent, design.options.seed, 40 * design.frames, 1, MOST_FRAMES)
        except ScanposeError:
            continue
        yaws = np.degrees(np.arctan2(way["rotation"][:, 1, 2], way["rotation"][:, 0, 2]))
        lowered = way["position"] - (0, 0, agent.height - EYE_HEIGHT)
        moments = stills(list(map(Pose.from_angles, lowered[::40], yaws[::40])), design.random(7))
        for name, rig in rigs.items():
            if max(mount.z or 0 for mount in rig) > agent.height:
                design.notes.append(f"Mount '{name}': not tested, since the site is too low for it.")
            else:
                yield Trial(
                    "mounts",
                    name,
                    "",
                    Scenario(design.site, replace(design.options, rig=tuple(rig)), moments),
                )
        return
    design.notes.append("Mounts: not tested, since no vehicle fits into the site.")
