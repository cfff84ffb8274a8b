"""Test a method of your own on a split: python examples/own_poses.py PARTS poses.csv"""

import sys
from pathlib import Path

from own_method import Thumbnails

import scanpose

train, test = (scanpose.Dataset.open(Path(sys.argv[1], part)) for part in ("train", "test"))
method = Thumbnails()
method.fit(train)
poses = [method.locate(test.colour(row), test.camera_of(row)) for row in range(len(test))]  # None refuses
scanpose.write_poses(sys.argv[2], scanpose.PoseTable.from_poses(poses, test.poses.images))
print(scanpose.evaluate(test, sys.argv[2], train=train))
