"""Time and score the localizer beside MeshLoc's recipe, one decoded photo at a time on all cores.

    python benchmarks/locate.py SITE CASE

SITE is built, and CASE is a folder with photos/, cameras.csv and truth.csv.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from meshloc_peer import MeshLoc

import scanpose
from scanpose.formats.cameras import read_cameras
from scanpose.formats.photos import read_photos


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("site", type=Path)
    parser.add_argument("case", type=Path)
    arguments = parser.parse_args()
    cameras, photos = (
        read_cameras(arguments.case / "cameras.csv"),
        list(read_photos(arguments.case / "photos")),
    )
    shots = [(photo.pixels, cameras.for_photo(photo.name, photo.size)) for photo in photos]
    localizer = scanpose.Localizer(arguments.site, device="cpu")
    methods = {
        "scanpose": lambda *shot: localizer.locate(*shot).pose,
        "MeshLoc": MeshLoc(localizer.site).locate,
    }
    for name, locate in methods.items():
        for shot in shots:
            locate(*shot)
        poses, seconds = [], []
        for shot in shots:
            start = time.perf_counter()
            poses.append(locate(*shot))
            seconds.append(time.perf_counter() - start)
        estimate = scanpose.PoseTable.from_poses(poses, [photo.name for photo in photos])
        result = scanpose.evaluate(arguments.case / "truth.csv", estimate)
        print(
            f"{arguments.case.name:8} {name:9} median {1e3 * np.median(seconds):4.0f} ms,"
            f" mean {1e3 * np.mean(seconds):4.0f} ms; {(~result.within()).sum()} of {len(photos)} missed,"
            f" {(result.position_errors > 1).sum()} answers over 1 m off"
        )


if __name__ == "__main__":
    main()
