"""What the API answers."""

import math
from typing import Annotated, Any

from fastapi import Header
from pydantic import BaseModel, Field

from scanpose.detection import Detection, Sightings
from scanpose.guiding.live import SiteSnapshot
from scanpose.localization.locations import Status
from scanpose.photos.shots import Shot

VisitKey = Annotated[str | None, Header(max_length=100, description="A visit's key, to record this place.")]


class Refusal(BaseModel):
    detail: str


def refusals(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Refusal} for code in (400, 422, 429, *codes)}


class SitePose(BaseModel):
    """In the site frame: the camera's, or the vehicle's if its cameras have mounts."""

    x: float
    y: float
    z: float
    qw: float
    qx: float
    qy: float
    qz: float
    heading: float = Field(description="Degrees from +X towards +Y")


class AgvPosition(BaseModel):
    """As in VDA 5050, on the vehicles' own map if the site is tied to one."""

    x: float
    y: float
    theta: float
    mapId: str
    positionInitialized: bool
    localizationScore: float
    deviationRange: float | None = Field(description="Metres. Null if the method states no error")


class Seen(BaseModel):
    id: str
    name: str
    score: float
    box: list[float] = Field(description="Left, top, width and height, as shares of the upright photo")
    distance: float | None
    centre: bool


class Answer(BaseModel):
    status: Status
    pose: SitePose | None = None
    error_m: float | None = None
    floor: int | None = None
    room: str | None = None
    exhibits: list[Seen] = []
    agvPosition: AgvPosition | None = None
    recorded: bool = Field(default=False, description="Whether this place is now stored with the visit")
    edition: str = Field(description="Changes when the site's labels or map do")

    @classmethod
    def of(cls, snapshot: SiteSnapshot, shot: Shot, sightings: Sightings) -> "Answer":
        location = sightings.location
        assert location is not None
        exhibits = [
            _seen(one, shot, one is sightings.centre) for one in sightings.detections if one.score >= 0.1
        ]
        answer = cls(status=location.status, exhibits=exhibits, edition=snapshot.stamp)
        if (pose := location.pose) and location.place:
            forward = pose.rotation[:, 0 if shot.vehicle_from_camera else 2]
            heading, tie = math.degrees(math.atan2(forward[1], forward[0])), snapshot.anchors.vehicle_map
            numbers = dict(zip(SitePose.model_fields, [*pose.position, *pose.wxyz, heading], strict=True))
            answer.pose, answer.error_m = SitePose(**numbers), location.error_m
            answer.floor, answer.room = location.place.floor, location.place.room
            x, y, _ = tie.other_from_site.apply(pose.position) if tie else pose.position
            answer.agvPosition = AgvPosition(
                x=x,
                y=y,
                theta=math.remainder(math.radians(heading + (tie.yaw if tie else 0)), math.tau),
                mapId=(tie.map_id if tie else "site") + f"-{answer.floor}" * (len(snapshot.site.floors) > 1),
                positionInitialized=True,
                localizationScore=min(location.candidates[0].agreement, 1) if location.candidates else 0,
                deviationRange=None
                if location.error_m is None
                else location.error_m + (tie.error_m if tie else 0),
            )
        return answer


def _seen(found: Detection, shot: Shot, centre: bool) -> Seen:
    box = [
        round(value / side, 4)
        for value, side in zip(found.region.box, shot.pixels.shape[1::-1] * 2, strict=True)
    ]
    return Seen(
        id=found.exhibit.id,
        name=found.exhibit.title,
        score=round(found.score, 3),
        box=box,
        distance=found.distance,
        centre=centre,
    )
