"""Photo files with their cameras, grouped into what a camera or a rig saw at one moment."""

import itertools
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scanpose.formats.cameras import read_cameras
from scanpose.formats.folders import PathLike
from scanpose.formats.names import video_of
from scanpose.formats.photos import Photo, Photos, read_photos
from scanpose.formats.photos.inputs import in_natural_order
from scanpose.formats.rigs import read_rig
from scanpose.geometry import Camera, Pose
from scanpose.localization import Shot
from scanpose.localization.query import WORKING_SIDE
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log


@dataclass(frozen=True, eq=False)
class Moment:
    name: str
    time: float | None
    shots: list[Shot]
    """empty if nothing could be read"""
    recording: str
    """the video or folder that it is part of"""


class Moments:
    """Checks the inputs at once, and decodes them as they are iterated."""

    def __init__(
        self,
        inputs: PathLike | Sequence[PathLike],
        camera: PathLike | None,
        fov: float | None,
        rig: PathLike | None,
    ) -> None:
        if camera is not None and fov is not None:
            raise ScanposeError("--camera and --fov both set the focal length. Give one of them.")
        self._fov = fov
        self._cameras = None if camera is None else read_cameras(camera)
        self._rig = None if rig is None else read_rig(rig)
        files = read_photos(inputs).files
        together: dict[str, list[Photos]] = {}
        for name, path in files.items():
            together.setdefault(self._moment_name(name), []).append(Photos({name: path}, WORKING_SIDE))
        order = [path.as_posix() for path in in_natural_order(list(map(Path, together)))] if rig else together
        self._groups = [together[name] for name in order]

    def __len__(self) -> int:
        return sum(max(map(len, group)) for group in self._groups)

    def __iter__(self) -> Iterator[Moment]:
        for group in self._groups:
            [(name, path)] = group[0].files.items()
            folder = posixpath.dirname(self._moment_name(name)) if self._rig else str(path.parent)
            for padded in itertools.zip_longest(*group):
                photos = [photo for photo in padded if photo]
                shots = [shot for shot in map(self._shot, photos) if shot]
                name = self._moment_name(photos[0].name)
                yield Moment(name, photos[0].time, shots, video_of(name) or folder)

    def _moment_name(self, name: str) -> str:
        return self._rig.split(name)[1] if self._rig else name

    def _shot(self, photo: Photo) -> Shot | None:
        if photo.pixels is None:
            log.warning(photo.problem)
            return None
        mount = self._rig.mounts[self._rig.split(photo.name)[0]] if self._rig else Pose.identity()
        if camera := self._given_camera(photo):
            return Shot(photo.pixels, camera, mount)
        from_exif = Camera.from_focal(*photo.size, photo.focal) if photo.focal else None
        return Shot(photo.pixels, from_exif, mount, exact_focal=False)

    def _given_camera(self, photo: Photo) -> Camera | None:
        if self._rig and (camera := self._rig.for_photo(photo.name, photo.size)):
            return camera
        if self._cameras:
            return self._cameras.for_photo(photo.name, photo.size)
        return None if self._fov is None else Camera.from_fov(*photo.size, self._fov)
