"""Photo files with their cameras, grouped into what a camera or a rig saw at one time."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scanpose.formats.cameras import read_cameras
from scanpose.formats.datasets import MANIFEST, Dataset
from scanpose.formats.folders import PathLike
from scanpose.formats.names import video_of
from scanpose.formats.photos import Photo, Photos, read_photos
from scanpose.formats.photos.inputs import in_natural_order, is_video
from scanpose.formats.photos.streams import is_live, read_live
from scanpose.formats.rigs import read_rig
from scanpose.geometry import Camera
from scanpose.photos.shots import WORKING_SIDE, Shot
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log

_SIMULTANEOUS_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class FrameSet:
    """A photo, a video's frame, or the frames that a rig took together."""

    name: str
    time: float | None
    shots: list[Shot]
    """empty if nothing could be read"""
    recording: str
    """the video or folder that it is part of"""
    size: tuple[int, int] = (0, 0)
    """of its first photo, before that was reduced"""


class FrameSets:
    """Checks the inputs at once, and decodes them as they are iterated."""

    def __init__(
        self,
        inputs: PathLike | Sequence[PathLike],
        camera: PathLike | None,
        fov: float | None,
        rig: PathLike | None,
    ) -> None:
        if camera is not None and fov is not None:
            raise ScanposeError("`camera` and `fov` both set the focal length. Give one of them.")
        self._fov = fov
        self._cameras = None if camera is None else read_cameras(camera)
        self._rig = None if rig is None else read_rig(rig)
        sources = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        self.live = next((str(source) for source in sources if is_live(source)), None)
        if self.live and (len(sources) > 1 or rig):
            raise ScanposeError("A live camera is followed by itself. For a rig, use 'scanpose serve'.")
        whole = len(sources) == 1 and Path(sources[0], MANIFEST).is_file()
        self.dataset = Dataset.open(sources[0]) if whole else None
        files = {} if self.live else read_photos(inputs).files
        if self._cameras and not (self._rig and self._rig.cameras):
            for name, path in files.items():
                if not is_video(path):
                    self._cameras.calibration(name)
        self._any_read = False
        together: dict[str, list[Photos]] = {}
        for name, path in files.items():
            together.setdefault(self._set_name(name), []).append(Photos({name: path}, WORKING_SIDE))
        order = [path.as_posix() for path in in_natural_order(list(map(Path, together)))] if rig else together
        self._groups = [together[name] for name in order]

    def __len__(self) -> int:
        return sum(len(group[0]) for group in self._groups)

    def __iter__(self) -> Iterator[FrameSet]:
        for photo in read_live(self.live, WORKING_SIDE) if self.live else ():
            shot = self._shot(photo)
            yield FrameSet(photo.name, photo.time, [shot] if shot else [], "live", photo.size)
        for group in self._groups:
            [(name, path)] = group[0].files.items()
            folder = posixpath.dirname(self._set_name(name)) if self._rig else str(path.parent)
            for photos in _simultaneous(group):
                shots = [shot for shot in map(self._shot, photos) if shot]
                name = self._set_name(photos[0].name)
                yield FrameSet(name, photos[0].time, shots, video_of(name) or folder, photos[0].size)

    def _set_name(self, name: str) -> str:
        return self._rig.split(name)[1] if self._rig else name

    def _shot(self, photo: Photo) -> Shot | None:
        if photo.pixels is None:
            log.warning(photo.problem)
            return None
        mount = self._rig.mounts[self._rig.split(photo.name)[0]] if self._rig else None
        try:
            camera = self._given_camera(photo)
        except ScanposeError as error:
            # One photo of another shape should not cost the results of all those before it.
            if not self._any_read:
                raise
            log.warning(error)
            return None
        self._any_read = True
        return Shot.from_photo(photo, camera, fov=self._fov, mount=mount)

    def _given_camera(self, photo: Photo) -> Camera | None:
        if self._rig and (camera := self._rig.for_photo(photo.name, photo.size)):
            return camera
        return self._cameras.for_photo(photo.name, photo.size) if self._cameras else None


def _simultaneous(cameras: Sequence[Photos]) -> Iterator[list[Photo]]:
    """Each frame of the first camera, with those that the others took at the same time."""
    leader, *others = map(iter, cameras)
    upcoming = [next(other, None) for other in others]
    for photo in leader:
        frame_set, time = [photo], photo.time or 0
        for position, other in enumerate(others):
            while (frame := upcoming[position]) and (frame.time or 0) <= time + _SIMULTANEOUS_SECONDS:
                upcoming[position] = next(other, None)
                if frame.time is None or frame.time >= time - _SIMULTANEOUS_SECONDS:
                    frame_set.append(frame)
                    break
        yield frame_set
