"""The trials of the six properties, designed for a site."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from scanpose.assessment.trials import Trial, clips, stills
from scanpose.assessment.view_samples import CLOSE, OPEN, ViewSamples, random_eyes, standing_places
from scanpose.geometry import Array, Pose
from scanpose.navigation.routes import Router
from scanpose.runtime.errors import ScanposeError
from scanpose.simulation import Agent, Conditions, Conveyor, Forklift, Meander, Visitor, ring
from scanpose.simulation.options import MOST_FRAMES, SimulationOptions
from scanpose.simulation.scenario import Scenario
from scanpose.simulation.timeline import from_agent
from scanpose.sites import Site
from scanpose.sites.surface import EYE_HEIGHT

_CLIP_FRAMES = 20
_CAMERAS = 8  # of the training rig
_BORDER_METRES = 2.0


class TrialDesign:
    """Designs the training set and the trials for a site. Each trial has about `frames` frames."""

    def __init__(self, site: Site, options: SimulationOptions, frames: int, training_frames: int) -> None:
        self.site, self.options, self.frames, self._training_frames = site, options, frames, training_frames
        self.notes: list[str] = []
        area = sum(floor.walkable_m2 for floor in site.floors)
        self.spacing = max(0.5, round(1.3 * math.sqrt(2 * area * _CAMERAS / training_frames), 1))
        """metres between the training lines, which cross as the warehouse paper's two meanders do"""

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, 20, *stream])

    @cached_property
    def views(self) -> ViewSamples:
        return ViewSamples(self.site, self.options.camera, min(600, 7 * self.frames), self.random(0))

    @cached_property
    def training(self) -> Scenario:
        """The training set: two crossing meanders, seen by a ring of cameras."""
        agents = [Meander(way, self.spacing, height=EYE_HEIGHT) for way in ("horizontal", "vertical")]
        first, second = (from_agent(self.site, agent, 0, None, 1, MOST_FRAMES) for agent in agents)
        second["time"] += first["time"][-1] + 1
        second["walk"] += first["walk"][-1] + 1
        both = np.concatenate([first, second])
        rows = np.unique(np.linspace(0, len(both) - 1, max(self._training_frames // _CAMERAS, 2)).astype(int))
        # The scan's holes must look in training as they will in the tests.
        holes = Conditions(backdrop=self.options.conditions.backdrop)
        rig = tuple(ring(_CAMERAS))
        options = SimulationOptions(agents[0], camera=self.options.camera, rig=rig, conditions=holes)
        return Scenario(self.site, options, both[rows])

    def scenario(self, timeline: Array, **conditions: float) -> Scenario:
        """Plan the frames of a timeline, with the named test conditions changed."""
        options = replace(self.options, conditions=replace(self.options.conditions, **conditions))
        return Scenario(self.site, options, timeline)

    def photos(self, eyes: Array, random: np.random.Generator) -> Array:
        """Make a timeline of hand-held photos, in any direction, from (N, 3) positions."""
        poses = []
        for eye in eyes:
            position = eye - (0, 0, random.uniform(0, 0.2))
            angles = random.uniform(0, 360), random.normal(-5, 9), random.normal(0, 2)
            poses.append(Pose.from_angles(position, *angles))
        return stills(poses, random)

    def generalization(self) -> Iterator[Trial]:
        """Test ever farther from the training lines, and from their eight directions."""
        pool, random = random_eyes(self.site, 30 * self.frames, self.random(1)), self.random(2)
        areas, turns = self.views.areas(pool), 45.0 * random.integers(8, size=len(pool))

        def off_the_lines(name: str, chosen: Array) -> Iterator[Trial]:
            for share in (0, 0.25, 0.5):
                eyes, metres, degrees = pool.copy(), share * self.spacing, 45 * share
                lines = (np.round(eyes[:, :2] / self.spacing - share) + share) * self.spacing
                if name == "cross" and share:
                    eyes[:, :2] = lines + random.uniform(-0.5, 0.5, (len(eyes), 1)) * share * self.spacing
                else:
                    rows, axes = np.arange(len(eyes)), np.arange(len(eyes)) % 2
                    eyes[rows, axes] = lines[rows, axes]
                rows = np.flatnonzero(chosen & self._is_free(eyes))[: self.frames]
                if poses := [Pose.from_angles(eyes[row], turns[row] + degrees) for row in rows]:
                    strength = f"{metres:.2f} m and {degrees:.0f}° off" if share else "on the lines"
                    yield Trial("generalization", name, strength, self.scenario(stills(poses, random)))

        yield from _with_control(off_the_lines("open area", areas == OPEN))
        yield from _with_control(off_the_lines("rack area", areas == CLOSE))
        yield from _with_control(off_the_lines("cross", areas != ""))

    def scaling(self) -> Iterator[Trial]:
        """Test views by how far away their surfaces are."""
        distances, trials = self.views.distances, []
        fifths = np.array_split(np.argsort(distances)[: np.count_nonzero(~np.isnan(distances))], 5)
        for fifth, name in ((2, "middle"), (1, "small"), (0, "small"), (3, "large"), (4, "large")):
            strength = f"{distances[fifths[fifth][0]]:.1f} to {distances[fifths[fifth][-1]]:.1f} m away"
            trials.append(Trial("scaling", name, strength, self._scenario_of_views(fifths[fifth])))
        return _with_control(trials)

    def transition(self) -> Iterator[Trial]:
        """Test walks between close and open areas, against the same frames with a map of each area alone."""
        walkable, random = self.site.walkable, self.random(3)
        standing, router = standing_places(self.site), Router(walkable)
        cells = random.choice(standing[walkable.reachable[standing]], 200)
        areas = self.views.areas(walkable.points[cells] + (0, 0, EYE_HEIGHT))
        poses, distances = [], []
        for number, ends in enumerate(zip(cells[areas == CLOSE][:12], cells[areas == OPEN], strict=False)):
            route = router.route(*map(int, ends))
            path = walkable.eyes(route[::-6] if number % 2 else route[::6], EYE_HEIGHT)
            passed = self.views.areas(path)
            borders = path[1:][passed[1:] != passed[:-1]]
            for here, ahead in itertools.pairwise(path) if len(borders) else ():
                poses.append(Pose.looking_at(here, (*ahead[:2], here[2])))
                distances.append(np.linalg.norm(borders - here, axis=1).min())
        near = np.less_equal(distances, _BORDER_METRES)
        zones = {"away from the border": ~near, f"within {_BORDER_METRES:g} m of the border": near}
        for strength, chosen in zones.items():
            if not chosen.any():
                self.notes.append(f"Scale transition: no walk between close and open areas runs {strength}.")
                continue
            rows = np.sort(random.permutation(np.flatnonzero(chosen))[: self.frames])
            timeline = stills([poses[row] for row in rows], random)
            frames, maps = self.scenario(timeline), self.views.areas(timeline["position"]).tolist()
            control = Trial("transition", "a map of each area", strength, frames, maps=maps)
            yield from (control, Trial("transition", "one map", strength, frames, control))

    def volatility(self) -> Iterator[Trial]:
        """Test the same photos after ever more has changed."""
        random, labels = self.random(4), self.site.labels
        timeline = self.photos(random_eyes(self.site, self.frames, random), random)
        kinds = ["added", "people", "local_light"]
        if labels.movables:
            kinds += ["moved", "removed"]
        else:
            self.notes.append("Volatility: nothing is marked as movable, so objects are only added.")
        if any(exhibit.cuboid.thin_axis is not None for exhibit in labels.exhibits):
            kinds.append("rehung")
        trials = [Trial("volatility", "changes", "as scanned", self.scenario(timeline))]
        for strength in (1, 2, 4):
            frames = self.scenario(timeline, **dict.fromkeys(kinds, strength))
            trials.append(Trial("volatility", "changes", f"strength {strength}", frames))
        return _with_control(trials)

    def ambiguity(self) -> Iterator[Trial]:
        """Test the most repeated and the most featureless views, against distinct ones."""
        scanned = ~np.isnan(self.views.distances)
        blank_first = np.argsort(np.where(scanned, self.views.edge_densities, np.inf))[: scanned.sum()]
        detailed = blank_first[len(blank_first) // 5 :]
        repeated_first = detailed[np.argsort(-self.views.similarities[detailed])]
        distinct = self._scenario_of_views(repeated_first[len(detailed) // 2 :])
        trials = [Trial("ambiguity", "distinct", "least repeated half", distinct)]
        for name, order in (("repeated", repeated_first), ("featureless", blank_first)):
            for percent in (15, 3):
                frames = self._scenario_of_views(order[: max(1, len(order) * percent // 100)])
                trials.append(Trial("ambiguity", name, f"worst {percent}%", frames))
        return _with_control(trials)

    def motion(self) -> Iterator[Trial]:
        """Test tracked clips with ever more blur and rolling shutter."""
        agents: dict[str, Agent] = {
            "walking": Visitor(lifelike=True, dwell=1),
            "forklift": Forklift(),
            "restricted vehicle": Conveyor(),
        }
        for name, agent in agents.items():
            try:
                walk = from_agent(self.site, agent, self.options.seed, None, 1, MOST_FRAMES)
            except ScanposeError as error:
                self.notes.append(f"Motion artifacts, {name}: not tested. {error}")
                continue
            timeline, trials = clips(walk, math.ceil(2 * self.frames / _CLIP_FRAMES), _CLIP_FRAMES), []
            for title, strength in (("sharp", 0), ("strength 1", 1), ("strength 3", 3)):
                frames = self.scenario(timeline, motion_blur=strength, rolling_shutter=strength)
                trials.append(Trial("motion", name, title, frames, tracked=True))
            yield from _with_control(trials)

    def _scenario_of_views(self, rows: Array) -> Scenario:
        random = self.random(5, len(rows))
        poses = [self.views.poses[row] for row in random.permutation(rows)[: self.frames]]
        return self.scenario(stills(poses, random))

    def _is_free(self, eyes: Array) -> Array:
        walkable, free = self.site.walkable, np.zeros(len(eyes), bool)
        for floor in self.site.floors:
            cells = walkable.cells_at(eyes[:, :2], floor.id)
            level = np.abs(eyes[:, 2] - walkable.points[cells, 2] - EYE_HEIGHT) < 0.3
            free |= (cells >= 0) & level & (walkable.clearance[cells] > 0.3)
        return free


def _with_control(trials: Iterable[Trial]) -> Iterator[Trial]:
    """Make the first trial the control of the others."""
    control = None
    for trial in trials:
        yield replace(trial, control=control) if control else trial
        control = control or trial


PROPERTIES: dict[str, tuple[str, Callable[[TrialDesign], Iterator[Trial]]]] = {
    "generalization": ("Generalization", TrialDesign.generalization),
    "scaling": ("Environmental scaling", TrialDesign.scaling),
    "transition": ("Scale transition", TrialDesign.transition),
    "volatility": ("Volatility", TrialDesign.volatility),
    "ambiguity": ("Ambiguity", TrialDesign.ambiguity),
    "motion": ("Motion artifacts", TrialDesign.motion),
}
