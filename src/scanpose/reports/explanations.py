"""A picture of why a photo got its answer: the photo, beside the renders that came nearest."""

import cv2
import numpy as np

from scanpose.formats.overlays import annotate
from scanpose.geometry import Array
from scanpose.localization import Candidate, Location
from scanpose.photos.shots import Shot
from scanpose.sites import Site

_HEIGHT, _MOST_RENDERS = 360, 3
_GREEN = 40, 255, 90


def explain(site: Site, shot: Shot, location: Location) -> Array:
    """(H, W, 3) uint8 RGB. Green dots on a render mark the patches that were found in the photo."""
    height, width = shot.pixels.shape[:2]
    size = int(np.clip(_HEIGHT * width / height, 8, 4 * _HEIGHT)), _HEIGHT
    panels = [annotate(cv2.resize(shot.pixels, size, interpolation=cv2.INTER_AREA), [], "Photo")]
    labelled = [("Verified", one) for one in location.candidates] + [
        ("Refused", one) for one in location.refused
    ]
    panels += [_render(site, shot, one, size, verdict) for verdict, one in labelled[:_MOST_RENDERS]]
    row = np.hstack(panels)
    row = cv2.copyMakeBorder(row, 0, 30, 0, max(900 - row.shape[1], 0), cv2.BORDER_CONSTANT, value=(255,) * 3)
    detail = f"within {location.error_m:.2f} m" if location.error_m else ""
    text = f"{location.status}  {location.reason or detail}"
    cv2.putText(row, text, (6, _HEIGHT + 21), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return row


def _render(site: Site, shot: Shot, candidate: Candidate, size: tuple[int, int], verdict: str) -> Array:
    pose, camera = candidate.pose @ shot.body_from_camera, candidate.camera.resized(*size)
    colour = site.renderer.render(pose, camera, mask=False).colour
    for x, y in (
        camera.project(pose.inverse().apply(candidate.agreeing)).clip(-9, 9999).round().astype(int).tolist()
    ):
        cv2.circle(colour, (x, y), 2, _GREEN, cv2.FILLED)
    x, y, _ = pose.position
    return annotate(colour, [], f"{verdict} at x {x:.1f}, y {y:.1f}: {candidate.agreement:.0%} agrees")
