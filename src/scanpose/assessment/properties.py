"""The trials of the six properties, designed for a site."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from scanpose.assessment.scenery import CLOSE, OPEN, Views, standing_places
from scanpose.assessment.trials import Trial, clips, filmer, stills
from scanpose.geometry import Array, Pose
from scanpose.navigation.routes import Router
from scanpose.runtime.errors import ScanposeError
from scanpose.simulation import Agent, Conditions, Conveyor, Forklift, Meander, Visitor, ring
from scanpose.simulation.options import MOST_FRAMES, SimulationOptions
from scanpose.simulation.scenario import Scenario
from scanpose.simulation.timeline import from_agent
from scanpose.sites import Site
from scanpose.sites.surface import EYE_HEIGHT

_CLIP, _CAMERAS, _EDGE = 20, 8, 2.0


class TrialDesign:
    """`frames` is the size of one trial."""

    def __init__(self, site: Site, options: SimulationOptions, frames: int, training_frames: int) -> None:
        self.site, self.options, self.frames, self._training_frames = site, options, frames, training_frames
        self.film = filmer(site, options)
        self.notes: list[str] = []
        area = sum(floor.walkable_m2 for floor in site.floors)
        self.spacing = max(0.5, round(1.3 * math.sqrt(2 * area * _CAMERAS / training_frames), 1))
        """of the training lines, which cross as the warehouse paper's two meanders do"""

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, 20, *stream])

    @cached_property
    def views(self) -> Views:
        return Views.survey(self.site, self.options.camera, min(600, 7 * self.frames), self.random(0))

    @cached_property
    def training(self) -> Scenario:
        agents = (
            Meander("horizontal", self.spacing, height=EYE_HEIGHT),
            Meander("vertical", self.spacing, height=EYE_HEIGHT),
        )
        first, second = (from_agent(self.site, agent, 0, None, 1, MOST_FRAMES) for agent in agents)
        second["time"] += first["time"][-1] + 1
        second["walk"] += first["walk"][-1] + 1
        both = np.concatenate([first, second])
        rows = np.unique(np.linspace(0, len(both) - 1, max(self._training_frames // _CAMERAS, 2)).astype(int))
        # The scan's holes must look in training as they will in the tests.
        holes = Conditions(backdrop=self.options.conditions.backdrop)
        options = SimulationOptions(
            agents[0], camera=self.options.camera, rig=tuple(ring(_CAMERAS)), conditions=holes
        )
        return Scenario(self.site, options, both[rows])

    def eyes(self, count: int, random: np.random.Generator, cells: Array | None = None) -> Array:
        walkable = self.site.walkable
        return walkable.eyes(
            walkable.points[random.choice(standing_places(self.site) if cells is None else cells, count)],
            EYE_HEIGHT,
        )

    def photos(self, eyes: Array, random: np.random.Generator) -> Array:
        """As a person takes them, in any direction."""
        poses = [
            Pose.from_angles(
                eye - (0, 0, random.uniform(0, 0.2)),
                random.uniform(0, 360),
                random.normal(-5, 9),
                random.normal(0, 2),
            )
            for eye in eyes
        ]
        return stills(poses, random)

    def generalization(self) -> Iterator[Trial]:
        """Ever farther from the training lines, and from their eight directions."""
        pool, random = self.eyes(30 * self.frames, self.random(1)), self.random(2)
        areas, turns = self.views.areas(pool), 45.0 * random.integers(8, size=len(pool))
        for name, chosen in (
            ("open area", areas == OPEN),
            ("rack area", areas == CLOSE),
            ("cross", areas != ""),
        ):
            control = None
            for share in (0, 0.25, 0.5):
                eyes = pool.copy()
                lines = (np.round(eyes[:, :2] / self.spacing - share) + share) * self.spacing
                if name == "cross" and share:
                    eyes[:, :2] = lines + random.uniform(-0.5, 0.5, (len(eyes), 1)) * share * self.spacing
                else:
                    rows, axes = np.arange(len(eyes)), np.arange(len(eyes)) % 2
                    eyes[rows, axes] = lines[rows, axes]
                rows = np.flatnonzero(chosen & self._is_free(eyes))[: self.frames]
                if len(rows):
                    poses = [Pose.from_angles(eyes[row], turns[row] + 45 * share) for row in rows]
                    strength = (
                        f"{share * self.spacing:.2f} m and {45 * share:.0f}° off" if share else "on the lines"
                    )
                    trial = Trial("generalization", name, strength, self.film(stills(poses, random)), control)
                    control = control or trial
                    yield trial

    def scaling(self) -> Iterator[Trial]:
        """Views by how far away their surfaces are."""
        distances = self.views.distances
        order = np.argsort(distances)[: np.count_nonzero(~np.isnan(distances))]
        fifths, control = np.array_split(order, 5), None
        for fifth, name in ((2, "middle"), (1, "small"), (0, "small"), (3, "large"), (4, "large")):
            strength = f"{distances[fifths[fifth][0]]:.1f} to {distances[fifths[fifth][-1]]:.1f} m away"
            trial = Trial("scaling", name, strength, self._film_views(fifths[fifth]), control)
            control = control or trial
            yield trial

    def transition(self) -> Iterator[Trial]:
        """Walks from close to open areas and back, against the same frames with a map of each area alone."""
        walkable, random, router = self.site.walkable, self.random(3), Router(self.site.walkable)
        standing = standing_places(self.site)
        cells = random.choice(standing[walkable.reachable[standing]], 200)
        areas = self.views.areas(walkable.points[cells] + (0, 0, EYE_HEIGHT))
        poses, distances = [], []
        for number, ends in enumerate(
            list(zip(cells[areas == CLOSE], cells[areas == OPEN], strict=False))[:12]
        ):
            path = walkable.eyes(router.route(*map(int, ends))[:: 1 - 2 * (number % 2)][::6], EYE_HEIGHT)
            passed = self.views.areas(path)
            borders = path[1:][passed[1:] != passed[:-1]]
            for here, ahead in itertools.pairwise(path) if len(borders) else ():
                poses.append(Pose.looking_at(here, (*ahead[:2], here[2])))
                distances.append(np.linalg.norm(borders - here, axis=1).min())
        for strength, chosen in (
            ("away from the border", np.greater),
            (f"within {_EDGE:g} m of the border", np.less_equal),
        ):
            if not len(rows := np.flatnonzero(chosen(distances, _EDGE))):
                self.notes.append(f"Scale transition: no walk between close and open areas runs {strength}.")
                continue
            frames = self.film(
                stills([poses[row] for row in np.sort(random.permutation(rows)[: self.frames])], random)
            )
            control = Trial(
                "transition",
                "a map of each area",
                strength,
                frames,
                maps=self.views.areas(frames.moments["position"]).tolist(),
            )
            yield control
            yield Trial("transition", "one map", strength, frames, control)

    def volatility(self) -> Iterator[Trial]:
        """The same photos, after ever more has changed."""
        random, labels = self.random(4), self.site.labels
        moments = self.photos(self.eyes(self.frames, random), random)
        kinds = ["added", "people", "local_light"] + ["moved", "removed"] * bool(labels.movables)
        kinds += ["rehung"] * any(exhibit.cuboid.thin_axis is not None for exhibit in labels.exhibits)
        if not labels.movables:
            self.notes.append("Volatility: nothing is marked as movable, so objects are only added.")
        yield (control := Trial("volatility", "changes", "as scanned", self.film(moments)))
        for strength in (1, 2, 4):
            yield Trial(
                "volatility",
                "changes",
                f"strength {strength}",
                self.film(moments, **dict.fromkeys(kinds, strength)),
                control,
            )

    def ambiguity(self) -> Iterator[Trial]:
        views = self.views
        blank_first = np.argsort(np.where(np.isnan(views.distances), np.inf, views.details))
        blank_first = blank_first[: np.count_nonzero(~np.isnan(views.distances))]
        detailed = blank_first[len(blank_first) // 5 :]
        repeated_first = detailed[np.argsort(-views.likenesses[detailed])]
        yield (
            control := Trial(
                "ambiguity",
                "distinct",
                "least repeated half",
                self._film_views(repeated_first[len(detailed) // 2 :]),
            )
        )
        for name, order in (("repeated", repeated_first), ("featureless", blank_first)):
            for percent in (15, 3):
                frames = self._film_views(order[: max(1, len(order) * percent // 100)])
                yield Trial("ambiguity", name, f"worst {percent}%", frames, control)

    def motion(self) -> Iterator[Trial]:
        """Clips that are tracked, with ever more blur and rolling shutter."""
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
            moments, control = clips(walk, -(-2 * self.frames // _CLIP), _CLIP), None
            for strength in (0, 1, 3):
                frames = self.film(moments, motion_blur=strength, rolling_shutter=strength)
                trial = Trial(
                    "motion",
                    name,
                    f"strength {strength}" if strength else "sharp",
                    frames,
                    control,
                    tracked=True,
                )
                control = control or trial
                yield trial

    def _film_views(self, rows: Array) -> Scenario:
        random = self.random(5, len(rows))
        return self.film(
            stills([self.views.poses[row] for row in random.permutation(rows)[: self.frames]], random)
        )

    def _is_free(self, eyes: Array) -> Array:
        walkable, free = self.site.walkable, np.zeros(len(eyes), bool)
        for floor in self.site.floors:
            cells = walkable.cells_at(eyes[:, :2], floor.id)
            level = np.abs(eyes[:, 2] - walkable.points[cells, 2] - EYE_HEIGHT) < 0.3
            free |= (cells >= 0) & level & (walkable.clearance[cells] > 0.3)
        return free


PROPERTIES: dict[str, tuple[str, Callable[[TrialDesign], Iterator[Trial]]]] = {
    "generalization": ("Generalization", TrialDesign.generalization),
    "scaling": ("Environmental scaling", TrialDesign.scaling),
    "transition": ("Scale transition", TrialDesign.transition),
    "volatility": ("Volatility", TrialDesign.volatility),
    "ambiguity": ("Ambiguity", TrialDesign.ambiguity),
    "motion": ("Motion artifacts", TrialDesign.motion),
}
