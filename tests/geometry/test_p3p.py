import numpy as np
import poselib
from scipy.spatial.transform import Rotation

from scanpose.geometry.p3p import solve_p3p


def test_it_finds_the_true_pose_and_the_same_others_as_poselib():
    rng, count = np.random.default_rng(0), 2000
    seen = rng.uniform((-3, -2, 0.5), (3, 2, 9), (count, 3, 3))
    rotations, shifts = Rotation.random(count, rng).as_matrix(), rng.normal(0, 10, (count, 1, 3))
    rays, points = seen / np.linalg.norm(seen, axis=2, keepdims=True), (seen - shifts) @ rotations
    matrices, triples = solve_p3p(rays, points)

    def found(triple, matrix):
        return (np.abs(matrices[triples == triple] - matrix).max(axis=(1, 2)) < 1e-3).any()

    truth = np.concatenate([rotations, shifts.swapaxes(1, 2)], axis=2)
    assert np.mean([found(*pair) for pair in enumerate(truth)]) > 0.99
    others = [(n, pose.Rt) for n in range(count) for pose in poselib.p3p(rays[n], points[n])]
    assert np.mean([found(*pair) for pair in others]) > 0.99
    assert len(matrices) < 1.01 * len(others)


def test_degenerate_triples_give_no_pose():
    rays = np.array([[(0, 0, 1), (0.6, 0, 0.8), (0, 0.6, 0.8)]] * 2)
    points = np.array([[(1, 1, 1)] * 3, [(0, 0, 0), (1, 0, 0), (2, 0, 0)]], float)
    assert solve_p3p(rays, points)[0].shape == solve_p3p(rays[:0], points[:0])[0].shape == (0, 3, 4)
