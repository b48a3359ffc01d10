"""The web page in headless Chromium. BARNCOUNT_SCREENSHOTS names a folder for its steps."""

import os
import re
from datetime import timedelta

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.installations import Up, ago, counted, knocked_farm, new_farm, picture, send_all
from tests.servers import tool
from tests.webcam import Webcam

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
NAME = "<script>=1+1 &?#.."
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("web"), allowed_networks="127.0.0.1/32") as installation:
        installation.web = installation.client_env["BARNCOUNT_WEB"]
        yield installation
        assert "Traceback" not in installation.log, installation.log


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET)


@pytest.fixture(params=[1200, 360])
def page(browser, request, up):
    with browser.new_context(
        viewport={"width": request.param, "height": 760}, base_url=up.web
    ) as context:
        opened, faults = context.new_page(), []
        opened.set_default_timeout(90_000)
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on(
            "request",
            lambda asked: asked.url.startswith((up.web, "data:")) or faults.append(asked.url),
        )
        opened.on(
            "console", lambda said: "Security Policy" in said.text and faults.append(said.text)
        )
        yield opened
        assert faults == []


def check_layout(page, name):
    page.wait_for_load_state()  # Its text can be read before its style sheet has come.
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width, name
    if folder := os.environ.get("BARNCOUNT_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{width}-{name}.png", full_page=True)


def press(page, name):
    page.get_by_role("button", name=name).click()


def sign_in(page, client, role, farm):
    page.goto(f"/sign-in#key={client.create_key(role, [farm]).secret}")


@pytest.fixture
def counted_farm(client):
    """Its one pen has four pigs, in its book and in five frames."""
    pens, cameras = {NAME: {"expected_count": 4}}, {"cam": [{"pen": NAME}]}
    farm = new_farm(client, pens=pens, cameras=cameras)
    send_all(client, f"{farm}/cameras/cam", [(ago(), picture(4)) for _ in range(5)])
    counted(client, f"{farm}/pens/{NAME}", 5)
    return farm


def test_only_a_known_key_signs_in(page, client):
    page.goto("/")
    page.get_by_label("Key").fill("bck_guessed")
    press(page, "Use the key")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    check_layout(page, "sign-in")
    page.get_by_label("Key").fill(client.create_key("read", [new_farm(client)]).secret)
    press(page, "Use the key")
    expect(page.locator(".card h2")).to_have_text("pen")


def test_a_farm_is_set_up_from_its_name_to_its_first_count(page, client):
    farm = f"farm {page.viewport_size['width']}"
    sign_in(page, client, "manage", f"farms/{farm}")
    page.get_by_role("link", name="Add a farm").click()
    page.get_by_role("textbox", name="Name").fill(farm)
    press(page, "Add the farm")
    page.get_by_label("Pen's name").fill(NAME)
    page.get_by_label("Animals in it").fill("4")
    press(page, "Add the pen")

    with Webcam() as webcam:
        page.get_by_label("Camera's name").fill("cam")
        page.get_by_label("Address").fill("ftp://camera")
        press(page, "Add the camera")
        expect(page.get_by_role("alert")).to_contain_text("must start with")
        check_layout(page, "setup")
        page.get_by_label("Address").fill(webcam.url("digest"))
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


def test_a_farms_days_are_downloaded(page, client, counted_farm):
    sign_in(page, client, "read", counted_farm)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert f",{NAME},pig,4," in download.value.path().read_text("utf-8-sig")
    check_layout(page, "farm")


def test_a_point_in_the_history_shows_its_picture(page, client, counted_farm):
    sign_in(page, client, "read", counted_farm)
    page.get_by_role("heading", name=NAME).click()
    page.locator(".plot a").last.click()
    expect(page.locator("#pictures h2")).to_have_text("Picture")
    expect(page.locator("#pictures img")).to_have_js_property("naturalWidth", 960)


def test_a_hand_count_checks_a_pen_and_a_mistyped_one_can_be_undone(page, client, counted_farm):
    sign_in(page, client, "manage", counted_farm)
    page.get_by_role("heading", name=NAME).click()
    expect(page.locator("#now")).to_contain_text("Unchecked")
    page.get_by_label("What happened").select_option(label="Hand count")
    page.get_by_label("Animals", exact=True).fill("50")
    press(page, "Record")
    expect(page.locator("#now")).to_contain_text("Doubtful")
    check_layout(page, "doubtful")
    for name, path in (("Improve the model", "/pen/improve"), ("Correct it", "/pen/correct")):
        with page.expect_response(lambda answer, path=path: f"{path}?" in answer.url) as answered:
            page.get_by_role("link", name=name).click()
        assert answered.value.status == 200
        page.go_back()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator("#now")).to_contain_text("Unchecked")
    page.get_by_label("What happened").select_option(label="Hand count")
    page.get_by_label("Animals", exact=True).fill("5")
    press(page, "Record")
    expect(page.locator("#book table")).to_contain_text("hand count 5")
    expect(page.locator("#now")).to_contain_text("was 5, and the camera counted 4")
    expect(page.locator("#now .tag.good")).to_have_text("Checked")
    check_layout(page, "pen")


def test_a_pen_is_paused_and_counted_again(page, client, counted_farm):
    sign_in(page, client, "manage", counted_farm)
    page.get_by_role("heading", name=NAME).click()
    page.get_by_label("Until").fill("2020-01-01T08:00")
    press(page, "Pause this pen")
    expect(page.get_by_role("alert")).to_contain_text("must end in the future")
    page.get_by_label("Until").fill("")
    press(page, "Pause this pen")
    expect(page.locator("#now")).to_contain_text("until animals are booked in")
    check_layout(page, "paused")
    press(page, "Count again now")
    expect(page.locator("#now")).to_contain_text("no usable frame yet")


def test_a_moved_camera_shows_before_and_after_and_is_accepted_with_one_tap(page, client):
    farm = knocked_farm(client)
    sign_in(page, client, "manage", farm)
    expect(page.locator(".alert")).to_contain_text("Camera cam of pen pen has moved")
    for side in range(2):
        expect(page.locator(".pair img").nth(side)).to_have_js_property("naturalWidth", 720)
    check_layout(page, "moved")
    press(page, "Accept the new view")
    expect(page.locator("#accepted")).to_contain_text("Its zones have moved with the picture")
    check_layout(page, "accepted")


def test_a_photo_is_counted_after_the_demos_link(page, up, client, photo):
    sign_in(page, client, "read", new_farm(client))
    page.get_by_role("link", name="Count a photo").click()
    page.get_by_label("Choose one").set_input_files(photo)
    expect(page.locator("#counted")).to_contain_text(re.compile(r"6 pigs.*\s+Counted in \d"))
    expect(page.locator("#counted img")).to_have_js_property("naturalWidth", 960)
    check_layout(page, "photo")
    page.get_by_label("Take a photo").set_input_files(__file__)
    expect(page.get_by_role("alert")).to_contain_text("Not an image")


def test_a_photo_chosen_before_the_script_has_loaded_is_counted(page, client, photo):
    sign_in(page, client, "read", new_farm(client))
    link = page.get_by_role("link", name="Count a photo")
    expect(link).to_be_visible()
    held = []
    page.route("**/page.js", lambda route: held.append(route))
    with page.expect_request("**/page.js"):
        link.click(no_wait_after=True)
    page.get_by_label("Choose one").set_input_files(photo)
    held.pop().continue_()
    expect(page.locator("#counted")).to_contain_text("6 pigs")


def test_what_is_off_comes_first_and_can_be_acknowledged(page, up, client):
    pens = {
        "fine": {"expected_count": 8},
        "short": {"expected_count": 12, "alert_after_seconds": 3},
    }
    farm, start = (
        new_farm(client, pens=pens, cameras={name: [{"pen": name}] for name in pens}),
        ago(),
    )
    sign_in(page, client, "manage", farm)
    for name in pens:
        send_all(
            client,
            f"{farm}/cameras/{name}",
            [(start - timedelta(seconds=n), picture()) for n in range(3)],
        )
    expect(page.locator(".card h2")).to_have_text(["short", "fine"])
    expect(page.locator(".alert")).to_contain_text("short differs from its herd book")
    check_layout(page, "alert")
    press(page, "Acknowledge")
    expect(page.locator(".alert")).to_contain_text("acknowledged")


ENTRY = {"kind": "arrival", "animals": 3}


@pytest.fixture
def web(up):
    with httpx.Client(base_url=up.web, headers={"origin": up.web}, trust_env=False) as opened:
        yield opened


def pen_query(farm):
    return {"farm": farm.removeprefix("farms/"), "pen": "pen"}


def signed_in(web, client, role):
    """A new farm, for which `web` now has a key."""
    farm = new_farm(client)
    web.post("/sign-in", data={"key": client.create_key(role, [farm]).secret})
    return farm


def test_a_session_lasts_from_signing_in_until_the_key_is_revoked(web, client):
    query = pen_query(farm := new_farm(client))
    assert web.get("/farm", params=query).headers["location"].startswith("/sign-in?")
    key = client.create_key("manage", [farm])
    cookie = web.post("/sign-in", data={"key": key.secret}).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert "default-src 'self'" in web.get("/farm", params=query).headers["content-security-policy"]
    client.revoke_key(key.key.name)
    assert web.get("/farm", params=query).headers["location"].startswith("/sign-in?")


def test_another_farm_is_refused(web, client):
    other = new_farm(client)
    send_all(client, f"{other}/cameras/cam", [(moment := ago(), picture())])
    counted(client, f"{other}/pens/pen", 1)
    theirs = pen_query(other) | {"camera": "cam", "time": moment.isoformat()}
    assert web.get("/picture", params=theirs).headers["location"].startswith("/sign-in?")
    signed_in(web, client, "manage")
    for path in ("/farm", "/pen", "/picture", "/export", "/setup", "/zones"):
        assert web.get(path, params=theirs).status_code == 403, path
    assert web.post("/entry", params=theirs, data=ENTRY).status_code == 403


def test_a_form_from_another_site_is_refused(web, client):
    query = pen_query(farm := signed_in(web, client, "manage"))
    others = [{"origin": "http://127.0.0.1:1"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}]
    for headers in others:
        assert web.post("/entry", params=query, data=ENTRY, headers=headers).status_code == 403
    assert not list(client.book.of(f"{farm}/pens/pen"))
    assert web.post("/entry", params=query, data=ENTRY).status_code == 303


def test_a_reader_cannot_record_an_entry(web, client):
    query = pen_query(signed_in(web, client, "read"))
    assert web.post("/entry", params=query, data=ENTRY).status_code == 403
    shown = web.get("/pen", params=query).text
    assert "Herd book" in shown
    assert "Record" not in shown


def test_a_herd_typed_with_a_point_is_not_booked_as_a_thousandth(web, client):
    query = pen_query(farm := signed_in(web, client, "manage"))
    answer = web.post("/entry", params=query, data=ENTRY | {"animals": "12.000"})
    assert "write 12000 or 12" in answer.text
    assert not list(client.book.of(f"{farm}/pens/pen"))
