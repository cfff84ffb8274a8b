"""What the API answers."""

import math
from typing import Annotated, Any

from fastapi import Header, Response
from pydantic import BaseModel, Field

from scanpose.detection import Detection, Sightings
from scanpose.guiding.live import SiteSnapshot
from scanpose.localization.locations import Status
from scanpose.photos.shots import Shot

VisitKey = Annotated[str | None, Header(max_length=100, description="A visit's key, to record this place.")]


class Refusal(BaseModel):
    detail: str


def refusals(*codes: int) -> dict[int | str, dict[str, Any]]:
    """Declare a route's error statuses for OpenAPI, with those that every route has."""
    return {code: {"model": Refusal} for code in (400, 422, 429, *codes)}


def file_route(media_type: str, *codes: int) -> dict[str, Any]:
    """Declare for OpenAPI that a route answers with a file, or with one of these errors."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}} | refusals(*codes)}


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
    reason: str | None = Field(default=None, description="Why it is not ok, and after a colon what to do")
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
        likely = [one for one in sightings.detections if one.score >= 0.1]
        exhibits = [_seen(one, shot, one is sightings.centre) for one in likely]
        answer = cls(
            status=location.status, reason=location.reason, exhibits=exhibits, edition=snapshot.stamp
        )
        if (pose := location.pose) and location.place:
            forward = pose.rotation[:, 0 if shot.vehicle_from_camera else 2]
            heading = math.degrees(math.atan2(forward[1], forward[0]))
            numbers = dict(zip(SitePose.model_fields, [*pose.position, *pose.wxyz, heading], strict=True))
            answer.pose, answer.error_m = SitePose(**numbers), location.error_m
            answer.floor, answer.room = location.place.floor, location.place.room
            position, error, map_id = pose.position, location.error_m, "site"
            if tie := snapshot.anchors.vehicle_map:
                position, map_id = tie.other_from_site.apply(position), tie.map_id
                heading += tie.yaw
                error = None if error is None else error + tie.error_m
            answer.agvPosition = AgvPosition(
                x=position[0],
                y=position[1],
                theta=math.remainder(math.radians(heading), math.tau),
                mapId=f"{map_id}-{answer.floor}" if len(snapshot.site.floors) > 1 else map_id,
                positionInitialized=True,
                localizationScore=min(location.candidates[0].agreement, 1) if location.candidates else 0,
                deviationRange=error,
            )
        return answer


def _seen(found: Detection, shot: Shot, centre: bool) -> Seen:
    sides = shot.pixels.shape[1::-1] * 2
    box = [round(value / side, 4) for value, side in zip(found.region.box, sides, strict=True)]
    exhibit, score = found.exhibit, round(found.score, 3)
    return Seen(
        id=exhibit.id, name=exhibit.title, score=score, box=box, distance=found.distance, centre=centre
    )
