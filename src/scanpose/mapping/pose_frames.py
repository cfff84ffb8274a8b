"""Telling which frame a source's poses are in, by comparing some of its photos with renders."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from scanpose.formats.cameras.posed import PosedPhoto, Source
from scanpose.formats.cameras.posed.photo import OPENGL_AXES
from scanpose.geometry import Pose, PosedImage
from scanpose.mapping.posed_photos import confirm
from scanpose.photos.shots import WORKING_SIDE
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log
from scanpose.runtime.threads import map_ordered
from scanpose.sites import Site
from scanpose.sites.scan_frame import AS_IT_IS

_Reading = Callable[[Pose], Pose]

_SAMPLE = 24
_LEAST_SHARE = 0.25
"""Photos of a bare ceiling or of what was not scanned cannot match, however right their poses are."""
_MISTAKES: dict[str, _Reading] = {
    "They match as world-to-camera transforms. Invert them.": Pose.inverse,
    "They match with OpenGL's camera axes. Turn each by 180° about its own x axis.": (
        lambda pose: pose @ OPENGL_AXES
    ),
    "They match with w last in the quaternion. Name those columns qx,qy,qz,qw.": (
        lambda pose: Pose.from_wxyz(pose.position, np.roll(pose.wxyz, 1))
    ),
}


def in_site_frame(site: Site, source: Source) -> list[PosedPhoto]:
    """The source's photos with poses in the site frame. Poses that fit the scan in no frame are refused."""
    rows = np.random.default_rng(0).permutation(len(source.photos))[:_SAMPLE]
    sample = list(map_ordered(lambda row: _loaded(source.photos[row]), rows))
    frames: dict[str, _Reading] = {"the site frame": lambda pose: pose}
    if site.frame != AS_IT_IS:
        frames["the scan file's frame"] = site.frame.to_site
    others = {
        part.frame: part.name for part in site.manifest.parts if part.frame not in (AS_IT_IS, site.frame)
    }
    frames |= {f"the frame of {name}": frame.to_site for frame, name in others.items()}
    readings = dict(frames)
    if source.kind == "e57":
        # Not every program writes the standard's axes, and its users can do nothing about that.
        readings |= {
            f"{name}, with cameras that look along +z": _then(lambda pose: pose @ OPENGL_AXES, frame)
            for name, frame in frames.items()
        }
    scores = {name: _score(site, sample, reading) for name, reading in readings.items()}
    best = max(scores, key=scores.__getitem__)
    matches, needed = scores[best][0], _LEAST_SHARE * len(sample)
    is_doubtful = matches < len(sample) / 2
    remedy = _diagnose(site, sample, list(frames.values()), 2 * matches) if is_doubtful else None
    if matches < needed or remedy:
        raise ScanposeError(
            f"{source.path}: only {matches} of {len(sample)} photos tried match {site.path} as posed. "
            + (remedy or _usual_remedy(source))
        )
    log.info(f"The poses are in {best}: {matches} of {len(sample)} photos tried match the scan")
    return [photo.moved(readings[best](photo.pose)) for photo in source.photos]


def _loaded(photo: PosedPhoto) -> tuple[Pose, PosedImage]:
    """The stated pose, and the picture posed relative to it, which differs where EXIF turns the photo."""
    return photo.pose, photo.moved(Pose.identity()).load(WORKING_SIDE)


def _then(first: _Reading, second: _Reading) -> _Reading:
    return lambda pose: second(first(pose))


def _score(site: Site, sample: Sequence[tuple[Pose, PosedImage]], reading: _Reading) -> tuple[int, float]:
    """How many match, and then how closely: the frames of a scan that was only levelled are much alike."""
    renderer = site.renderer
    pictures = [replace(picture, pose=reading(stated) @ picture.pose) for stated, picture in sample]
    exact = map_ordered(lambda picture: confirm(renderer, picture), pictures)
    misfits = [
        pose.distance_to(picture.pose) + np.radians(pose.angle_to(picture.pose))
        for pose, picture in zip(exact, pictures, strict=True)
        if pose
    ]
    return len(misfits), -float(sum(misfits))


def _diagnose(
    site: Site, sample: Sequence[tuple[Pose, PosedImage]], frames: Sequence[_Reading], least: int
) -> str | None:
    for remedy, mistake in _MISTAKES.items():
        for frame in frames:
            matches = _score(site, sample, _then(mistake, frame))[0]
            if matches > least and matches >= _LEAST_SHARE * len(sample):
                return remedy
    return None


def _usual_remedy(source: Source) -> str:
    if source.kind == "colmap":
        return "A model has a frame and a scale of its own. Move it onto the scan with colmap model_aligner."
    return "Give poses in the frame of the site or of its scan file, and check the focal length."
