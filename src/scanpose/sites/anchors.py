"""How the site frame lies on the earth, and on a vehicle's own map."""

import math
from pathlib import Path

import numpy as np
import pymap3d
from pydantic import BaseModel, ValidationError

from scanpose.formats.folders import PathLike, staged
from scanpose.formats.tables import DEGREES, METRES, Table, read_table
from scanpose.geometry import Array, Pose
from scanpose.runtime.errors import ScanposeError

FILE = "anchors.json"
_LEAST_SPREAD, _MOST_STRETCH = 1.0, 0.1
_MOST_ERROR = {"earth": 3.0, "vehicle_map": 0.3}
_BODY_FROM_CAMERA = Pose.from_angles((0, 0, 0), 0)


class Tie(BaseModel):
    """The site frame within a level one."""

    origin: tuple[float, float, float]
    yaw: float
    error_m: float
    """of the control point that fits worst"""

    @property
    def other_from_site(self) -> Pose:
        return Pose.from_z_rotation(self.origin, self.yaw)


class EarthTie(Tie):
    """Within east, north and up at a point of WGS 84."""

    lat: float
    lon: float
    h: float

    def geopose(self, site_from_camera: Pose) -> dict[str, dict[str, float]]:
        """Of a camera whose axes are x forward, y left and z up."""
        pose = self.other_from_site @ site_from_camera @ _BODY_FROM_CAMERA.inverse()
        lat, lon, h = map(float, pymap3d.enu2geodetic(*pose.position, self.lat, self.lon, self.h))
        return {
            "position": {"lon": lon, "lat": lat, "h": h},
            "quaternion": dict(zip("wxyz", pose.wxyz.tolist(), strict=True)),
        }


class MapTie(Tie):
    map_id: str


class Anchors(BaseModel):
    version: int = 1
    earth: EarthTie | None = None
    vehicle_map: MapTie | None = None

    @classmethod
    def read(cls, site: Path) -> "Anchors":
        try:
            anchors = cls.model_validate_json((site / FILE).read_bytes()) if (site / FILE).exists() else cls()
        except ValidationError:
            raise ScanposeError(
                f"{site / FILE} is damaged. Delete it, and run 'scanpose anchor' again."
            ) from None
        if anchors.version > 1:
            raise ScanposeError(f"{site / FILE} has a newer format version. Upgrade scanpose.")
        return anchors

    def __str__(self) -> str:
        ties = {"the earth": self.earth, "the vehicles' map": self.vehicle_map}
        return "\n".join(
            f"Tied to {name}: turned {tie.yaw:.2f}°, within {tie.error_m:.2f} m"
            for name, tie in ties.items()
            if tie
        )


def tie_site(site: Path, points: PathLike, map_id: str) -> Anchors:
    """Fit a turn and a shift to a table of `x,y` with `lat,lon` or `map_x,map_y`, and store them."""
    table, anchors = read_table(Path(points), ("x", "y")), Anchors.read(site)
    if "lat" not in table and "map_x" not in table:
        raise ScanposeError(f"{points} has no columns lat,lon or map_x,map_y. Add one of the pairs.")
    if len(table) < 3:
        raise ScanposeError(f"{points} has {len(table)} control points. Give three or more, far apart.")
    own = np.column_stack([table.numbers("x", "y", units=METRES), _heights(table, "z")])
    if "lat" in table:
        lat, lon = table.numbers("lat", "lon", units=DEGREES).T
        table.refuse(
            (np.abs(lat) > 90) | (np.abs(lon) > 180), "lat or lon is out of range. Give degrees of WGS 84."
        )
        h = _heights(table, "h")
        local = np.column_stack(pymap3d.geodetic2enu(lat, lon, h, lat[0], lon[0], h[0]))
        anchors.earth = EarthTie(
            **_fit(table, own, local, "earth").model_dump(), lat=lat[0], lon=lon[0], h=h[0]
        )
    if "map_x" in table:
        other = np.column_stack([table.numbers("map_x", "map_y", units=METRES), own[:, 2]])
        anchors.vehicle_map = MapTie(**_fit(table, own, other, "vehicle_map").model_dump(), map_id=map_id)
    with staged(site / FILE) as draft:
        draft.write_text(anchors.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return anchors


def _heights(table: Table, name: str) -> Array:
    return table.numbers(name, units=METRES)[:, 0] if name in table else np.zeros(len(table))


def _fit(table: Table, own: Array, other: Array, kind: str) -> Tie:
    a, b = ((points - points.mean(axis=0)) @ np.array([1, 1j, 0]) for points in (own, other))
    if np.abs(a).max() < _LEAST_SPREAD:
        raise ScanposeError(
            f"{table.path}: the control points lie too close together. Choose opposite corners."
        )
    if abs((stretch := np.linalg.norm(b) / np.linalg.norm(a)) - 1) > _MOST_STRETCH:
        raise ScanposeError(
            f"{table.path}: the points lie {stretch:.3g} times as far apart as in the site. "
            "Check the units, and that the columns are not swapped."
        )
    yaw = math.degrees(np.angle(np.vdot(a, b)))
    origin = other.mean(axis=0) - Pose.from_z_rotation((0, 0, 0), yaw).apply(own.mean(axis=0))
    errors = np.abs(a * np.exp(1j * math.radians(yaw)) - b)
    if errors.max() > _MOST_ERROR[kind]:
        raise table.mistake(
            int(errors.argmax()),
            f"this point is {errors.max():.1f} m off. Check it, and that the axes are not swapped.",
        )
    return Tie(origin=origin.tolist(), yaw=yaw, error_m=round(float(errors.max()), 4))
