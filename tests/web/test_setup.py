"""Setting up on a phone, by finger and key by key."""

import socket

import pytest
from playwright.sync_api import expect

from barncount.client.setup_export import setup_xlsx
from tests.installations import (
    LEFT,
    Up,
    ago,
    counted,
    farm_message,
    new_farm,
    picture,
    points,
    refused,
    send_all,
)
from tests.web.browsing import check_layout, is_told, press, sign_in, type_in
from tests.webcam import Webcam

CHICKENS = {"species": "SPECIES_CHICKEN", "floor_area_m2": 400}


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("setup"), allowed_networks="127.0.0.1/32") as installation:
        yield installation
        assert "Traceback" not in installation.log, installation.log


def open_setup(page, client, farm):
    page.on("dialog", lambda dialog: dialog.accept())
    sign_in(page, client, "manage", farm)
    page.get_by_role("link", name="Set up").click()


def touch(page, *path):
    """One finger, down at the first point and up at the last. Points are shares of the picture."""
    page.locator("#surface").scroll_into_view_if_needed()
    box = page.locator("#surface img").bounding_box()
    screen = page.context.new_cdp_session(page)
    for index, (x, y) in enumerate(path):
        at = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        kind = "touchMove" if index else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [at]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def open_zones(page, client, farm, camera="cam"):
    send_all(client, f"{farm}/cameras/{camera}", [(ago(), picture())])
    open_setup(page, client, farm)
    page.get_by_label(f"Zones of {camera}").click()
    expect(page.locator("#surface img")).to_have_js_property("naturalWidth", 720)
    page.wait_for_load_state()


def draw(page, corners):
    for corner in corners:
        touch(page, corner)
    expect(page.locator("#surface circle")).to_have_count(len(corners))


def save_zones(page):
    press(page, "Save the zones")
    page.wait_for_url("**/farm?*")


def test_a_pen_is_typed_corrected_renamed_and_removed(page, client):
    open_setup(page, client, farm := new_farm(client, pens={}, cameras={}))
    type_in(page, "Pen's name", "Pen l")
    type_in(page, "Animals in it", "3O")
    type_in(page, "Mean weight", "80 kg")
    press(page, "Add the pen")
    is_told(page, "Animals in it: '3O' is not a whole number")
    type_in(page, "Animals in it", "30")
    press(page, "Add the pen")
    is_told(page, "needs a floor area to be checked")
    type_in(page, "Floor area", "24,5")
    press(page, "Add the pen")
    expect(page.locator(".items").first).to_contain_text("24.5 m²")

    page.get_by_label("Change pen Pen l").click()
    page.wait_for_load_state()
    type_in(page, "Pen's name", "Pen 1")
    type_in(page, "Barn", "East")
    type_in(page, "Floor area", "24 m2")
    check_layout(page, "setup-pen")
    press(page, "Save")
    expect(page.locator(".items").first).to_contain_text("Pen 1 pigs · East · 24 m²")
    assert [entry.balance for entry in client.book.of(f"{farm}/pens/Pen 1")] == [30]

    page.get_by_label("midnight").select_option("Europe/Berlin")
    with page.expect_navigation():
        press(page, "Save the time zone")
    page.get_by_label("Change pen Pen 1").click()
    page.wait_for_load_state()
    press(page, "Remove this pen")
    expect(page.get_by_text("Add a pen first")).to_be_visible()
    assert client.get_farm(farm).time_zone == "Europe/Berlin"


def test_a_cameras_address_is_tried_before_it_is_saved_and_can_be_corrected(page, client):
    open_setup(page, client, farm := new_farm(client, cameras={}))
    with Webcam() as webcam, socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))  # Ours, and nothing listens on it.
        dead = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        type_in(page, "Camera's name", "cma")
        for address, cause in (
            ("rtsp://me:secret@127.0.0.1:55x4/", "its address's port"),
            (webcam.url("digest", "wrong"), "refuses the user name or password"),
            (dead, "check its host and port"),
        ):
            page.get_by_label("Address").fill(address)
            press(page, "Add the camera")
            is_told(page, cause)
        assert not client.get_farm(farm).cameras
        page.get_by_label("Save it even if").check()
        press(page, "Add the camera")

        page.get_by_role("link", name="Change the camera").click()
        page.wait_for_load_state()
        type_in(page, "Camera's name", "cam")
        type_in(page, "New address", webcam.url("digest"))
        press(page, "Try the address")
        expect(page.locator(".tried img")).to_have_js_property("naturalWidth", 640)
        check_layout(page, "setup-camera")
        press(page, "Save")
        assert counted(client, f"{farm}/pens/pen", 1)[0].camera == f"{farm}/cameras/cam"
        page.get_by_label("Change camera cam").click()
        page.wait_for_load_state()
        press(page, "Remove this camera")
        page.wait_for_url("**/setup?*")
    assert not client.get_farm(farm).cameras


def test_an_address_that_is_not_allowed_is_not_tried(client):
    with Webcam("127.0.0.2") as webcam, refused("INVALID_ARGUMENT", "not allowed"):
        client.setup.try_camera(new_farm(client), webcam.url("plain"))
    assert webcam.requests == []


def test_zones_are_drawn_by_finger_and_show_their_overlap(page, client):
    views = [{"pen": "left"}, {"pen": "right"}]
    farm = new_farm(client, pens={"left": {}, "right": {}}, cameras={"cam": views})
    open_zones(page, client, farm)
    draw(page, [(-0.02, 0), (0.3, 0), (0.7, 0), (0.7, 1), (0, 1.03)])
    touch(page, (0.35, 0.5), (0.35, 0.3), (0.35, 0.1))  # A swipe.
    touch(page, (0.35, 0.06))  # Beside the second corner.
    expect(page.locator("#surface circle")).to_have_count(5)
    press(page, "Remove the corner")
    page.get_by_label("Draw it").nth(1).check()
    draw(page, [(0.5, 0), (1, 0), (1, 1), (0.5, 1)])
    expect(page.locator("#surface text")).to_have_text(["left", "right"])
    expect(page.locator("#remarks")).to_contain_text("An animal there counts only in right")
    check_layout(page, "zones-overlap")

    page.get_by_label("Draw it").first.check()
    for y in (0.05, 0.95):
        touch(page, (0.72, y), (0.6, y), (0.54, y))
    expect(page.locator("#remarks")).to_be_empty()
    save_zones(page)
    left, right = client.get_farm(farm).cameras[0].views
    assert [(round(p.x, 1), p.y) for p in left.zone] == LEFT
    assert left.zone[1] == right.zone[0]


def test_an_older_zones_page_does_not_overwrite_newer_zones(page, client):
    open_zones(page, client, farm := new_farm(client))
    client.apply_farm(farm_message(farm, {}, {"cam": [{"pen": "pen", "zone": points(LEFT)}]}))
    draw(page, [(0, 0), (1, 0), (1, 1)])
    press(page, "Save the zones")
    is_told(page, "changed after you opened the page")
    assert len(client.get_farm(farm).cameras[0].views[0].zone) == 4


def test_a_second_cameras_zone_is_added_to_a_pen(page, client):
    pens = {"a": CHICKENS, "b": CHICKENS}
    cameras = {"first": [{"pen": "a", "floor_area_m2": 14}], "cam": [{"pen": "b"}]}
    open_zones(page, client, farm := new_farm(client, pens=pens, cameras=cameras))
    draw(page, [(0, 0), (0.5, 0), (0.5, 1)])
    press(page, "Add another zone")
    draw(page, [(0.6, 0), (1, 0), (1, 1)])
    page.get_by_label("It sees the pen").nth(1).select_option(label="a: another part of it")
    page.get_by_label("Floor in view").nth(1).press_sequentially("6,5")
    save_zones(page)
    views = [view for camera in client.get_farm(farm).cameras for view in camera.views]
    assert [(view.pen, view.floor, view.floor_area_m2) for view in views] == [
        ("a", "first", 14),
        ("b", "", 0),
        ("a", "cam", 6.5),
    ]


def test_a_farm_is_set_up_from_its_name_to_its_first_count(page, client):
    farm = "Old Mill"
    sign_in(page, client, "manage", f"farms/{farm}")
    page.get_by_role("link", name="Add a farm").click()
    page.get_by_role("textbox", name="Name").press_sequentially(farm)
    press(page, "Add the farm")
    type_in(page, "Pen's name", "<b>sty")
    type_in(page, "Animals in it", "4")
    press(page, "Add the pen")

    with Webcam() as webcam:
        type_in(page, "Camera's name", "cam")
        type_in(page, "Address", "ftp://camera")
        press(page, "Add the camera")
        expect(page.get_by_role("alert")).to_contain_text("must start with")
        check_layout(page, "setup")
        type_in(page, "Address", webcam.url("digest"))
        press(page, "Add the camera")
        expect(page.locator(".drawing img")).to_have_js_property("naturalWidth", 640)
        canvas = page.locator(".drawing > svg")
        box = canvas.bounding_box()
        for x, y in ((0.01, 0.01), (0.66, 0.01), (0.66, 0.99), (0.01, 0.99)):
            canvas.click(position={"x": x * box["width"], "y": y * box["height"]})
        check_layout(page, "zones")
        press(page, "Save the zones")
        expect(page.locator(".count")).to_contain_text("in the book")
        (view,) = client.get_farm(f"farms/{farm}").cameras[0].views
        assert [(round(p.x, 1), p.y) for p in view.zone] == [(0, 0), (0.7, 0), (0.7, 1), (0, 1)]
        send_all(client, f"farms/{farm}/cameras/cam", [(ago(), picture(6)) for _ in range(5)])
        expect(page.locator(".count")).to_contain_text("4 pigs")
    client.delete_camera(f"farms/{farm}/cameras/cam")


def test_a_spreadsheet_is_previewed_saved_and_downloaded(page, client):
    def choose(**files):
        page.get_by_label("Choose CSV").set_input_files(
            [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
        )

    open_setup(page, client, farm := new_farm(client, pens={}, cameras={}))
    page.get_by_role("link", name="use a spreadsheet").click()
    rows = f"Farm;Pen;Species;Floor area m2\r\n{farm[6:]};Süd;pig;24,5\r\n".encode("cp1252")
    choose(süd=rows + b"elsewhere;1;pig\r\n")
    is_told(page, "süd, row 3")
    choose(a=rows, b=setup_xlsx([farm_message(farm)]))
    expect(page.locator("#preview")).to_contain_text("New: 2 pens, 1 camera.")
    check_layout(page, "setup-preview")
    assert not client.get_farm(farm).pens
    press(page, "Save 3 changes")
    expect(page.locator("#preview h2")).to_have_text("Saved")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert ",Süd,pig,24.5," in download.value.path().read_text("utf-8-sig")


def test_a_reader_is_offered_no_set_up(page, client):
    sign_in(page, client, "read", farm := new_farm(client))
    expect(page.get_by_role("heading", name="pen")).to_be_visible()
    for path in ("", "/pen", "/camera", "/sheets", "/../zones"):
        assert page.goto(f"/setup{path}?farm={farm[6:]}&pen=pen&camera=cam").status == 403
