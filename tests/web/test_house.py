"""Measuring a house's floor, and its page, on a phone."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from barncount.common.fields import last_part
from barncount.web.visit import link
from tests.installations import ago, counted, new_farm, picture, send_all
from tests.web.browsing import check_layout, press, sign_in
from tests.web.test_web import NAME


def test_four_taps_measure_the_floor_and_the_houses_page_shows_birds_per_m2(page, client):
    house = {"species": "SPECIES_CHICKEN", "floor_area_m2": 1000, "mean_weight_kg": 2.5}
    farm = new_farm(client, pens={NAME: house}, cameras={"cam": [{"pen": NAME}]})

    def send(*seconds):
        frames = [(ago() + timedelta(seconds=n), picture(12, "chicken")) for n in seconds]
        send_all(client, f"{farm}/cameras/cam", frames)

    send(0)
    counted(client, f"{farm}/pens/{NAME}", 1)
    sign_in(page, client, "manage", farm)
    expect(page.get_by_role("link", name="Farms", exact=True)).to_be_visible()
    page.goto(link("/pen", farm=last_part(farm), pen=NAME))
    page.get_by_role("link", name="Where the birds are").click()
    expect(page.locator("#maps")).to_contain_text("birds in view. Until its floor is measured")
    page.get_by_role("link", name="Measure the floor").click()
    page.wait_for_load_state()
    box = page.locator(".measuring").bounding_box()

    def spot(x, y):
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    for corner in ((0.25, 0.25), (0.75, 0.75), (0.75, 0.25)):
        page.mouse.click(*spot(*corner))
    page.get_by_label("Width").press_sequentially("2,5 m")
    page.get_by_label("Length").press_sequentially("1")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("all four corners")
    page.evaluate("scrollTo(0, 0)")
    page.mouse.click(*spot(0.1, 0.9))
    page.mouse.click(*spot(0.5, 0.5))  # A fifth tap adds nothing.
    page.mouse.move(*spot(0.1, 0.9))
    page.mouse.down()
    page.mouse.move(*spot(0.25, 0.75))
    page.mouse.up()
    press(page, "Save")
    expect(page.locator("#measured")).to_contain_text(f"m² of {NAME}.")
    assert client.get_farm(farm).cameras[0].views[0].floor_area_m2 == pytest.approx(10, rel=0.03)
    check_layout(page, "measured")

    send(1, 11)
    counted(client, f"{farm}/pens/{NAME}", 3)
    page.get_by_role("link", name="See the house").click()
    expect(page.locator("#now")).to_contain_text("part of the floor")
    shown = [float(cell) for cell in page.locator("#maps .whole td").all_inner_texts()[:2]]
    assert shown == pytest.approx([1.2, 3], rel=0.1)
    assert page.locator("#maps img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 960
    check_layout(page, "house")
    page.get_by_role("link", name="Day", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="with decimal commas").click()
    heading, *_, last = download.value.path().read_text("utf-8-sig").splitlines()
    row = dict(zip(heading.split(";"), last.split(";"), strict=True))
    assert (row["camera"], row["birds_per_m2"][:2]) == ("cam", "1,")
