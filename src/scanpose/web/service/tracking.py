"""Tracking a camera or a rig over a WebSocket."""

import asyncio
import contextlib
import math
import time
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, WebSocket, WebSocketDisconnect
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, ValidationError

from scanpose.formats.cameras.settings import CameraSettings
from scanpose.geometry import Camera, Pose
from scanpose.methods import TrackingOptions
from scanpose.photos.shots import Shot
from scanpose.runtime.errors import ScanposeError
from scanpose.web.app import first_fault
from scanpose.web.service.photos import answer, decode
from scanpose.web.service.state import MOST_STREAMS, Service, ServiceDep

routes = APIRouter()
DESCRIPTION = """
**Tracking** is a WebSocket at `/api/track`. Send each frame as the bytes of a picture, or as JSON with
`images` in base64 by camera, and optionally `time` and `odometry` (`x`, `y`, `yaw` in degrees). JSON may
also set `visit`, and `cameras` by name, each with a `mount` (x, y, z, qw, qx, qy, qz) and the keys of a
simulated camera. Each answer is that of `/api/locate`, with `frame`, its number from 0, and `dropped`.
"""
_IDLE_SECONDS = 300
_MOST_CAMERAS = 8
_TRY_LATER = 1013  # a WebSocket's close code
_Metres = Annotated[float, Field(ge=-1e7, le=1e7)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Wheels(_Strict):
    x: _Metres
    y: _Metres
    yaw: _Metres


class _Camera(_Strict):
    model_config = ConfigDict(extra="allow")
    mount: tuple[_Metres, _Metres, _Metres, float, float, float, float] | None = None


class _Message(_Strict):
    cameras: Annotated[dict[str, _Camera], Field(max_length=_MOST_CAMERAS)] | None = None
    visit: Annotated[str, Field(max_length=100)] | None = None
    images: Annotated[dict[str, Base64Bytes], Field(max_length=_MOST_CAMERAS)] = {}
    time: Annotated[float, Field(ge=0, le=1e11)] | None = None
    odometry: _Wheels | None = None


class _Stream:
    """Holds one frame at most. A newer one takes the place of one that still waits."""

    def __init__(self, service: Service, socket: WebSocket) -> None:
        self._service, self._socket = service, socket
        self._cameras: dict[str, tuple[dict[str, Any], Pose | None]] = {}
        self._visit: str | None = None
        self._waiting: asyncio.Queue[tuple[int, float, _Message]] = asyncio.Queue(1)
        self._frames = self._dropped = 0
        self._track_state: object = None
        self._epoch = time.time() - time.monotonic()
        """The wall clock may be set back, and frames must stay in order."""

    async def listen(self) -> None:
        while True:
            received = await asyncio.wait_for(self._socket.receive(), _IDLE_SECONDS)
            if received["type"] != "websocket.receive":
                return
            try:
                if not self._service.admits(self._socket):
                    raise HTTPException(429, "Too many frames. Slow down.")
                self._take(received)
            except (HTTPException, ScanposeError, ValidationError) as error:
                await self._socket.send_json(_refusal(error))

    async def respond(self) -> None:
        while True:
            number, arrived, message = await self._waiting.get()
            try:
                result = await self._service.work(partial(self._track, message, arrived))
            except (HTTPException, ScanposeError, OSError) as error:
                result = _refusal(error)
            await self._socket.send_json(result | {"frame": number, "dropped": self._dropped})

    def _take(self, received: Any) -> None:
        if received.get("bytes") is not None:
            message = _Message.model_construct(images={next(iter(self._cameras), ""): received["bytes"]})
        else:
            message = _Message.model_validate_json(received["text"])
        if "visit" in message.model_fields_set:
            self._visit = message.visit
        if message.cameras is not None:
            self._cameras = {name: _read_camera(one) for name, one in message.cameras.items()}
            self._track_state = None
        if message.images:
            if self._waiting.full():
                self._waiting.get_nowait()
                self._dropped += 1
                self._service.refusals.labels("stale").inc()
            self._waiting.put_nowait((self._frames, self._epoch + time.monotonic(), message))
            self._frames += 1

    def _track(self, message: _Message, arrived: float) -> dict[str, Any]:
        snapshot = self._service.live.snapshot
        method, wheels = snapshot.method, message.odometry
        method.require(odometry=wheels)
        state = self._track_state = self._track_state or method.start_track(TrackingOptions())
        shots = [self._shot(name, content) for name, content in message.images.items()]
        odometry = Pose.from_z_rotation((wheels.x, wheels.y, 0), wheels.yaw) if wheels else None
        location = method.track(state, shots, arrived if message.time is None else message.time, odometry)
        return answer(self._service, snapshot, shots[0], location, self._visit, arrived).model_dump()

    def _shot(self, name: str, content: bytes) -> Shot:
        if self._cameras and name not in self._cameras:
            raise ScanposeError(f"There is no camera '{name}'. Name one of: {', '.join(self._cameras)}.")
        photo = decode(content)
        lens, mount = self._cameras.get(name, ({}, None))
        assert photo.pixels is not None
        camera: Camera | None = None
        if lens:
            # `fx` is in the photo's own pixels, while a field of view suits any size.
            in_pixels = lens.keys() & {"fx", "fy", "cx", "cy"}
            width, height = photo.size if in_pixels else photo.pixels.shape[1::-1]
            camera = CameraSettings.from_table({"width": width, "height": height} | lens).camera
        return Shot.from_photo(photo, camera, mount=mount, exact_focal="fx" in lens or len(self._cameras) > 1)


def _read_camera(given: _Camera) -> tuple[dict[str, Any], Pose | None]:
    lens = dict(given.model_extra or {})
    CameraSettings.from_table(lens)
    if lens and not lens.keys() & {"fov", "fx"}:
        raise ScanposeError("A lens needs its focal length. Add fov or fx.")
    if given.mount and abs(math.hypot(*given.mount[3:]) - 1) > 0.05:
        raise ScanposeError("A mount is x, y, z and a unit quaternion qw, qx, qy, qz. Check its last four.")
    return lens, Pose.from_wxyz(given.mount[:3], given.mount[3:]) if given.mount else None


def _refusal(error: Exception) -> dict[str, Any]:
    if isinstance(error, ValidationError):
        return {"code": 422, "detail": first_fault(error)}
    if isinstance(error, HTTPException):
        return {"code": error.status_code, "detail": error.detail}
    if isinstance(error, OSError):
        return {"code": 500, "detail": "The visit cannot be stored."}
    return {"code": 400, "detail": str(error)}


@routes.websocket("/api/track")
async def track(service: ServiceDep, socket: WebSocket) -> None:
    await socket.accept()
    if service.streams >= MOST_STREAMS:
        await socket.close(_TRY_LATER, "The server is busy.")
        return
    stream = _Stream(service, socket)
    service.streams += 1
    tasks = [asyncio.create_task(work) for work in (stream.listen(), stream.respond())]
    try:
        with contextlib.suppress(WebSocketDisconnect, TimeoutError):
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
    finally:
        service.streams -= 1
        for task in tasks:
            task.cancel()
