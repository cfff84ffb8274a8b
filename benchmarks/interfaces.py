"""Time each job as a command and as a Python call, and each route, on a copy of a built site with exhibits.

python benchmarks/interfaces.py SITE [--frames N]
    --cold    each command also with no compiled kernel cached
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from serve import served

import scanpose
from scanpose.navigation.venue import viewing_spots


def jobs(frames):
    """Each is a name, its arguments and its options. OUT is a new path each time."""
    return [
        ("info", ["site"], {}),
        ("health", ["site"], {}),
        ("simulate", ["site", "OUT"], {"frames": frames}),
        ("split", ["frames", "OUT"], {"strategy": "random"}),
        ("export", ["frames", "OUT"], {"format": "coco"}),
        ("locate", ["site", "few/images/000000.jpg"], {"out": "OUT", "fov": 60}),
        ("locate", ["site", "few"], {"out": "OUT", "fov": 60}),
        ("detect", ["site", "few"], {"out": "OUT", "fov": 60}),
        ("evaluate", ["frames", "frames/frames.csv"], {}),
        ("visits", ["site", "frames"], {"store": "OUT"}),
    ]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_job(name, arguments, options, cold):
    def run(in_python=False, **environment):
        with tempfile.TemporaryDirectory(dir=".") as scratch:
            given = [f"{scratch}/out" if one == "OUT" else one for one in arguments]
            named = {key: f"{scratch}/out" if value == "OUT" else value for key, value in options.items()}
            if in_python:
                return seconds(partial(getattr(scanpose, name), *given, **named))
            words = [
                sys.executable,
                "-m",
                "scanpose",
                name,
                *given,
                *(f"--{k}={v}" for k, v in named.items()),
            ]
            settings = os.environ | environment
            return seconds(partial(subprocess.run, words, env=settings, capture_output=True, check=True))

    times = {"Python": min(run(in_python=True) for _ in range(2)), "command": run()}
    if cold:
        times["cold"] = run(NUMBA_CACHE_DIR=tempfile.mkdtemp(dir="."))
    print(
        f"{name} {arguments[-1]:24}", *(f"{kind} {value:.2f} s " for kind, value in times.items()), flush=True
    )


def time_routes(site):
    x, y, z = viewing_spots(site, 0)[0].position
    spot = {"x": x, "y": y, "floor": site.floor_at((x, y, z + 1))}
    view = {"eye": [x, y, z + 1.6], "yaw": 0, "pitch": 0, "fov": 70, "width": 960, "height": 720}
    labels = site.labels.model_dump(mode="json")
    requests = {
        "POST /api/locate?fov=60": {"content": Path("few/images/000000.jpg").read_bytes()},
        "GET /api/site": {},
        f"GET /api/plans/{spot['floor']}": {},
        "POST /api/route": {"json": {"start": spot, "exhibit": site.exhibits[-1].id}},
        "POST /api/suggestion": {"json": {"place": spot}},
        "POST /api/visit": {"json": {"consent": True}},
        "GET /admin/api/summary?simulated=true": {},
        "GET /admin/api/export/paths.csv?simulated=true": {},
        f"GET /label/api/floors/{spot['floor']}": {},
        "POST /label/api/frame": {"json": view},
        "POST /label/api/fit": {"json": view | {"pixel": [480, 360]}},
        "POST /label/api/visit": {"json": labels},
    }
    scanpose.visits(site, "frames")
    start = time.perf_counter()
    with served(site) as client:
        print(f"serve starts in {time.perf_counter() - start:.1f} s")
        for line, options in requests.items():
            ask = partial(client.request, *line.split(), **options)
            times = [1e3 * seconds(lambda ask=ask: ask().raise_for_status()) for _ in range(4)]
            print(f"{line:48} first {times[0]:.0f} ms, then {np.median(times[1:]):.0f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("site", type=Path)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--cold", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        site = scanpose.Site.open(shutil.copytree(arguments.site, Path(folder, "site")))
        with contextlib.chdir(folder):
            scanpose.simulate(site, "frames", frames=arguments.frames, seed=3)
            scanpose.simulate(site, "few", frames=arguments.frames // 20, stride=20, conditions={"noise": 1})
            for job in jobs(arguments.frames):
                time_job(*job, arguments.cold)
            time_routes(site)


if __name__ == "__main__":
    main()
