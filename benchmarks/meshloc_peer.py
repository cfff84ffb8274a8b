"""MeshLoc's recipe (Panek et al. 2022) on renders: retrieve, match SIFT, lift by depth, and PoseLib."""

import cv2
import numpy as np
import poselib
import timm
import torch

from scanpose import Pose
from scanpose.mapping.eyes import find_eyes
from scanpose.mapping.viewpoints import choose_viewpoints
from scanpose.runtime.progress import track
from scanpose.training.backbones import DEFAULT_BACKBONE
from scanpose.training.devices import fast_dtype

VIEWS, RETRIEVED = 9_000, 10


class MeshLoc:
    """Its network runs in PyTorch, in bfloat16 where the CPU has that. It verifies nothing."""

    def __init__(self, site):
        self.renderer = site.renderer
        network = timm.create_model(DEFAULT_BACKBONE, pretrained=True, num_classes=0).eval()
        self.network = network.to(fast_dtype(torch.device("cpu")), memory_format=torch.channels_last)
        self.views = choose_viewpoints(site, find_eyes(site), VIEWS, seed=0)

        def describe(views):
            cameras = [(view.site_from_camera, view.camera.resized(320, 240)) for view in views]
            return self.embed([self.renderer.render(*camera).colour for camera in cameras])

        batches = [self.views[start : start + 25] for start in range(0, VIEWS, 25)]
        self.embeddings = torch.cat(list(track(map(describe, batches), "MeshLoc's map", len(batches))))
        self.features = {}

    @torch.inference_mode()
    def embed(self, pictures):
        small = np.stack([cv2.resize(one, (320, 240), interpolation=cv2.INTER_AREA) for one in pictures])
        standard = (torch.from_numpy(small) / 255 - torch.tensor([0.485, 0.456, 0.406])) / 0.226
        embedding = self.network(standard.permute(0, 3, 1, 2).to(self.network.conv1.weight.dtype))
        return torch.nn.functional.normalize(embedding.float())

    def view_features(self, number):
        """Computed on first use, so that an untimed first pass stands in for building all of them."""
        if number not in self.features:
            pose, camera = self.views[number].site_from_camera, self.views[number].camera.resized(640, 480)
            frame = self.renderer.render(pose, camera)
            pixels, descriptors = root_sift(frame.colour)
            depths = frame.depth[tuple(np.rint(pixels).astype(int).T[::-1])]
            self.features[number] = (
                pose.apply(camera.unproject(pixels, depths))[depths > 0],
                descriptors[depths > 0],
            )
        return self.features[number]

    def locate(self, photo, camera):
        nearest = (self.embeddings @ self.embed([photo])[0]).topk(RETRIEVED).indices.tolist()
        pixels, descriptors = root_sift(photo)
        seen, lifted = [np.empty((0, 2))], [np.empty((0, 3))]
        for points, stored in map(self.view_features, nearest):
            if len(stored) > 1 and len(descriptors):
                cosines, best = (descriptors @ stored.T).topk(2)
                distinct = (1 - cosines[:, 0] < 0.85**2 * (1 - cosines[:, 1])).numpy()
                seen.append(pixels[distinct])
                lifted.append(points[best[:, 0].numpy()[distinct]])
        if sum(map(len, seen)) < 4:
            return None
        lens = {"model": "PINHOLE", "width": camera.width, "height": camera.height}
        lens["params"] = [camera.fx, camera.fy, camera.cx, camera.cy]
        options = {"max_reproj_error": 6, "min_iterations": 100, "max_iterations": 10_000}
        found, _ = poselib.estimate_absolute_pose(np.vstack(seen), np.vstack(lifted), lens, options, {})
        return Pose(found.R, found.t).inverse()


def root_sift(pixels):
    sift = cv2.SIFT.create(2000, contrastThreshold=0.02)
    points, descriptors = sift.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
    if not points:
        return np.empty((0, 2)), torch.empty((0, 128))
    return cv2.KeyPoint.convert(points).astype(float), torch.from_numpy(
        np.sqrt(descriptors / descriptors.sum(1)[:, None])
    )
