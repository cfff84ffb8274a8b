import json
import shutil

import av
import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import scanpose
from scanpose import Camera, Detector, Pose, PoseTable, ScanposeError
from scanpose.detection.appearance import TemplateMatcher
from scanpose.formats.photos import read_photos
from scanpose.navigation.venue import facing_of, viewing_spots
from scanpose.simulation import Visitor
from scanpose.sites import Exhibit, Labels, Site
from scanpose.sites.label_files import write_labels
from scanpose.workflows.detect import without_doubtful

CAMERA = Camera.from_fov()
BUSY = {"motion_blur": 1, "exposure": 1, "local_light": 1, "noise": 1, "people": 1}


@pytest.fixture(scope="module")
def detector(built_gallery):
    return Detector(built_gallery)


@pytest.fixture(scope="module")
def walk(built_gallery, tmp_path_factory):
    agent = Visitor(lifelike=True, dwell=3, skip=0)
    return scanpose.simulate(
        built_gallery, tmp_path_factory.mktemp("walk"), agent=agent, frames=50, stride=7, conditions=BUSY
    )


def pictures(site):
    return [index for index, exhibit in enumerate(site.exhibits) if exhibit.cuboid.thin_axis is not None]


def before(site, index, metres):
    centre = site.exhibits[index].center
    return Pose.looking_at(
        Pose.from_z_rotation(centre, facing_of(site, index)).apply((metres, 0.3, 0)), centre
    )


def test_a_walk_is_scored_as_pycocotools_scores_it(command, built_gallery, walk, tmp_path):
    command(
        "detect", built_gallery.path, walk.path, "--fov", 60, "--out", "found.json", "--draw", "found.mp4"
    )
    scores = json.loads(command("evaluate", walk.path, "found.json", "--json").stdout)
    assert scores["counted"] > 30 and scores["map50"] > 0.95 and scores["mask_map50"] > 0.95
    assert scores["centre_accuracy"] > 0.95 and scores["centre_accuracy_all"] > 0.95
    truth = COCO(scanpose.export(walk, tmp_path / "coco", format="coco") / "annotations.json")
    for one in truth.anns.values():
        one["iscrowd"] = int(min(one["bbox"][2:]) < 20 or one["visible_share"] < 0.25)
    for kind, key in ("bbox", "map"), ("segm", "mask_map"):
        reference = COCOeval(truth, truth.loadRes(str(tmp_path / "found.json")), kind)
        reference.evaluate(), reference.accumulate(), reference.summarize()
        assert scores[key] == pytest.approx(reference.stats[0], abs=1e-6)
    for one in json.loads((tmp_path / "found.json").read_text()):
        if one["centre"] and (true := walk.poses.columns["exhibit_distance"][one["image_id"] - 1]):
            assert one["distance"] == pytest.approx(true, rel=0.05)
    with av.open(tmp_path / "found.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) == 50


def test_what_stands_before_an_exhibit_is_cut_from_its_mask(built_gallery, detector):
    frame = built_gallery.renderer.render(before(built_gallery, 0, 4), CAMERA)
    clear = detector.detect(frame.colour, CAMERA)
    left, top, width, height = clear.centre.region.box
    assert clear.centre.exhibit == built_gallery.exhibits[0] and not clear.missing
    photo = cv2.rectangle(
        frame.colour.copy(), (left + width * 2 // 5, top - 9), (left + width + 9, 480), (40, 170, 60), -1
    )
    partly = detector.detect(photo, CAMERA)
    assert partly.centre is None
    assert partly.detections[0].region.box == pytest.approx(
        [left, top, width * 2 / 5, height], abs=0.08 * width
    )
    wholly = detector.detect(
        cv2.rectangle(photo, (left - 5, top - 5), (left + width, 480), (40, 170, 60), -1), CAMERA
    )
    assert wholly.location.status == "ok" and 0 not in [one.index for one in wholly.detections]
    assert wholly.missing == [built_gallery.exhibits[0]]


def test_rehung_works_are_listed_and_not_seen_in_their_old_places(built_gallery, tmp_path):
    spots = [
        (index, stop) for index in pictures(built_gallery) for stop in viewing_spots(built_gallery, index)[:8]
    ]
    poses = [
        Pose.looking_at(np.add(stop.position, (0, 0, 1.6)), built_gallery.exhibits[n].center)
        for n, stop in spots
    ]
    now = scanpose.simulate(
        built_gallery, tmp_path / "set", poses=PoseTable.from_poses(poses), conditions={"rehung": 3}
    )
    found = scanpose.detect(built_gallery, now.path, fov=60)
    for one in found.results:
        assert one["score"] < 0.3 or (now.mask(one["image_id"] - 1) == one["category_id"]).any()
    located = scanpose.evaluate(now.poses, scanpose.locate(built_gallery, now.path, fov=60))
    # Only a photo that shows next to nothing but a moved picture may be taken for its old place.
    assert located.within().any()
    assert all((now.mask(row) > 0).mean() > 0.9 for row in np.flatnonzero(located.position_errors > 1))
    expected = {
        one["id"]: one["change"].replace("removed", "gone")
        for one in now.manifest.exhibits
        if "change" in one
    }
    assert {change.exhibit.id: change.verdict for change in found.changes} == expected


def test_a_new_label_works_at_once_and_a_close_up_needs_no_pose(built_gallery, tmp_path):
    site = shutil.copytree(built_gallery.path, tmp_path / "site")
    relabelled = built_gallery.exhibits[0].model_copy(
        update={"id": "new", "yaw": built_gallery.exhibits[0].yaw + 180}
    )
    write_labels(site / "labels.json", Labels(exhibits=[relabelled]))
    close_up = built_gallery.renderer.render(before(built_gallery, 0, 2), CAMERA).colour
    seen = Detector(site).detect(close_up, CAMERA, location=scanpose.Location("lost")).centre
    assert (seen.exhibit.id, seen.source) == ("new", "appearance") and seen.distance == pytest.approx(
        2, abs=0.3
    )


def test_real_gallery_video_is_recognised_from_catalogue_pictures(built_gallery, real_data, tmp_path):
    site = shutil.copytree(built_gallery.path, tmp_path / "site")
    shutil.copytree(real_data / "paintings/images", site / "catalogue")
    stored = {"center": (0, 0, -50), "size": (1, 0.1, 1)}
    works = [
        Exhibit(id=path.name, picture=f"catalogue/{path.name}", **stored)
        for path in (site / "catalogue").iterdir()
    ]
    write_labels(site / "labels.json", Labels(exhibits=works))
    matcher = TemplateMatcher(Site.open(site))
    for clip, expected in ("madonna", ["065.jpg"]), ("bust", []):
        for photo in list(read_photos(real_data / f"paintings/{clip}.mp4", 640))[::6]:
            assert [one.exhibit.id for one in matcher.match(photo.pixels, 500)] == expected


def test_large_photos_get_masks_of_their_own_size(built_gallery, tmp_path):
    frame = built_gallery.renderer.render(before(built_gallery, 0, 4), CAMERA.resized(2000, 1500))
    cv2.imwrite(tmp_path / "large.png", frame.colour[..., ::-1])
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    found = scanpose.detect(built_gallery, tmp_path, draw=tmp_path / "drawn").results[0]
    assert (found["image_id"], found["segmentation"]["size"]) == (2, [1500, 2000])
    assert found["bbox"] == pytest.approx(cv2.boundingRect((frame.mask == 1).view(np.uint8)), abs=6)
    assert [path.name for path in (tmp_path / "drawn").iterdir()] == ["large.png.jpg"]


def test_photos_are_labelled_by_projection(built_gallery, walk, tmp_path):
    labelled = scanpose.annotate(built_gallery, walk.path / "images/00000*.jpg", out=tmp_path / "set")
    assert len(labelled) >= 9 and labelled.is_real and not walk.is_real
    own, true = (
        np.array([one.mask(int(labelled.name(row)) if one is walk else row) for row in range(len(labelled))])
        for one in (labelled, walk)
    )
    assert ((own == true) & (true > 0)).sum() / ((own > 0) | (true > 0)).sum() > 0.9
    assert COCO(scanpose.export(labelled, tmp_path / "coco", format="coco") / "annotations.json").anns


def test_clear_messages(built_gallery, warehouse, walk, tmp_path):
    with pytest.raises(ScanposeError, match="no exhibits"):
        scanpose.detect(warehouse, walk.path)
    with pytest.raises(ScanposeError, match="`method=retinanet`"):
        scanpose.detect(built_gallery, walk.path, method="retinanet")
    (tmp_path / "mine.json").write_text('{"annotations": []}')
    with pytest.raises(ScanposeError, match="something else"):
        scanpose.detect(built_gallery, walk.path, out=tmp_path / "mine.json")
    with pytest.raises(ScanposeError, match="not COCO"):
        scanpose.evaluate(walk.path, tmp_path / "mine.json")
    hidden = built_gallery.with_labels(Labels(exhibits=[Exhibit(id="x", center=(0, 0, -9), size=(1, 1, 1))]))
    with pytest.raises(ScanposeError, match="can be seen"):
        scanpose.build(hidden, method="fasterrcnn", preset="smoke")


def test_only_weak_matches_at_an_absent_works_place_are_dropped():
    cases = [
        ("gone", "projection", 0.2),
        ("gone", "projection", 0.9),
        ("gone", "appearance", 0.4),
        ("here", "projection", 0.2),
    ]
    results = [dict(zip(("exhibit", "source", "score"), case, strict=True)) for case in cases]
    assert without_doubtful(results, {"gone"}) == results[1:]
