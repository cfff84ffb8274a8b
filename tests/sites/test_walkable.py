import numpy as np
import pytest
from buildings import UPSTAIRS, as_scanned, box, house, low_doorway, moved, quad, sheet, shell, turn, wall
from scipy.spatial import KDTree

from scanpose.formats.poses import read_poses
from scanpose.formats.scans import read_scan
from scanpose.geometry import Mesh
from scanpose.runtime.errors import ScanposeError
from scanpose.sites.up_and_units import Stated, find_frame
from scanpose.sites.walkable import find_walkable

HALL, KITCHEN, STORE = (1, 1.5, 0), (8, 3, 0), (8, 6, 0)
LANDING, BEDROOM, HALFWAY_UP = (4.5, 1, UPSTAIRS), (8, 2, UPSTAIRS), (3.1, 6.45, 1.55)


def part_at(walkable, point, degrees=0):
    """The connected part at a point, or None if that is not walkable."""
    distance, cell = KDTree(walkable.points * (1, 1, 0.4)).query(turn(point, degrees) * (1, 1, 0.4))
    return walkable.part[cell] if distance < 0.08 else None


def walkable_of(*parts):
    return find_walkable(Mesh.join(parts))[0]


@pytest.mark.parametrize(
    ("options", "degrees"),
    [({}, None), ({"roof": False}, None), ({}, 33), ({"stairs": "ramp", "garden": False}, 45)],
)
def test_a_house_has_two_floors_joined_by_its_stairs(options, degrees):
    mesh = house(**options) if degrees is None else as_scanned(house(**options), degrees)
    walkable, floors = find_walkable(mesh)
    degrees = degrees or 0

    assert [floor.id for floor in floors] == [0, 1]
    assert [floor.elevation for floor in floors] == pytest.approx([0, UPSTAIRS], abs=0.03)
    joined = {part_at(walkable, point, degrees) for point in (HALL, KITCHEN, HALFWAY_UP, LANDING, BEDROOM)}
    assert len(joined) == 1 and None not in joined
    assert part_at(walkable, STORE, degrees) not in {None, *joined}
    table, under_table, bed, stairwell = (3.2, 2.6, 0.75), (2.6, 2.6, 0), (9, 6, 3.45), (2.5, 6.45, UPSTAIRS)
    for point in (table, under_table, bed, stairwell):
        assert part_at(walkable, point, degrees) is None
    x, y, z = turn(walkable.points, -degrees).T
    assert z.max() < UPSTAIRS + 0.1
    assert x.min() > 0 and x.max() < 10 and y.min() > -0.8 and y.max() < 7


@pytest.mark.parametrize("roof", [True, False])
def test_an_upper_floor_counts_even_if_its_stairs_were_not_scanned(roof):
    walkable, floors = find_walkable(house(stairs=None, roof=roof))
    assert len(floors) == 2
    assert part_at(walkable, LANDING) not in (None, part_at(walkable, HALL))


def test_the_area_is_the_room_less_a_body_radius():
    _, floors = find_walkable(Mesh.join([sheet(0, 8, 0, 5, 0), sheet(0, 8, 0, 5, 2.75), *shell(0, 8, 0, 5)]))
    assert [floor.walkable_m2 for floor in floors] == [pytest.approx((7.9 - 0.44) * (4.9 - 0.44), rel=0.02)]


@pytest.mark.parametrize("degrees", [0, 10, 27, 45])
@pytest.mark.parametrize(("width", "is_open"), [(0.7, True), (0.3, False)])
def test_a_narrow_noisy_doorway_is_open_but_a_slit_is_not(width, is_open, degrees):
    rooms = [sheet(0, 6, 0, 3, 0), *shell(0, 6, 0, 3), *wall("y", 3, 0, 3, 0, door=(1, 1 + width))]
    walkable, _ = find_walkable(as_scanned(Mesh.join(rooms), degrees, noise=0.025))
    left, right = (part_at(walkable, (x, 1.5, 0), degrees) for x in (1.5, 4.5))
    assert None not in (left, right)
    assert (left == right) == is_open


@pytest.mark.parametrize("below", [[], [sheet(0, 6, 0, 2, -0.35)]], ids=["nothing", "a ceiling"])
def test_a_hole_in_the_floor_is_filled(below):
    floor = [sheet(0, 2.6, 0, 2, 0), sheet(3.2, 6, 0, 2, 0), sheet(2, 4, 0, 0.7, 0), sheet(2, 4, 1.3, 2, 0)]
    assert part_at(walkable_of(*floor, *below, *shell(0, 6, 0, 2)), (2.9, 1, 0)) == 0


@pytest.mark.parametrize(("lintel", "is_open"), [(1.85, True), (1.72, True), (1.55, True), (1.3, False)])
def test_a_low_doorway_is_open_but_a_hatch_is_not(lintel, is_open):
    walkable = find_walkable(as_scanned(low_doorway(lintel), 20))[0]
    assert (part_at(walkable, (1.5, 1.5, 0), 20) == part_at(walkable, (4.5, 1.5, 0), 20)) == is_open


def test_nobody_walks_under_a_low_shelf():
    walkable = walkable_of(sheet(0, 6, 0, 4, 0), *shell(0, 6, 0, 4), box(2, 3.5, 1, 2.5, 1.6, 1.65))
    assert part_at(walkable, (2.7, 1.7, 0)) is None


def flight(bottom, missing=()):
    return [
        sheet(1 + n / 4, 1.25 + n / 4, 0.05, 1.05, bottom + (n + 1) / 5)
        for n in range(15)
        if n not in missing
    ]


@pytest.mark.parametrize("missing", [(), (4,), (3, 9, 10)])
def test_three_floors_are_joined_even_by_stairs_with_treads_missing(missing):
    parts = [sheet(0, 7, 0, 5, 0), sheet(0, 7, 0, 5, 8.75), *shell(0, 7, 0, 5, height=8.75)]
    for level in (3, 6):
        parts += [sheet(0, 7, 1.05, 5, level), sheet(4.75, 7, 0, 1.05, level), sheet(0, 1, 0, 1.05, level)]
        parts += flight(level - 3, missing)
    walkable, floors = find_walkable(Mesh.join(parts))
    assert [floor.elevation for floor in floors] == pytest.approx([0, 3, 6])
    assert {part_at(walkable, (4, 3, level)) for level in (0, 3, 6)} == {0}


def test_a_mezzanine_is_a_floor_and_so_is_the_space_under_it():
    hall = [sheet(0, 9, 0, 8, 0), sheet(0, 9, 0, 8, 6), *shell(0, 9, 0, 8, height=6)]
    walkable, floors = find_walkable(Mesh.join([*hall, box(4.75, 9, 0, 8, 2.8, 3), *flight(0)]))
    assert len(floors) == 2
    assert part_at(walkable, (7, 5, 3)) == part_at(walkable, (7, 5, 0)) == part_at(walkable, (2, 5, 0)) == 0
    assert part_at(walkable, (2, 5, 3)) is None


def test_what_was_seen_through_the_windows_is_not_floor():
    street = [
        sheet(7, 12, 0, 3, -0.2),
        sheet(-30, -22, 4, 9, -6),
        box(20, 20.1, -5, 10, -3, 9),
        sheet(-900, 900, -900, 900, -9),
    ]
    walkable = walkable_of(
        as_scanned(Mesh.join([sheet(0, 6, 0, 4, 0), sheet(0, 6, 0, 4, 2.75), *shell(0, 6, 0, 4)]), 0), *street
    )
    assert (np.abs(walkable.points - (3, 2, 0)) < (3, 2, 0.1)).all()


def test_a_room_beyond_a_wide_gap_is_a_part_of_its_own():
    walkable = walkable_of(sheet(0, 4, 0, 4, 0), sheet(7, 10, 0, 4, 0), *shell(0, 10, 0, 4))
    assert [part_at(walkable, (x, 2, 0)) for x in (2, 5.5, 8.5)] == [0, None, 1]


def test_floating_debris_closes_no_corridor_but_lowers_the_clearance():
    walkable = walkable_of(sheet(0, 6, 0, 1.1, 0), *shell(0, 6, 0, 1.1), box(2.9, 3.1, 0.4, 0.7, 1.5, 1.7))
    assert set(walkable.part) == {0}
    assert walkable.clearance[walkable.within(2.95, 0.5, 3.05, 0.6)].max() == 0


def test_a_sofa_smoothed_into_a_mound_is_not_floor():
    sofa = [sheet(0, 1, 1, 3, 0.45), quad((1, 1, 0.45), (1.5, 1, 0), (1.5, 3, 0), (1, 3, 0.45))]
    walkable = walkable_of(sheet(0, 6, 0, 4, 0), *sofa, *shell(0, 6, 0, 4))
    assert walkable.points[:, 2].max() <= 0.2


@pytest.mark.parametrize("length", [1.6, 5])
def test_steps_lead_up_to_a_raised_room_however_small(length):
    steps = [box(4.4 + 0.3 * n, 5, 0.2, 1.2, 0, 0.18 * (n + 1)) for n in range(2)]
    raised = [box(5, 5 + length, 0, 2, 0, 0.54), *wall("y", 5, 0, 2, 0.54, door=(0.3, 1.1))]
    walkable = walkable_of(sheet(0, 5, 0, 2, 0), *steps, *raised, *shell(0, 5 + length, 0, 2))
    assert part_at(walkable, (5.8, 1, 0.54)) == part_at(walkable, (2, 1, 0)) == 0


def test_a_low_bed_with_a_sloping_cover_is_not_floor():
    bed = [sheet(0, 2, 0, 4, 0.45), quad((2, 0, 0.45), (2.15, 0, 0), (2.15, 4, 0), (2, 4, 0.45))]
    walkable = walkable_of(sheet(2.15, 6, 0, 4, 0), *bed, *shell(0, 6, 0, 4))
    assert walkable.points[:, 2].max() < 0.05


def test_a_sunken_room_behind_a_closed_door_counts():
    garage = [sheet(5, 9, 0, 4, -0.6), *shell(5, 9, 0, 4, -0.6)]
    walkable, floors = find_walkable(Mesh.join([sheet(0, 5, 0, 4, 0), *shell(0, 5, 0, 4), *garage]))
    assert len(floors) == 1
    assert part_at(walkable, (7, 2, -0.6)) is not None


def test_a_closed_crate_is_neither_a_room_nor_a_floor():
    hall = [sheet(0, 9, 0, 9, 0), sheet(0, 9, 0, 9, 7), *shell(0, 9, 0, 9, height=7)]
    walkable, floors = find_walkable(Mesh.join([*hall, box(3, 5.5, 3, 5.5, 0, 2.5)]))
    assert len(floors) == 1
    assert not len(walkable.within(3, 3, 5.5, 5.5))


def test_a_small_sealed_bathroom_counts():
    home = [sheet(0, 7, 0, 5, 0), sheet(0, 7, 0, 5, 2.75), *shell(0, 7, 0, 5), *shell(0, 1.3, 0, 1.7)]
    assert part_at(walkable_of(*home), (0.65, 0.85, 0)) is not None


def test_survey_coordinates_and_far_outliers_change_nothing():
    room = Mesh.join([sheet(0, 4, 0, 4, 0), *shell(0, 4, 0, 4)])
    stray = [moved(box(0, 1, 0, 1, 0, 1), (far, -far, 0)) for far in (1e6, 1e12, np.nan)]
    near, far = walkable_of(room), walkable_of(moved(room, (600_000, 5_000_000, 4_000_300)), *stray)
    np.testing.assert_allclose(far.points - (600_000, 5_000_000, 4_000_300), near.points, atol=1e-3)


@pytest.mark.parametrize(
    "others",
    [[], [sheet(0, 5, 0, 5, 3.75)], [box(1, 3, 1, 2.5, 1.7, 1.75)]],
    ids=["bare", "ceiling", "table"],
)
def test_walls_without_a_floor_get_one_at_their_foot(others):
    walkable, (floor,) = find_walkable(Mesh.join([*shell(0, 5, 0, 5, z=1), *others]))
    assert floor.assumed and floor.elevation == pytest.approx(1, abs=0.03)
    assert 13 < floor.walkable_m2 < 21
    assert walkable.extent[0].min() > 0 and walkable.extent[1].max() < 5


def test_nobody_walks_on_the_real_desk(real_data):
    _, (floor,) = find_walkable(read_scan(real_data / "desk/scan").mesh)
    assert floor.assumed and abs(floor.elevation) < 0.05


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        (sheet(0, 0.5, 0, 9, 0), "No floor"),
        (box(0, 0.2, 0, 0.2, 0, 0.2), "No floor"),
        (sheet(0, 8000, 0, 5000, 0), "too large.*`units`"),
    ],
)
def test_what_is_no_building_is_refused(mesh, message):
    with pytest.raises(ScanposeError, match=message):
        find_walkable(mesh)


@pytest.mark.parametrize(
    ("case", "scan", "share"), [("loft", "scan.obj", 1), ("expo", "scan.obj", 1), ("office", "scan.ply", 0.9)]
)
def test_real_photos_were_taken_over_the_walkable_area(real_data, case, scan, share):
    walkable, floors = find_walkable(read_scan(real_data / case / "scan" / scan).mesh)
    cameras = read_poses(real_data / case / "truth.csv").positions
    distances, cells = KDTree(walkable.points[:, :2]).query(cameras[:, :2])
    heights = cameras[:, 2] - walkable.points[cells, 2]
    assert len(floors) == 1
    assert np.mean((distances < 0.3) & (heights > 1) & (heights < 2)) >= share


def test_nobody_walks_on_the_warehouse_racks(real_data):
    scan = read_scan(real_data / "warehouse" / "warehouse.glb")
    walkable, floors = find_walkable(find_frame(scan, Stated("y", "m")).place(scan.mesh))
    assert len(floors) == 1 and floors[0].walkable_m2 > 100
    assert np.ptp(walkable.points[:, 2]) < 0.3
