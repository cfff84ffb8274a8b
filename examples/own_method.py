"""Assess a positioning method of your own: python examples/own_method.py SITE OUT"""

import sys

import cv2
import numpy as np

import scanpose


class Thumbnails:
    """Answers with the pose of the training frame that looks most alike."""

    def fit(self, dataset):
        self.poses = dataset.poses
        self.looks = np.array([self.look(dataset.colour(row)) for row in range(len(dataset))])

    def locate(self, pixels, camera):
        return self.poses.pose(int(np.argmax(self.looks @ self.look(pixels))))

    @staticmethod
    def look(pixels):
        small = cv2.resize(pixels, (16, 12), interpolation=cv2.INTER_AREA).ravel() - pixels.mean()
        return small / (np.linalg.norm(small) + 1e-6)


if __name__ == "__main__":
    print(scanpose.assess(sys.argv[1], sys.argv[2], methods=[Thumbnails], only=["survey"], preset="quick"))
