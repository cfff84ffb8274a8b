"""The methods under test: ours, a class that is fitted and then asked, or a program that answers in files."""

import copy
import importlib
import runpy
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from scanpose.assessment.trials import Trial
from scanpose.formats.datasets import Dataset
from scanpose.formats.poses import PoseTable
from scanpose.geometry import Array, Camera, Pose
from scanpose.localization import Localizer, Location, Shot, Tracker
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.threads import map_ordered
from scanpose.training.devices import one_core_a_thread

WHOLE = "site"
_Ask = Callable[[list[Shot], int], Location]


class Method(Protocol):
    """What `assess` needs of a method. A fresh copy is fitted for each area that a test needs."""

    def fit(self, dataset: Dataset) -> None: ...

    def locate(self, pixels: Array, camera: Camera) -> Pose | None:
        """`site_from_camera`, or None to refuse. A `reset()`, if it has one, starts each clip."""


class Contender(Protocol):
    def answer(self, trial: Trial) -> PoseTable | None:
        """None if its answers are still to come."""


def _ask_all(trial: Trial, asker: Callable[[int], _Ask], spread: Callable[..., Iterable[Any]]) -> PoseTable:
    """`asker` is given a clip's first row."""

    def follow(rows: list[int]) -> list[tuple[Location, float]]:
        ask, answers = asker(rows[0]), []
        for row in rows:
            shots, start = trial.shots(row), time.perf_counter()
            answers.append((ask(shots, row), 1e3 * (time.perf_counter() - start)))
        return answers

    locations, delays = zip(*(one for clip in spread(follow, trial.groups()) for one in clip), strict=True)
    columns: dict[str, Any] = {
        name: [getattr(one, name) for one in locations] for name in ("status", "error_m")
    }
    return PoseTable.from_poses(
        [one.pose for one in locations], trial.truth.images, None, {"latency_ms": delays} | columns
    )


class Ours:
    def __init__(self, localizer: Localizer, eyes_in: Callable[[str], list[Pose]] | None = None) -> None:
        """`eyes_in` gives views from all over an area, to whose landmarks the map is then cut."""
        self._localizers, self._eyes_in = {WHOLE: localizer}, eyes_in

    def answer(self, trial: Trial) -> PoseTable:
        for area in set(trial.maps) - set(self._localizers):
            assert self._eyes_in is not None
            self._localizers[area] = self._localizers[WHOLE].seen_from(self._eyes_in(area))
        truth, odometry = trial.truth, trial.odometry

        def asker(first: int) -> _Ask:
            localizer = self._localizers[trial.maps[first] if trial.maps else WHOLE]
            if not trial.tracked:
                return lambda shots, _: localizer.locate(shots)
            tracker, times = Tracker(localizer), np.asarray(truth.times)
            return lambda shots, row: tracker.track(
                shots, time=times[row], odometry=odometry.pose(time=times[row]) if odometry else None
            )

        with one_core_a_thread():
            return _ask_all(trial, asker, map_ordered)


class Fitted:
    """Its calls come one at a time, in the order of the frames."""

    def __init__(self, make: Callable[[], Method], training: Callable[[str], Dataset]) -> None:
        self._make, self._training, self._fitted = make, training, dict[str, Method]()

    def answer(self, trial: Trial) -> PoseTable:
        for area in sorted(set(trial.maps or [WHOLE]) - set(self._fitted)):
            self._fitted[area] = self._make()
            self._fitted[area].fit(self._training(area))

        def asker(first: int) -> _Ask:
            method = self._fitted[trial.maps[first] if trial.maps else WHOLE]
            getattr(method, "reset", lambda: None)()
            return lambda shots, _: _first_answer(method, shots)

        return _ask_all(trial, asker, map)


def _first_answer(method: Method, shots: list[Shot]) -> Location:
    for shot in shots:
        assert shot.camera is not None
        pose = method.locate(shot.pixels, shot.camera)
        if pose is not None and not isinstance(pose, Pose):
            raise ScanposeError(
                f"{type(method).__name__}.locate gave a {type(pose).__name__}. Give a scanpose.Pose or None."
            )
        if pose is not None and np.isfinite(pose.matrix).all():
            return Location("ok", pose @ (shot.vehicle_from_camera or Pose.identity()).inverse())
    return Location("lost")


def method_maker(given: object) -> tuple[str, Callable[[], Method]]:
    """From a class, an instance, 'module:Class' or 'file.py:Class'."""
    if isinstance(given, str):
        source, _, name = given.rpartition(":")
        if source.endswith(".py") and not Path(source).is_file():
            raise ScanposeError(f"{source} does not exist. Check the path.")
        # As when it is run, a script finds the modules beside it.
        sys.path.insert(0, str(Path(source).resolve().parent if source.endswith(".py") else Path.cwd()))
        try:
            given = (
                runpy.run_path(source) if source.endswith(".py") else vars(importlib.import_module(source))
            )[name]
        except (ImportError, KeyError, TypeError, ValueError) as error:
            raise ScanposeError(
                f"The method {source}:{name} cannot be loaded: {error!r}. Give file.py:Class."
            ) from error
    kind = given if isinstance(given, type) else type(given)
    if not all(callable(getattr(given, name, None)) for name in ("fit", "locate")):
        raise ScanposeError(f"{kind.__name__} is no method. Give it fit(dataset) and locate(pixels, camera).")
    make: Any = given if isinstance(given, type) else partial(copy.deepcopy, given)
    return kind.__name__, make
