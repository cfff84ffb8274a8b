"""Print what `changes` finds with real photos, where nothing has changed and where the scan is altered.

    python benchmarks/changes.py DATA SITES CASE...

SITES holds the sites that locate.py built. The altered scan has a chest that the photos lack, where
the most photos look. Its map stays that of the true scan.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from cases import read_shots

import scanpose
from scanpose.geometry import Mesh
from scanpose.rendering import MeshRenderer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import twins
from buildings import box


def altered(site, truths):
    """The site with a chest on the floor that most photos show, and where it stands."""
    ground = site.walkable.points[site.walkable.clearance >= np.quantile(site.walkable.clearance, 0.8)][::40]
    cast, seen = MeshRenderer(site.mesh).cast, np.zeros(len(ground))
    for pose in truths:
        steps = ground + np.array([0, 0, 0.5]) - pose.position
        away = np.linalg.norm(steps, axis=1)
        is_ahead = (steps @ pose.rotation[:, 2] > 0.88 * away) & (away > 1.5) & (away < 6)
        seen += is_ahead & (cast(pose.position, steps) > 1)
    x, y, z = place = ground[seen.argmax()]
    sides = [((x - 0.4, y + side, z + 1), (0.8, 0, 0)) for side in (-0.4, 0.4)]
    sides += [((x + side, y - 0.4, z + 1), (0, 0.8, 0)) for side in (-0.4, 0.4)]
    chest = [twins.painted(seed, *side, (0, 0, -1)) for seed, side in enumerate(sides)]
    other = site.with_labels(site.labels)
    other.renderer = MeshRenderer(
        Mesh.join([site.mesh, *chest, box(x - 0.39, x + 0.39, y - 0.39, y + 0.39, z, z + 1)])
    )
    return other, place


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sites", type=Path)
    parser.add_argument("cases", nargs="+")
    arguments = parser.parse_args()
    for name in arguments.cases:
        case, site = arguments.data / name, scanpose.Site.open(arguments.sites / name)
        other, place = altered(site, [truth for _, truth in read_shots(case, site)])
        for title, one in (("as it is", site), ("altered", other)):
            survey = scanpose.changes(one, case / "photos", camera=case / "cameras.csv")
            hits = sum(np.linalg.norm(spot.points - place, axis=1).min() < 0.8 for spot in survey.spots)
            print(
                f"{name:7} {title:9} {len(survey.confirmed):5} patches confirmed; {hits} spots at the chest, "
                f"{len(survey.spots) - hits} elsewhere",
                flush=True,
            )


if __name__ == "__main__":
    main()
