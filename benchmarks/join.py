"""Recall on real photos for sites that are joined from pieces, and for maps that relearn a part.

    python benchmarks/join.py DATA SITES halves CASE...   two pieces that share a quarter
    python benchmarks/join.py DATA SITES tenth CASE...    a tenth is added to a built site

See cases.py for DATA. Each piece is moved, resampled and relit; see pieces.py. Compare with locate.py.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from cases import print_score, read_shots
from pieces import any_pose, cut, rescanned

import scanpose
from scanpose.formats.scans import read_scan
from scanpose.geometry.surfaces import face_areas
from scanpose.localization.maps import Map

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from exports import save_obj


def timed(title, job, *arguments):
    start = time.perf_counter()
    result = job(*arguments)
    print(f"{title}: {time.perf_counter() - start:.0f} s", flush=True)
    return result


def halves(case, folder):
    first, second = cut(read_scan(case / "scan").mesh)
    site = scanpose.init(save_obj(rescanned(first, 1), folder / "first/a.obj"), folder / "site")
    part = save_obj(rescanned(second, 2).moved(any_pose(2)), folder / "second/b.obj")
    site = timed("joining", scanpose.init, part, site)
    timed("build", scanpose.build, site)
    print_score(f"{case.name} joined", scanpose.Localizer(site), read_shots(case, site))


def tenth(case, folder):
    """The first scan lacks the middle of the part, which lies around the first photo's place."""
    mesh, centre = read_scan(case / "scan").mesh, scanpose.read_poses(case / "truth.csv").pose(0).position
    away, areas = (
        np.linalg.norm(mesh.triangles.mean(axis=1) - centre, axis=1),
        face_areas(mesh.vertices, mesh.faces),
    )
    hole, reach = np.quantile(away, (0.06, 0.1), weights=areas, method="inverted_cdf")
    if not (folder / "before").exists():
        before = scanpose.init(save_obj(mesh.select(away > hole), folder / "first/a.obj"), folder / "before")
        timed("full build", scanpose.build, before)
    shutil.rmtree(folder / "site", ignore_errors=True)
    part = save_obj(rescanned(mesh.select(away < reach), 2).moved(any_pose(2)), folder / "second/b.obj")
    site = timed("joining", scanpose.init, part, shutil.copytree(folder / "before", folder / "site"))
    timed("relearning", scanpose.build, site)
    print(f"{Map.read(site).relearnt:.0%} of what the views see was relearnt")
    localizer, shots = scanpose.Localizer(site), read_shots(case, site)
    is_inside = [np.linalg.norm(truth.position - centre) < reach for _, truth in shots]
    for title, wanted in (("in the part", True), ("elsewhere", False)):
        chosen = [shot for shot, inside in zip(shots, is_inside, strict=True) if inside == wanted]
        print_score(f"{case.name} {title}", localizer, chosen)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sites", type=Path)
    parser.add_argument("trial", choices=("halves", "tenth"))
    parser.add_argument("cases", nargs="+")
    arguments = parser.parse_args()
    for case in arguments.cases:
        trial = {"halves": halves, "tenth": tenth}[arguments.trial]
        trial(arguments.data / case, arguments.sites / f"{case}-{arguments.trial}")


if __name__ == "__main__":
    main()
