"""A dataset's true exhibits, in COCO's form."""

from typing import Any

from scanpose.formats.coco import categories, regions
from scanpose.formats.datasets import Dataset
from scanpose.geometry.visibility import visible_share
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered


def annotations_of(dataset: Dataset) -> dict[str, Any]:
    """Return a dataset's COCO file. Image ids count from 1, and images name their central `exhibit`."""
    dataset.require("masks")
    poses, blank = dataset.poses, [None] * len(dataset)

    def annotate(row: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        camera, pose = dataset.camera_of(row), poses.pose(row)
        size = {"width": camera.width, "height": camera.height}
        image = {"id": row + 1, "file_name": f"{dataset.name(row)}.jpg", **size}
        image["exhibit"] = poses.columns.get("exhibit", blank)[row]
        found = list(regions(dataset.mask(row))) if dataset.cuboids else []
        if not found or pose is None:
            return image, []
        depth = dataset.depth(row)
        return image, [
            {
                "image_id": row + 1,
                "category_id": index + 1,
                "bbox": region.box,
                "area": int(region.pixels.sum()),
                "iscrowd": 0,
                "segmentation": region.to_rle(camera.width, camera.height),
                "visible_share": round(visible_share(dataset.cuboids[index], pose, camera, depth), 3),
            }
            for index, region in found
        ]

    annotated = track(map_ordered(annotate, range(len(dataset))), "Reading masks", len(dataset))
    images, found = zip(*annotated, strict=True)
    return {
        "info": {"description": f"Labelled by scanpose from a 3D scan: {dataset.path.resolve().name}"},
        "licenses": [],
        "images": list(images),
        "annotations": [{"id": n, **one} for n, one in enumerate((one for some in found for one in some), 1)],
        "categories": categories(dataset.manifest.exhibits),
    }
