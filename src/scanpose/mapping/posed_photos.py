"""Real photos with known poses: checking them against the scan, and cutting views from them to learn from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from scanpose.features.extractor import IMAGE_SIDE
from scanpose.formats.cameras.posed import PosedPhoto
from scanpose.geometry import Array, Camera, Pose, PosedImage
from scanpose.localization import thresholds
from scanpose.localization.alignment import align
from scanpose.localization.fitting import Estimate
from scanpose.localization.query import Query
from scanpose.photos.shots import WORKING_SIDE, Shot
from scanpose.rendering import Renderer
from scanpose.runtime.progress import log, track
from scanpose.runtime.threads import map_ordered

_MOST_SHIFT_M, _MOST_TURN = 0.3, 4.0
_CROPS_A_PHOTO = 12


class Crop(NamedTuple):
    """A view from where a photo was taken, turned and zoomed a little."""

    site_from_camera: Pose
    camera: Camera
    photo: PosedPhoto
    site_from_photo: Pose

    def paint_over(self, render: Array) -> tuple[Array, Array]:
        """The view's render with the photo in its place, and which pixels the photo covers."""
        picture = self.photo.load(WORKING_SIDE)
        ahead = self.site_from_photo.rotation.T @ self.site_from_camera.rotation[:, 2]
        views = Query.from_shot(Shot(picture.pixels, picture.camera))
        query = max(views, key=lambda view: view.body_from_camera.rotation[:, 2] @ ahead)
        # Shrinking comes first, because warping does not average.
        shrink = min(1, self.camera.fx / query.camera.fx)
        pixels, camera = query.scaled(round(max(query.colour.shape) * shrink))
        turn = self.site_from_camera.rotation.T @ (self.site_from_photo @ query.body_from_camera).rotation
        warp, size = self.camera.matrix @ turn @ np.linalg.inv(camera.matrix), render.shape[1::-1]
        warped = cv2.warpPerspective(pixels, warp, size, borderMode=cv2.BORDER_REPLICATE)
        whole = np.ones(pixels.shape[:2], np.uint8)
        covered = cv2.warpPerspective(whole, warp, size, flags=cv2.INTER_NEAREST)
        return cv2.copyTo(warped, covered, render.copy()), covered > 0


def confirm(renderer: Renderer, picture: PosedImage) -> Pose | None:
    """The exact pose, if the scan looks like the picture from very near the stated one."""
    queries = Query.from_shot(Shot(picture.pixels, picture.camera))
    result = align(renderer, queries, Estimate(picture.pose), thresholds.CALIBRATED, rough=False)
    pose = result.pose
    near = pose.distance_to(picture.pose) < _MOST_SHIFT_M and pose.angle_to(picture.pose) < _MOST_TURN
    return pose if near and result.is_verified else None


def choose_crops(renderer: Renderer, photos: Sequence[PosedPhoto], most: int, seed: int) -> list[Crop]:
    """Each photo is checked again, since the building may have changed and been scanned anew."""
    rng = np.random.default_rng([seed, 2])
    chosen = [photos[row] for row in rng.permutation(len(photos))[:most]]

    def check(photo: PosedPhoto) -> tuple[PosedPhoto, Pose, Camera] | None:
        picture = photo.load(WORKING_SIDE)
        pose = confirm(renderer, picture)
        return (photo, pose, picture.camera) if pose else None

    fitting = list(filter(None, track(map_ordered(check, chosen), "Checking photos", len(chosen))))
    if len(fitting) < len(chosen):
        log.warning(f"Leaving out {len(chosen) - len(fitting):,} added photos that do not match this scan")
    if fitting:
        log.info(f"Learning from {len(fitting):,} added photos too")
    return [_random_crop(*one, rng) for one in (fitting * _CROPS_A_PHOTO)[:most]]


def _random_crop(photo: PosedPhoto, pose: Pose, camera: Camera, rng: np.random.Generator) -> Crop:
    aim = pose.apply(camera.unproject(rng.uniform(0.3, 0.7, 2) * (camera.width, camera.height)))
    level = Pose.looking_at(pose.position, aim)
    rolled = level.perturbed(np.r_[level.rotation[:, 2] * math.radians(rng.normal(0, 5)), 0, 0, 0])
    view = Camera.from_fov(IMAGE_SIDE, IMAGE_SIDE * 3 // 4, rng.uniform(48, 76))
    return Crop(rolled, view, photo, pose)
