"""The editor in a real browser, used by mouse and keyboard."""

import shutil

import numpy as np
import pytest
import twins
from buildings import box, sheet, shell
from exports import save_obj, write
from fastapi import FastAPI
from playwright.sync_api import expect

from scanpose.geometry import Camera, Mesh, Pose
from scanpose.sites import Site
from scanpose.web.app import create_app
from scanpose.web.editor import add_editor

LEFT_PICTURE, RIGHT_PICTURE = (2, 4.9, 1.5), (4, 4.9, 1.5)
expect.set_options(timeout=60_000)


class Tab:
    def __init__(self, page, site):
        self.page, self.site = page, site
        self.press, self.mouse = page.keyboard.press, page.mouse

    def saved(self):
        expect(self.page.locator("#saving")).to_have_text("All changes saved")
        return Site.open(self.site).labels

    def visitor(self):
        return self.page.evaluate("async () => (await import('./store.js')).state.visitor")

    def settle(self):
        expect(self.page.locator("#view")).to_have_attribute("aria-busy", "false")

    def on_plan(self, *xy):
        box = self.page.locator("#plan").bounding_box()
        pixel = self.page.evaluate("async xy => (await import('./plan.js')).toPixel(xy)", xy)
        return np.add(pixel, (box["x"], box["y"])).tolist()

    def in_view(self, *point):
        """By the library's camera, which the page's own must agree with."""
        self.settle()
        box, view = self.page.locator("#view").bounding_box(), self.visitor()
        camera = Camera.from_fov(int(box["width"]), int(box["height"]), view["fov"])
        pixel = camera.project(
            Pose.from_angles(view["eye"], view["yaw"], view["pitch"]).inverse().apply(point)
        )
        return (pixel + 0.5 + (box["x"], box["y"])).tolist()

    def face_the_pictures(self):
        face = "async (where) => (await import('./walking.js')).face(...where)"
        self.page.evaluate(face, [{"eye": [3, 1.8, 1.6], "floor": 0}, [3, 5, 1.2]])

    def add_exhibit(self, point, name):
        self.face_the_pictures()
        self.page.get_by_role("button", name="Add exhibit").click()
        self.mouse.click(*self.in_view(*point))
        expect(self.page.locator("#name")).to_be_focused()
        self.page.keyboard.type(name)
        self.press("Enter")

    def drag(self, start, end):
        self.mouse.move(*start)
        self.mouse.down()
        self.mouse.move(*end, steps=3)
        self.mouse.up()

    def click_plan(self, *points):
        for point in points:
            self.mouse.click(*self.on_plan(*point))

    def rename(self, old, new):
        self.page.locator("#lists").get_by_role("button", name=old).click()
        self.page.locator("#name").fill(new)

    def expect_listed(self, *names):
        expect(self.page.locator(".row")).to_have_text(list(names))


@pytest.fixture
def open_tab(browser, address, site):
    context, faults = browser.new_context(viewport={"width": 1400, "height": 800}), []
    context.on("weberror", lambda event: faults.append(event.error))
    context.on(
        "request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url)
    )

    def open_one():
        page = context.new_page()
        page.goto(address)
        expect(page.locator("#plan image")).to_be_attached()
        return Tab(page, site)

    yield open_one
    context.close()
    assert not faults


@pytest.fixture
def tab(open_tab):
    return open_tab()


def test_one_click_labels_a_picture_and_shows_its_mask(tab):
    def blueness():
        tab.settle()
        return tab.page.evaluate("""() => {
            const canvas = document.querySelector('canvas');
            const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
            return data.reduce((sum, value, n) => sum + value * (n % 4 == 2), 0) / (data.length / 4);
        }""")

    tab.face_the_pictures()
    before, name = blueness(), "<img src=x onerror=alert(1)> Pietà"
    tab.add_exhibit(LEFT_PICTURE, name)
    [exhibit] = tab.saved().exhibits
    assert exhibit.name == name
    assert (*exhibit.center, *exhibit.size[::2]) == pytest.approx((*LEFT_PICTURE, 1.2, 1), abs=0.05)
    expect(tab.page.locator("#view text")).to_have_text(name)
    assert blueness() < before - 1


def test_a_box_is_moved_resized_and_turned_by_dragging_and_each_step_undone(tab):
    tab.add_exhibit(LEFT_PICTURE, "A")
    [first] = tab.saved().exhibits
    tab.drag(tab.in_view(2.2, 4.9, 1.6), tab.in_view(2.5, 4.9, 1.8))
    assert np.subtract(tab.saved().exhibits[0].center, first.center) == pytest.approx((0.3, 0, 0.2), abs=0.02)
    tab.drag(tab.in_view(2.3, 4.9, 1.7 + first.size[2] / 2), tab.in_view(2.3, 4.9, 2 + first.size[2] / 2))
    assert tab.saved().exhibits[0].size[2] == pytest.approx(first.size[2] + 0.3, abs=0.02)
    tab.settle()
    knob = tab.page.locator("[data-turn]").bounding_box()
    tab.drag((knob["x"] + 8, knob["y"] + 8), (knob["x"] + 58, knob["y"] + 8))
    [last] = tab.saved().exhibits
    assert last.yaw == pytest.approx(first.yaw + 20, abs=0.5)
    for _ in range(3):
        tab.press("Control+z")
    assert tab.saved().exhibits == [first]
    for _ in range(3):
        tab.press("Control+Shift+z")
    assert tab.saved().exhibits == [last]


def test_rehanging_keeps_the_id_and_deleting_is_undone_in_place(tab):
    tab.add_exhibit(LEFT_PICTURE, "A")
    [before] = tab.saved().exhibits
    tab.page.get_by_role("button", name="Rehang").click()
    tab.mouse.click(*tab.in_view(*RIGHT_PICTURE))
    expect(tab.page.locator("body")).to_have_attribute("data-tool", "select")
    [after] = tab.saved().exhibits
    assert (after.id, after.name, after.center) == (before.id, "A", pytest.approx(RIGHT_PICTURE, abs=0.05))
    tab.add_exhibit(LEFT_PICTURE, "B")
    tab.mouse.click(*tab.in_view(4.2, 4.9, 1.3))
    expect(tab.page.locator("#name")).to_have_value("A")
    tab.press("Delete")
    tab.expect_listed("B", "West", "East")
    tab.press("Control+z")
    assert [one.name for one in tab.saved().exhibits] == ["A", "B"]


def test_walking_stops_at_walls_and_a_click_on_the_floor_goes_there(tab):
    def wait_for(condition):
        tab.page.wait_for_function(
            f"() => {{ const [x, y] = window.state.visitor.eye; return {condition}; }}"
        )

    tab.page.evaluate("async () => { window.state = (await import('./store.js')).state; }")
    tab.face_the_pictures()
    tab.mouse.click(*tab.in_view(3.3, 4.4, 0))
    wait_for("Math.hypot(x - 3.3, y - 4.4) < 0.1")
    tab.page.keyboard.down("w")
    wait_for("y > 4.6")
    tab.page.wait_for_timeout(500)
    assert tab.visitor()["eye"][1] < 4.8


def test_rooms_are_split_merged_reshaped_and_drawn(tab):
    def areas():
        return [room.shape.area for room in tab.saved().rooms]

    tab.press("x")
    tab.click_plan((2, 0.5), (2, 4.5))
    tab.expect_listed("West", "East", "West (2)")
    assert areas() == pytest.approx([20, 20, 10], abs=0.2)
    tab.press("Escape")
    tab.press("j")
    tab.click_plan((8, 1), (4, 1))
    tab.expect_listed("East", "West (2)")
    tab.drag(tab.on_plan(10, 5), tab.on_plan(10, 3))
    assert areas() == pytest.approx([32, 10], abs=0.3)
    tab.drag(tab.on_plan(10, 3), tab.on_plan(1, 1))
    expect(tab.page.locator("#notice")).to_contain_text("may not cross")
    tab.press("r")
    tab.click_plan((7, 1), (9, 1), (9, 2), (7, 1))
    assert areas() == pytest.approx([32, 10, 1], abs=0.3)
    tab.page.get_by_role("button", name="Propose rooms").click()
    expect(tab.page.locator("#notice")).to_contain_text("drawn from its walls")
    assert sorted(areas()) == pytest.approx([20, 30], abs=2)


def test_zones_and_movables_are_marked_and_the_visit_keeps_out(tab):
    tab.press("2")
    tab.press("m")
    tab.click_plan((1, 0.6), (1.6, 1.2))
    tab.press("Enter")
    tab.press("k")
    tab.click_plan((6.4, -0.5), (10.5, -0.5), (10.5, 5.5), (6.4, 5.5))
    tab.press("Enter")
    labels = tab.saved()
    assert labels.movables[0].size[:2] == pytest.approx((0.6, 0.6), abs=0.03) and len(labels.keep_out) == 1
    tab.page.get_by_role("button", name="Simulated visit").click()
    expect(tab.page.locator(".visit")).to_be_attached()
    path = tab.page.locator(".visit").bounding_box()
    assert path["width"] > 50 and path["x"] + path["width"] < tab.on_plan(6.4, 0)[0]


@pytest.mark.parametrize(
    ("choice", "names"), [("Keep both", ["Loggia", "Shop"]), ("Discard my change", ["Loggia", "East"])]
)
def test_colliding_tabs_get_a_warning_and_lose_nothing(open_tab, choice, names):
    first, second = open_tab(), open_tab()
    second.page.route("**/api/labels*", lambda route: route.abort())
    first.rename("West", "Loggia")
    first.saved()
    second.rename("East", "Shop")
    expect(second.page.locator("#saving")).to_contain_text("Not saved")
    second.page.unroute("**/api/labels*")
    second.page.get_by_role("button", name=choice).click()
    assert [room.name for room in second.saved().rooms] == names
    first.expect_listed(*names)
    first.page.get_by_role("button", name="Undo").click()
    assert [room.name for room in first.saved().rooms] == ["West", names[1]]


def test_an_id_is_saved_as_it_is_typed_and_a_deleted_file_can_be_undone(tab):
    tab.page.get_by_role("button", name="West").click()
    tab.page.locator("#label-id").select_text()
    tab.page.keyboard.type("loggia")
    before = tab.saved()
    assert [room.id for room in before.rooms] == ["loggia", "east"]
    (tab.site / "labels.json").unlink()
    expect(tab.page.locator("#notice")).to_contain_text("removed elsewhere")
    tab.press("Control+z")
    assert tab.saved() == before


def test_a_catalogue_is_uploaded_and_labels_the_pictures(tab, tmp_path):
    for seed in range(3):
        write(tmp_path / "works" / f"{seed}.jpg", twins.mural(seed, 1.2, 1))
    tab.page.get_by_role("button", name="Label from a catalogue").click()
    tab.page.set_input_files(
        "#table-file", write(tmp_path / "list.csv", "Title;Image\nA;0.jpg\nB;1.jpg\nC;2.jpg\n")
    )
    tab.page.set_input_files("#picture-files", tmp_path / "works")
    tab.page.get_by_role("button", name="Find the works").click()
    expect(tab.page.locator("#outcome")).to_contain_text("Found 2 of 3")
    expect(tab.page.locator("#notes")).to_have_text("Not found: C")
    assert [(one.name, round(one.center[0])) for one in tab.saved().exhibits] == [("A", 2), ("B", 4)]


def test_another_website_can_neither_read_nor_change_the_site(tab, address, serve):
    before, other = tab.saved(), FastAPI()
    other.get("/")(lambda: "another website")
    tab.page.goto(serve(other))
    attempts = """async (api) => {
        const picture = Object.assign(new Image(), { src: `${api}floors/0/picture` });
        const change = { method: "PUT", body: "{}" };
        const tries = [fetch(`${api}labels`), fetch(`${api}labels`, change), picture.decode()];
        return (await Promise.allSettled(tries)).map(({ status }) => status);
    }"""
    assert tab.page.evaluate(attempts, f"{address}api/") == ["rejected"] * 3
    assert Site.open(tab.site).labels == before


def test_a_caption_is_typed_and_saved(tab):
    tab.add_exhibit(LEFT_PICTURE, "Storm")
    tab.page.get_by_label("Artist").fill("Anonymous")
    tab.page.get_by_label("Description").press_sequentially("Waves.\nSand.")
    assert tab.saved().exhibits[0].model_extra == {"artist": "Anonymous", "description": "Waves.\nSand."}


def test_an_opening_is_drawn_and_a_lift_on_each_floor(browser, home, tmp_path, serve):
    site = Site.open(shutil.copytree(home.path, tmp_path / "home"))
    add_editor(app := create_app(), site)
    tab = Tab(browser.new_page(viewport={"width": 1400, "height": 800}), site.path)
    tab.page.goto(f"{serve(app)}/label/")
    expect(tab.page.locator("#plan image")).to_be_attached()
    for floor, tool, (x, y) in ((0, "Opening", (7.5, 4.7)), (0, "Lift", (0.5, 1)), (1, "Lift", (0.5, 1))):
        tab.page.get_by_label("Floor", exact=True).select_option(str(floor))
        expect(tab.page.locator("#plan image")).to_have_attribute("href", f"api/floors/{floor}/picture")
        tab.page.get_by_role("button", name="Plan", exact=True).click()
        tab.page.get_by_role("button", name=tool, exact=True).click()
        tab.click_plan((x, y), (x + 0.8, y), (x + 0.8, y + 0.6), (x, y + 0.6), (x, y))
        expect(tab.page.locator("#name")).to_be_focused()
        tab.press("Enter")
    assert [lift.floor for lift in tab.saved().lifts] == [0, 1]
    assert len(Site.open(site).walkable.areas) == len(site.walkable.areas) - 1
    tab.page.close()


def test_a_scan_is_dragged_into_place_and_joined_once(browser, site, tmp_path, serve):
    before = Site.open(site)
    wing = Mesh.join(
        [sheet(10, 15, 0, 5, 0), sheet(10, 15, 0, 5, 2.75), *shell(10, 15, 0, 5), box(13, 14, 3, 4, 0, 0.75)]
    )
    scan = save_obj(wing.moved(Pose.from_z_rotation((40, 7, 2), 30)), tmp_path / "wing/a.obj")
    add_editor(app := create_app(), before, scan)
    page = browser.new_page(viewport={"width": 1200, "height": 700})
    page.goto(f"{serve(app)}/label/place.html")
    expect(page.get_by_role("button", name="Join it here")).to_be_enabled()
    page.get_by_label("Turn in degrees").fill("")
    page.keyboard.type("-30")
    old, new = (
        page.locator(f"#{name} .walls").evaluate("path => path.getBoundingClientRect().toJSON()")
        for name in ("site", "part")
    )
    middle = np.array([new["x"] + new["width"] / 2, new["y"] + new["height"] / 2])
    Tab(page, site).drag(
        middle.tolist(), [old["right"] + old["width"] * 2.45 / 10.1, old["y"] + old["height"] / 2]
    )
    page.get_by_role("button", name="Join it here").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Joined.")
    after = Site.open(site)
    assert after.manifest.revision == 2 and len(after.rooms) == 3
    np.testing.assert_allclose(after.mesh.vertices.max(axis=0), (15.05, 5.05, 2.75), atol=0.15)
    page.get_by_role("link", name="Open the editor").click()
    expect(page.locator(".row.rooms")).to_have_count(3)
    page.close()
