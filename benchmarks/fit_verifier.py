"""Fit the verifier's weights to the poses that the search tries, and score each case with it left out.

    python benchmarks/fit_verifier.py DATA SITES

See cases.py for DATA. Copy the last line into localization/verifier.py.
"""

import argparse
from pathlib import Path

import numpy as np
from cases import is_right, open_localizers, print_score, read_shots, strangers
from scipy.optimize import minimize

from scanpose.localization import verifier
from scanpose.localization.search import distinct
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered


def tried_poses(localizer, shot, truth):
    """The cues of each aligned pose, then 1 if it is right or 0 if it is clearly wrong."""
    search, rows = localizer.search([shot], None), []
    search.run()
    for one in distinct(search.found + search.refused):
        wrong = not truth or one.pose.distance_to(truth) > 0.5 or one.pose.angle_to(truth) > 10
        usable = one.cues and one.error_m < 1.5 and search.space.holds(one.pose.position)
        if usable and (wrong or is_right(one.pose, truth)):
            rows.append([*one.cues, not wrong])
    return rows


def fit(rows):
    """The weights and bias of a logistic regression, with a light penalty on the standardised weights."""
    cues, signs = rows[:, :-1], 2 * rows[:, -1] - 1

    def loss(weights):
        log_odds = (cues - cues.mean(axis=0)) @ weights[:-1] + weights[-1]
        return np.logaddexp(0, -signs * log_odds).sum() + np.sum((weights[:-1] * cues.std(axis=0)) ** 2) / 2

    *weights, bias = minimize(loss, np.zeros(rows.shape[1])).x
    return verifier.Cues(*np.round(weights, 2).tolist()), round(bias - cues.mean(axis=0) @ weights, 2).item()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sites", type=Path)
    arguments = parser.parse_args()
    data, rows = arguments.data, {}
    localizers = open_localizers(data, arguments.sites)
    for case, localizer in localizers.items():
        folders = [data / case, *sorted((data / case).glob("hard/*/"))]
        shots = [pair for folder in folders for pair in read_shots(folder, localizer.site)]
        shots += strangers(data, localizers, case, 12)
        tried = map_ordered(lambda pair, localizer=localizer: tried_poses(localizer, *pair), shots)
        rows[case] = np.array([row for some in track(tried, case, len(shots)) for row in some])
    for case, localizer in localizers.items():
        verifier.WEIGHTS, verifier.BIAS = fit(np.vstack([rows[other] for other in rows if other != case]))
        print_score(f"{case}, left out", localizer, read_shots(data / case, localizer.site))
    print("WEIGHTS, BIAS = {}, {}".format(*fit(np.vstack(list(rows.values())))))


if __name__ == "__main__":
    main()
