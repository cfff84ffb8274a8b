"""The museum paper's retrieval experiments in one building."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from scanpose.assessment.answering import answer_trial
from scanpose.assessment.trials import Trial, clips
from scanpose.evaluation import Evaluation, evaluate
from scanpose.formats.models import read_model, write_model
from scanpose.formats.poses import PoseTable
from scanpose.methods.smoothing import Smoother
from scanpose.papers.positioning.retrieval import PRESETS, Retrieval
from scanpose.papers.positioning.stages import Inputs, chunks
from scanpose.papers.reruns.study import Study
from scanpose.simulation import Agent
from scanpose.simulation.options import MOST_FRAMES, SimulationOptions
from scanpose.simulation.scenario import Scenario
from scanpose.simulation.timeline import from_agent
from scanpose.training.devices import pick_device, to_arrays, to_tensors

_CLIP = 25


class Building:
    """Training, validation and test come from walks of their own. The test is clips, for smoothing."""

    def __init__(self, study: Study, kind: str, agent: Agent, sizes: tuple[int, int, int, int]) -> None:
        """`sizes` are the frames to search, their stride, and the frames to validate and to test on."""
        self.study, self.kind, self.site = study, kind, study.site(kind)
        searched, stride, validated, tested = sizes
        self.train = Scenario(self.site, SimulationOptions(agent, searched, stride, seed=1))
        self._validation = Scenario(self.site, SimulationOptions(agent, validated, seed=2))
        walk = from_agent(self.site, agent, 3, max(tested, searched * stride // 2), 1, MOST_FRAMES)
        whole = study.preset == "paper"
        self.test = Scenario(
            self.site,
            SimulationOptions(agent),
            walk[:tested] if whole else clips(walk, -(-tested // _CLIP), _CLIP),
        )
        self._order = np.random.default_rng(0).permutation(searched)

    def retrieve(self, weights: "Weights", searched: int) -> Evaluation:
        """Search a random subset of that many frames, which holds every smaller one."""
        name = f"{self.kind}-by-{weights.name}-in-{searched}"
        return evaluate(
            self.test.poses, self.study.poses(name, lambda: self._retrieve(weights.model(), searched))
        )

    def default(self, tracked: bool) -> Evaluation:
        trial = Trial("", "", "", self.test, tracked=tracked)
        name = f"{self.kind}-default-tracked" if tracked else f"{self.kind}-default"
        found = self.study.poses(name, lambda: answer_trial(trial, lambda _: self.study.method(self.site)))
        return evaluate(self.test.poses, found)

    def smoothed(self, evaluation: Evaluation, statistic: str, window: int) -> float:
        """The mean error in the floor plane."""
        truth, smoothers = (
            evaluation.truth,
            {walk: Smoother(statistic, window) for walk in set(evaluation.truth.columns["walk"])},
        )
        positions = [
            smoothers[walk](at)
            for walk, at in zip(truth.columns["walk"], evaluation.estimate.positions, strict=True)
        ]
        return float(np.linalg.norm((positions - truth.positions)[:, :2], axis=1).mean())

    def centre_accuracy(self, evaluation: Evaluation) -> tuple[float, float]:
        """Over the frames that centre an exhibit, and over all."""
        true, found = (
            np.array(
                [pose and self.site.describe(pose).exhibit for pose in map(table.pose, range(len(table)))],
                object,
            )
            for table in (evaluation.truth, evaluation.estimate)
        )
        right = (true == found) & evaluation.located
        centred = np.array([one is not None for one in true])
        return float(right[centred].mean()) if centred.any() else 0.0, float(right.mean())

    def learn(self, model: Retrieval, frames: int, name: str) -> None:
        train, validation, _ = self._inputs_for(model)
        model.learn(train, self._order[:frames], 0, self.study.file(f"{name}.checkpoint"), name, validation)
        self.study.file(f"{name}.checkpoint").unlink(missing_ok=True)

    def _inputs_for(self, model: Retrieval) -> tuple[Inputs, ...]:
        """Frozen layers are the same in every model, so their features serve all."""
        return (
            self._shared_inputs
            if model.preset.light
            else tuple(map(model.inputs, (self.train, self._validation, self.test)))
        )

    @cached_property
    def _shared_inputs(self) -> tuple[Inputs, ...]:
        return tuple(map(Weights(self.study).model().inputs, (self.train, self._validation, self.test)))

    def _retrieve(self, model: Retrieval, searched: int) -> PoseTable:
        train, _, test = self._inputs_for(model)
        model.index(train, rows := self._order[:searched])
        nearest = np.concatenate([model.nearest(test[some]) for some in chunks(np.arange(len(self.test)))])
        return PoseTable(
            train.poses.positions[rows[nearest]], train.poses.wxyz[rows[nearest]], self.test.poses.images
        )


class Weights:
    """ImageNet's, or those after learning from some frames of a building, starting from other weights."""

    def __init__(
        self, study: Study, building: Building | None = None, frames: int = 0, start: "Weights | None" = None
    ) -> None:
        self._study, self._building, self._frames, self._start = study, building, frames, start
        self.name: str = (
            f"{building.kind}{frames}" + (f"-from-{start.name}" if start else "") if building else "imagenet"
        )

    def model(self) -> Retrieval:
        study, path = self._study, self._study.file(f"{self.name}.safetensors")
        preset = {
            "smoke": replace(PRESETS["quick"], epochs=1, size=(75, 75)),
            "cpu": PRESETS["default"],
            "paper": PRESETS["paper"],
        }[study.preset]
        model = self._start.model() if self._start else Retrieval(preset).on(pick_device(study.device))
        if self._building and not path.is_file():
            self._building.learn(model, self._frames, self.name)
            write_model(path, to_arrays(model.stages.top.state_dict()))
        elif self._building:
            with read_model(path, "Delete it, and run again.") as (arrays, _):
                model.stages.top.load_state_dict(to_tensors(arrays))
        return model
