"""Import and reopen a MatterPak-like zip of 5 million triangles and 150 textures of 2048².

    python benchmarks/large_import.py FOLDER [--triangles N] [--textures N]

The scan is a generated grid of rooms on two floors, written to FOLDER once. Needs a system with `resource`.
"""

import argparse
import io
import itertools
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import cv2
import numpy as np

SIDE, HEIGHT, STOREY, DOOR = 6.0, 3.0, 3.3, (2.4, 3.6, 2.1)
REOPEN = """
import sys, scanpose
site = scanpose.Site.open(sys.argv[1])
ground = site.walkable.points[site.walkable.clearance.argmax()]
site.renderer.render(scanpose.Pose.from_angles(ground + (0, 0, 1.6), 20), scanpose.Camera.from_fov())
"""


def panels(x, y, z, rows, columns):
    """A room's rectangles, each as a corner and two sides. Inner walls have a doorway."""
    yield from (((x, y, z + rise), (SIDE, 0, 0), (0, SIDE, 0)) for rise in (0, HEIGHT))
    for axis, far in itertools.product((0, 1), (0, 1)):
        along, corner = np.eye(3)[axis], np.array([x, y, z]) + np.eye(3)[1 - axis] * (0.06, SIDE - 0.06)[far]
        outer = round((y, x)[axis] / SIDE) + far in (0, (rows, columns)[axis])
        pieces = [(0, SIDE, 0)] if outer else [(0, DOOR[0], 0), DOOR, (DOOR[1], SIDE, 0)]
        for start, end, low in pieces:
            yield corner + start * along + (0, 0, low), (end - start) * along, (0, 0, HEIGHT - low)


def write_scan(path, triangles, textures):
    rng, columns = np.random.default_rng(0), round(np.sqrt(textures / 2))
    rows = -(-textures // (2 * columns))
    rooms = list(itertools.product(range(2), range(rows), range(columns)))[:textures]
    step = np.sqrt(2 * len(rooms) * (2 * SIDE**2 + 4 * SIDE * HEIGHT) / triangles) * 0.964
    obj, count = io.StringIO(), 0
    obj.write("mtllib scan.mtl\n")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, (floor, row, column) in enumerate(rooms):
            noise = [cv2.resize(rng.random((n, n, 3), "f4"), (2048, 2048)) for n in (12, 100, 700)]
            archive.writestr(
                f"{number:03}.jpg", cv2.imencode(".jpg", (85 * sum(noise)).astype("u1"))[1].tobytes()
            )
            obj.write(f"g chunk{number:03}_group{floor:03}_sub{number:03}\nusemtl {number}\n")
            for place, (corner, *sides) in enumerate(
                panels(column * SIDE, row * SIDE, floor * STOREY, rows, columns)
            ):
                shape = [round(np.linalg.norm(side) / step) + 1 for side in sides]
                grid = np.indices(shape).reshape(2, -1).T / np.subtract(shape, 1)
                points = corner + grid @ sides
                ids = np.arange(len(grid)).reshape(shape) + count + 1
                quads = np.stack([ids[:-1, :-1], ids[1:, :-1], ids[1:, 1:], ids[:-1, 1:]], axis=-1)
                for line, values in (
                    ("v %.6f %.6f %.6f\n", points + 0.004 * np.sin(9 * points[:, ::-1])),
                    ("vt %.6f %.6f\n", (grid + divmod(place, 4)) / 4),
                    (
                        "f %d/%d %d/%d %d/%d\n",
                        quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3).repeat(2, axis=1),
                    ),
                ):
                    obj.write(line * len(values) % tuple(values.ravel().tolist()))
                count += len(grid)
        archive.writestr("scan.obj", obj.getvalue())
        archive.writestr("scan.mtl", "".join(f"newmtl {n}\nmap_Kd {n:03}.jpg\n" for n in range(len(rooms))))
        archive.writestr("cloud.xyz", "0 0 0 0 0 0\n" * 1_000_000)


def timed(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--triangles", type=int, default=5_000_000)
    parser.add_argument("--textures", type=int, default=150)
    given = parser.parse_args()
    scan = given.folder / f"scan-{given.triangles}-{given.textures}.zip"
    if not scan.exists():
        given.folder.mkdir(parents=True, exist_ok=True)
        write_scan(scan, given.triangles, given.textures)
    with tempfile.TemporaryDirectory(dir=given.folder) as site:
        seconds = timed(Path(sys.executable).with_name("scanpose"), "init", scan, site)
        print(f"init: {seconds:.1f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB")
        print(
            f"A new process opens it and renders a frame: {timed(sys.executable, '-c', REOPEN, site):.2f} s"
        )


if __name__ == "__main__":
    main()
