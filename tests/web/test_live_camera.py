import asyncio
import math

from fastapi import FastAPI
from fastapi.responses import StreamingResponse

from scanpose.formats.trajectories import read_trajectory


def test_locate_follows_a_network_camera(serve, command, built_gallery, approach, tmp_path):
    async def frames():
        for photo in 6 * approach[1][:1]:
            for _ in range(10):
                yield b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + photo + b"\r\n"
                await asyncio.sleep(0.03)

    app = FastAPI()
    app.get("/film")(
        lambda: StreamingResponse(frames(), media_type="multipart/x-mixed-replace;boundary=frame")
    )
    address = serve(app)
    command("locate", built_gallery.path, f"{address}/film", "--fov", 65, "--out", "live.csv")
    table = read_trajectory(tmp_path / "live.csv")
    assert set(table.columns["status"]) == {"ok"}
    assert math.dist(table.positions[-1], approach[0][0].position) < 0.1
    secret = address.replace("//", "//me:secret@")
    message = command("locate", built_gallery.path, f"{secret}/none", "--out", "live.csv", fails=True).stderr
    assert "cannot be opened" in message and "secret" not in message
    assert len(read_trajectory(tmp_path / "live.csv")) == len(table)
