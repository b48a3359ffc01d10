"""A farm's and a pen's pages, photos, and what the page refuses."""

import re
from datetime import timedelta

import httpx
import pytest
from playwright.sync_api import expect

from tests.installations import ago, counted, knocked_farm, new_farm, picture, send_all
from tests.web.browsing import check_layout, press, sign_in, type_in

NAME = "<script>=1+1 &?#.."
at_both_widths = pytest.mark.parametrize("page", [360, 1200], indirect=True)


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


@at_both_widths
def test_a_hand_count_checks_a_pen_and_a_mistyped_one_can_be_undone(page, client, counted_farm):
    sign_in(page, client, "manage", counted_farm)
    page.get_by_role("heading", name=NAME).click()
    expect(page.locator("#now")).to_contain_text("Unchecked")
    page.get_by_label("What happened").select_option(label="Hand count")
    type_in(page, "Animals", "50", exact=True)
    press(page, "Record")
    expect(page.locator("#now")).to_contain_text("Doubtful")
    check_layout(page, "doubtful")
    for name, path in (("Improve the model", "/pen/improve"), ("Correct it", "/pen/correct")):
        with page.expect_response(lambda answer, path=path: f"{path}?" in answer.url) as answered:
            page.get_by_role("link", name=name).click()
        assert answered.value.status == 200
        page.go_back()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator("#now")).to_contain_text("Unchecked")
    page.get_by_label("What happened").select_option(label="Hand count")
    type_in(page, "Animals", "5", exact=True)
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


@at_both_widths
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
    expect(page.locator(".alert")).to_contain_text(["short differs from its herd book"])
    check_layout(page, "alert")
    press(page, "Acknowledge")
    expect(page.locator(".alert")).to_contain_text(["acknowledged"])


ENTRY = {"kind": "arrival", "animals": 3}


@pytest.fixture
def web(up):
    address = up.client_env["BARNCOUNT_WEB"]
    with httpx.Client(base_url=address, headers={"origin": address}, trust_env=False) as opened:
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
