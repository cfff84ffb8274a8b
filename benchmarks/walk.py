"""Track or locate a simulated visit, seen through a worse camera than the renderer's.

    python benchmarks/walk.py SITE               track 30 frames a second
    python benchmarks/walk.py SITE --singly      locate frames from all over the site, one by one

Frames are 640x480, with motion blur from the walk's own motion over 1/60 s, changing exposure and
colour, noise and JPEG compression. Making them is not timed.
"""

import argparse
import itertools
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import scanpose
from scanpose.simulation import Visitor

CAMERA = scanpose.Camera.from_fov()
FPS, EXPOSURE, BLUR_STEPS = 30, 1 / 60, 5


def film(renderer, pose, following, rng):
    turn = Rotation.from_matrix(following.rotation @ pose.rotation.T).as_rotvec()
    change = np.concatenate([turn, following.position - pose.position]) * FPS * EXPOSURE
    instants = [pose.perturbed(share * change) for share in np.linspace(-0.5, 0.5, BLUR_STEPS)]
    light = np.mean([renderer.render(instant, CAMERA).colour for instant in instants], axis=0, dtype="f4")
    light = cv2.GaussianBlur(light, (0, 0), 0.8) * np.exp(rng.normal(0, 0.06, 3) + rng.uniform(-0.4, 0.2))
    pixels = (light + 3 * rng.standard_normal(light.shape, "f4")).clip(0, 255).astype(np.uint8)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("site", type=Path)
    parser.add_argument("--singly", action="store_true")
    parser.add_argument("--frames", type=int, default=1800)
    parser.add_argument("--seed", type=int, default=7)
    arguments = parser.parse_args()
    localizer, rng = scanpose.Localizer(arguments.site, device="cpu"), np.random.default_rng(arguments.seed)
    site = localizer.site
    if arguments.singly:
        ground = rng.choice(site.walkable.points[site.walkable.clearance >= 0.4], arguments.frames)
        ground[:, 2] += 1.6
        angles = rng.uniform((0, -20, -5), (360, 15, 5), (arguments.frames, 3))
        poses = [scanpose.Pose.from_angles(at, *view) for at, view in zip(ground, angles, strict=True)]
        steps = [(pose, pose.perturbed(rng.normal(0, 0.01, 6))) for pose in poses]
    else:
        walk = next(Visitor(fps=FPS).walks(site, arguments.seed, endless=False))
        steps = list(itertools.islice(itertools.pairwise(walk), arguments.frames))
    frames = [film(site.renderer, *step, rng) for step in steps]

    localizer.locate(cv2.imdecode(frames[0], cv2.IMREAD_COLOR), CAMERA)
    tracker, locations, seconds = scanpose.Tracker(localizer), [], []
    for number, frame in enumerate(frames):
        pixels, start = cv2.imdecode(frame, cv2.IMREAD_COLOR), time.perf_counter()
        locations.append(
            localizer.locate(pixels, CAMERA)
            if arguments.singly
            else tracker.track(pixels, CAMERA, time=number / FPS)
        )
        seconds.append(time.perf_counter() - start)

    times = np.arange(len(frames)) / FPS
    truth = scanpose.PoseTable.from_poses([pose for pose, _ in steps], times=times)
    columns = {name: [getattr(location, name) for location in locations] for name in ("status", "error_m")}
    estimate = scanpose.PoseTable.from_poses([location.pose for location in locations], None, times, columns)
    print(scanpose.evaluate(truth, estimate))
    median, slow = 1e3 * np.percentile(seconds, [50, 95])
    print(f"{len(frames) / sum(seconds):.0f} frames/s; median {median:.0f} ms, 95% within {slow:.0f} ms")


if __name__ == "__main__":
    main()
