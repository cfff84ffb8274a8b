"""The trials of a method in use: in every room, and on other mounts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from scanpose.assessment.properties import PROPERTIES, TrialDesign
from scanpose.assessment.trials import Trial, covering_clips, stills
from scanpose.assessment.view_samples import random_eyes, standing_places
from scanpose.formats.cameras.settings import CameraSettings
from scanpose.geometry import Camera, Pose
from scanpose.runtime.errors import ScanposeError
from scanpose.simulation import Conveyor, Forklift, Mount, ring
from scanpose.simulation.options import MOST_FRAMES, SimulationOptions
from scanpose.simulation.scenario import Scenario
from scanpose.simulation.timeline import from_agent
from scanpose.sites.cells import cells_of
from scanpose.sites.surface import EYE_HEIGHT

_SURVEY_TRIALS, _MOST_TRIALS = 8, 30  # the survey's size, in trials
_CLIP_FRAMES = 50


@dataclass(frozen=True)
class TrialOptions:
    """Which sections to test, the agent and cameras that will be `deployed`, and the `rigs` to compare."""

    sections: list[str]
    deployed: SimulationOptions | None
    rigs: dict[str, list[Mount]]


def simulated_trials(design: TrialDesign, options: TrialOptions) -> Iterator[Trial]:
    """Yield the trials of the chosen sections, in the report's order."""
    if "survey" in options.sections:
        yield _tracked_survey(design, options.deployed) if options.deployed else _photo_survey(design)
    for section, (_, trials_of) in PROPERTIES.items():
        if section in options.sections:
            yield from trials_of(design)
    if "mounts" in options.sections:
        yield from _mount_trials(design, options.rigs or _usual_rigs(design.options.camera))


def _photo_survey(design: TrialDesign) -> Trial:
    """Take single photos from all over every room."""
    site, random, standing = design.site, design.random(6), standing_places(design.site)
    rooms = [np.intersect1d(cells_of(site, room), standing) for room in site.rooms]
    rooms = [cells for cells in rooms if len(cells)] or [standing]
    fewest = min(design.frames, _MOST_TRIALS * design.frames // len(rooms))
    eyes = []
    for cells in rooms:
        count = round(_SURVEY_TRIALS * design.frames * len(cells) / len(standing))
        eyes.append(random_eyes(site, max(fewest, count), random, cells))
    return Trial("survey", "single photos", "", design.scenario(design.photos(np.concatenate(eyes), random)))


def _tracked_survey(design: TrialDesign, deployed: SimulationOptions) -> Trial:
    """Cut clips from the walks of the agent and rig that will be used."""
    site, agent, total = design.site, deployed.agent, _SURVEY_TRIALS * design.frames
    walks = from_agent(site, agent, deployed.seed, None, 1, MOST_FRAMES)
    if len(walks) < (least := max(deployed.frames or 0, 10 * total)):
        walks = from_agent(site, agent, deployed.seed, least, 1, MOST_FRAMES)
    wheels = 1.0 if deployed.odometry is None and getattr(agent, "wheeled", False) else deployed.odometry
    passed = [site.room_at(at[:2], site.floor_at(at)) for at in walks["position"]]
    rooms = np.array([room.id if room else None for room in passed], str)
    # Clips are drawn room by room, since a walk spends little of its time in some.
    count = max(2, 3 * total // _CLIP_FRAMES // len(set(rooms)))
    chosen = [covering_clips(walks[rooms == room], count, _CLIP_FRAMES) for room in np.unique(rooms)]
    timeline = np.sort(np.concatenate(chosen), order="time")
    pauses = np.diff(timeline["time"]) > 1.5 / agent.fps
    jumps = np.linalg.norm(np.diff(timeline["position"], axis=0), axis=1) > 2
    timeline["walk"] = np.append(0, (pauses | jumps).cumsum())
    frames = Scenario(site, replace(deployed, frames=None, odometry=wheels), timeline)
    return Trial("survey", "tracked", "", frames, tracked=True)


def _usual_rigs(camera: Camera) -> dict[str, list[Mount]]:
    """Each differs from the first in one way."""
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


def _mount_trials(design: TrialDesign, rigs: dict[str, list[Mount]]) -> Iterator[Trial]:
    """Test every rig at the same places along a vehicle's way, without tracking."""
    highest = max([EYE_HEIGHT, *(mount.z or 0 for rig in rigs.values() for mount in rig)])
    for agent in (Forklift(highest, vibration=0), Conveyor(height=highest), Conveyor(height=EYE_HEIGHT)):
        try:
            way = from_agent(design.site, agent, design.options.seed, 40 * design.frames, 1, MOST_FRAMES)
        except ScanposeError:
            continue
        yaws = np.degrees(np.arctan2(way["rotation"][:, 1, 2], way["rotation"][:, 0, 2]))
        lowered = way["position"] - (0, 0, agent.height - EYE_HEIGHT)
        timeline = stills(list(map(Pose.from_angles, lowered[::40], yaws[::40])), design.random(7))
        for name, rig in rigs.items():
            if max(mount.z or 0 for mount in rig) > agent.height:
                design.notes.append(f"Mount '{name}': not tested, since the site is too low for it.")
            else:
                frames = Scenario(design.site, replace(design.options, rig=tuple(rig)), timeline)
                yield Trial("mounts", name, "", frames)
        return
    design.notes.append("Mounts: not tested, since no vehicle fits into the site.")
