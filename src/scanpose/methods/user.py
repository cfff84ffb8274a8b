"""A user's own class, with `fit(dataset)` and `locate(pixels, camera)`, as a method."""

import copy
import importlib
import runpy
import shutil
import sys
import uuid
from pathlib import Path
from typing import Any

import numpy as np

from scanpose.formats.datasets import Dataset
from scanpose.formats.folders import PathLike, contents, workspace
from scanpose.formats.models import model_path, write_model
from scanpose.formats.subsets import write_subset
from scanpose.geometry import Pose
from scanpose.methods.interface import BuildOptions
from scanpose.methods.pose_method import PoseMethod
from scanpose.photos.shots import Shot
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log
from scanpose.simulation.recording import record
from scanpose.sites import Site

TRAINING_FRAMES = {"quick": 1_600, "default": 8_000, "thorough": 40_000}
_FRAMES, _SAVED = "frames", "saved"


class UserMethod(PoseMethod):
    """The site keeps what the class's `save(folder)` writes, or else the frames to fit it on again.

    Nothing is pickled, and no code is stored: whoever uses the site names the class again.
    """

    usual_window = 1
    _fitted: Any
    _sequence: object = None

    def __init__(self, given: object, site: Site | PathLike, device: str) -> None:
        self._given: Any = _import_class(given) if isinstance(given, str) else given
        kind = self._given if isinstance(self._given, type) else type(self._given)
        if not _has(self._given, "fit", "locate"):
            raise ScanposeError(
                f"{kind.__name__} is no method. Give it fit(dataset) and locate(pixels, camera)."
            )
        super().__init__(kind.__name__, site, device)
        self.argument = given if isinstance(given, str) else self.name

    @property
    def path(self) -> Path:
        """A file that names the folder of the latest build, so that a new build takes over in one step."""
        return model_path(self.folder, f"user-{self.name}")

    def build(self, options: BuildOptions) -> None:
        frames = self._training_frames(options, choose("preset", options.preset, TRAINING_FRAMES), backdrop=1)
        builds, latest = self.path.with_suffix(""), uuid.uuid4().hex[:8]
        builds.mkdir(parents=True, exist_ok=True)
        with workspace(builds) as scratch:
            draft = scratch / latest
            if isinstance(frames, Dataset):
                write_subset(frames, np.arange(len(frames)), draft / _FRAMES)
            else:
                record(frames, draft / _FRAMES)
            self.fit(BuildOptions(datasets=[Dataset.open(draft / _FRAMES)]))
            if _has(self._fitted, "save", "load"):
                (draft / _SAVED).mkdir()
                self._fitted.save(draft / _SAVED)
                shutil.rmtree(draft / _FRAMES)
            draft.rename(builds / latest)
            write_model(self.path, {}, scan_digest=self._scan_digest, build=latest)
            for earlier in set(contents(builds)) - {latest}:
                shutil.rmtree(builds / earlier, ignore_errors=True)

    def load(self) -> None:
        with self._read_model() as (_, header):
            stored = self.path.with_suffix("") / Path(header["build"]).name
            if not (stored / _FRAMES).is_dir() and not (
                (stored / _SAVED).is_dir() and _has(self._given, "load")
            ):
                raise ValueError("it holds nothing that this class can start from")
        if (stored / _FRAMES).is_dir():
            log.info("Fitting %s. With save(folder) and load(folder), it would start at once.", self.name)
            self.fit(BuildOptions(datasets=[Dataset.open(stored / _FRAMES)]))
        else:
            self._fitted = self._new_instance()
            self._fitted.load(stored / _SAVED)

    def fit(self, options: BuildOptions) -> None:
        self._fitted = self._new_instance()
        self._fitted.fit(options.datasets[0])

    def estimate(self, shot: Shot, sequence: object) -> Pose | None:
        # It is also reset when a server's streams take turns, so that it never mixes two of them.
        if sequence is not self._sequence and _has(self._fitted, "reset"):
            self._fitted.reset()
        self._sequence = sequence
        pose = self._fitted.locate(shot.pixels, shot.likely_camera)
        if pose is not None and not isinstance(pose, Pose):
            raise ScanposeError(
                f"{self.name}.locate gave a {type(pose).__name__}. Give a scanpose.Pose or None."
            )
        return pose if pose and np.isfinite(pose.matrix).all() else None

    def _new_instance(self) -> Any:
        return self._given() if isinstance(self._given, type) else copy.deepcopy(self._given)


def _has(given: object, *methods: str) -> bool:
    return all(callable(getattr(given, name, None)) for name in methods)


def _import_class(location: str) -> object:
    """From 'file.py:Class' or 'module:Class'."""
    source, _, name = location.rpartition(":")
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise ScanposeError(f"{source} does not exist. Check the path.")
    # As when it is run, a script finds the modules beside it.
    sys.path.insert(0, str(Path(source).resolve().parent if is_file else Path.cwd()))
    try:
        names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
        return names[name]
    except (ImportError, KeyError, TypeError, ValueError) as error:
        raise ScanposeError(
            f"The method {location} cannot be loaded: {error!r}. Give file.py:Class."
        ) from error
