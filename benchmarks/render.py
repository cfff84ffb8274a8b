"""Time the renderer beside moderngl on llvmpipe and pyrender: colour and depth, 640x480, same poses.

    python benchmarks/render.py SITE...

Each contender runs in every way that it can use the cores, and its best way counts. Loading and a
warm-up pass are not timed. Needs the `benchmark` extra and Debian's libegl1 and libgl1-mesa-dri.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path

from opengl_peers import ModernGL, Pyrender

import scanpose
from scanpose.runtime.threads import CORES, map_ordered

CAMERA = scanpose.Camera.from_fov()
PEERS = {"moderngl": ModernGL, "pyrender": Pyrender}


def use_threads(threads):
    # With no threads of its own, llvmpipe draws in the caller's.
    os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", LP_NUM_THREADS=str(threads if threads > 1 else 0))


def drawer(name, site, threads):
    if name == "scanpose":
        draw = partial(site.renderer.render, camera=CAMERA)
        return lambda poses: deque(map_ordered(draw, poses, threads), 0)
    use_threads(threads)
    peer = PEERS[name](site.mesh, CAMERA)
    return lambda poses: deque(map(peer.render, poses), 0)


def work(make, name, site, poses, settings, barrier, rounds):
    run = make(name, scanpose.Site.open(site), *settings)
    run(poses[::5])
    for _ in range(rounds):
        barrier.wait()
        run(poses)
        barrier.wait()


def frames_a_second(make, name, site, poses, processes, *settings, rounds=3):
    """`make(name, site, *settings)` gives a function of poses, which is timed in each process."""
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(processes + 1, timeout=300)
    workers = [
        context.Process(
            target=work, args=(make, name, site, poses[share::processes], settings, barrier, rounds)
        )
        for share in range(processes)
    ]
    for worker in workers:
        worker.start()
    seconds = []
    for _ in range(rounds):
        barrier.wait()
        start = time.perf_counter()
        barrier.wait()
        seconds.append(time.perf_counter() - start)
    for worker in workers:
        worker.join()
    return len(poses) / min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sites", nargs="+", type=Path)
    parser.add_argument("--frames", type=int, default=100)
    arguments = parser.parse_args()
    for site in arguments.sites:
        with tempfile.TemporaryDirectory() as folder:
            walk = scanpose.simulate(site, folder, frames=arguments.frames, stride=20).poses
        poses = [walk.pose(row) for row in range(len(walk))]
        ours = None
        for name in ("scanpose", *PEERS):
            ways = [(1, CORES), (CORES, 1), (CORES, CORES)]
            rate, (processes, threads) = max(
                (frames_a_second(drawer, name, site, poses, *way), way) for way in ways
            )
            ours = ours or rate
            print(
                f"{site.name:10} {name:9} {rate:7.1f} frames/s  ours is {ours / rate:5.1f}x"
                f"  ({processes} processes of {threads} threads)",
                flush=True,
            )


if __name__ == "__main__":
    main()
