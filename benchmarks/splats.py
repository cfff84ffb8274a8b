"""Compare the two ways to use a Gaussian splat, and locate frames that are drawn from the Gaussians.

    python benchmarks/splats.py LOD-META.JSON SITE [--picture FILE]

SITE is that splat after `init` and `build`. Frames are 640x480 along a simulated visit, and are disturbed
as in walk.py. The map has seen only the baked surface.
"""

import argparse
import itertools
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from cases import is_right
from walk import CAMERA, FPS, film

import scanpose
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.splats.drawing import draw_splats
from scanpose.formats.scans.splats.reading import read_sog_folder
from scanpose.runtime.threads import map_ordered
from scanpose.simulation import Visitor

STRETCH, SKIP = 25, 6
"""Stretches of five seconds, from all over the visit, are tracked at five frames a second."""


class Gaussians:
    """Draws the splat itself, at poses in the site frame."""

    def __init__(self, path, site):
        self.splats, self.frame = read_sog_folder(Assets(path, path.parent)), site.frame

    def render(self, pose, camera):
        return draw_splats(self.splats, self.frame.to_scan(pose), camera, 0.1 / self.frame.scale)


def drawn(title, renderer, poses):
    list(map_ordered(lambda pose: renderer.render(pose, CAMERA), poses))  # which decodes the textures
    start = time.perf_counter()
    frames = list(map_ordered(lambda pose: renderer.render(pose, CAMERA), poses))
    print(f"{title}: {len(poses) / (time.perf_counter() - start):.0f} frames a second", flush=True)
    return frames


def report(title, answers):
    located = [(one.pose, truth) for one, truth in answers if one.status == "ok"]
    errors = np.array([pose.distance_to(truth) for pose, truth in located])
    recall = sum(is_right(*pair) for pair in located) / len(answers)
    print(f"{title}: {recall:.1%} ok within 25 cm and 5°, median {100 * np.median(errors):.1f} cm,", end=" ")
    print(
        (errors > 1).sum(),
        "over 1 m off;",
        Counter(one.reason.partition(":")[0] for one, _ in answers if one.reason),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("splat", type=Path)
    parser.add_argument("site", type=Path)
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--picture", type=Path)
    arguments = parser.parse_args()
    localizer = scanpose.Localizer(arguments.site)
    site, gaussians = localizer.site, Gaussians(arguments.splat, localizer.site)
    walk = list(itertools.pairwise(next(Visitor(fps=FPS).walks(site, 7, endless=False))))
    steps = range(0, len(walk), len(walk) // arguments.frames)[: arguments.frames]
    poses = [walk[step][0] for step in steps[:: max(1, len(steps) // 40)]]
    direct, baked = drawn("Gaussians", gaussians, poses), drawn("Baked surface", site.renderer, poses)
    pairs = list(zip(direct, baked, strict=True))
    print(f"PSNR between them: median {np.median([cv2.PSNR(a.colour, b.colour) for a, b in pairs]):.1f} dB")
    if arguments.picture:
        columns = [np.vstack([a.colour, b.colour]) for a, b in pairs[:: len(pairs) // 5][:5]]
        cv2.imwrite(arguments.picture, np.hstack(columns)[..., ::-1])

    def filmed(step):
        return cv2.imdecode(film(gaussians, *walk[step], np.random.default_rng(step)), cv2.IMREAD_COLOR)

    def track(first):
        tracker, steps = scanpose.Tracker(localizer), range(first, first + STRETCH * SKIP, SKIP)
        return [(tracker.track(filmed(step), CAMERA, time=step / FPS), walk[step][0]) for step in steps]

    starts = np.linspace(0, len(walk) - STRETCH * SKIP, arguments.frames // STRETCH).astype(int)
    report("Tracked", list(itertools.chain(*map_ordered(track, starts))))
    report(
        "Singly",
        list(map_ordered(lambda step: (localizer.locate(filmed(step), CAMERA), walk[step][0]), steps)),
    )


if __name__ == "__main__":
    main()
