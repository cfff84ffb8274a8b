"""The plans of a survey: what has changed in red, over what was seen to be as scanned."""

from pathlib import Path

import numpy as np
from PIL import ImageDraw

from scanpose.detection.patches import PATCH_METRES
from scanpose.detection.survey import Survey, room_of
from scanpose.geometry import Array
from scanpose.geometry.arrays import first_of_each
from scanpose.sites import Site, plan

CHANGED, CONFIRMED, LOST = (214, 32, 48), plan.WALKABLE, plan.CUT_OFF


def draw_changes(site: Site, survey: Survey, folder: Path) -> None:
    """Write `floor-N.png` for each floor."""
    floors = np.array([room_of(site, point).floor for point in survey.confirmed], int)
    left = {change.exhibit.id for change in survey.exhibits}
    gone = site.labels.model_copy(update={"exhibits": [one for one in site.exhibits if one.id in left]})
    for storey in site.floors:
        ground = plan.floor_and_ground(site, storey.id)[1]
        drawn = plan.draw_from_above(site, storey, ground)
        picture = plan.with_walls(drawn, site, storey)
        pen = ImageDraw.Draw(picture, "RGBA")
        _mark(pen, drawn, survey.confirmed[floors == storey.id], (*CONFIRMED, 60))
        for spot in (spot for spot in survey.spots if spot.floor == storey.id):
            _mark(pen, drawn, spot.points, (*(LOST if spot.lost_frames else CHANGED), 200))
        plan.draw_labels(pen, drawn, site.with_labels(gone), storey, ground)
        legend = {
            "changed": CHANGED,
            "as scanned": CONFIRMED,
            "lost from here": LOST,
            "exhibit gone": plan.EXHIBIT,
        }
        plan.draw_footer(pen, drawn, storey, legend)
        picture.reduce(plan.SUPERSAMPLING).save(folder / f"floor-{storey.id}.png", compress_level=3)


def _mark(pen: ImageDraw.ImageDraw, drawn: plan.Plan, points: Array, colour: tuple[int, ...]) -> None:
    half = PATCH_METRES / 2 * drawn.pixels_per_metre
    for x, y in drawn.to_pixels(points[first_of_each(np.round(points[:, :2] * 100))]):
        pen.rectangle((x - half, y - half, x + half - 1, y + half - 1), colour)
