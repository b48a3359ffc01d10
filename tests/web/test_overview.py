"""All farms against their books, and a pen's history, on a phone."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from barncount.common.fields import last_part
from barncount.web.visit import link
from tests.installations import ago, counted, new_farm, picture, send_all
from tests.web import test_web
from tests.web.test_web import check_layout

up, browser, page = test_web.up, test_web.browser, test_web.page
pytestmark = pytest.mark.parametrize("page", [360], indirect=True)
MINUTE = timedelta(minutes=1)


def sign_in(page, client, role, *farms):
    page.goto(f"/sign-in#key={client.create_key(role, farms).secret}")
    expect(page.get_by_role("link", name="Farms", exact=True)).to_be_visible()


def test_the_home_page_leads_from_all_farms_to_the_worst_pen(page, client):
    books = {"fine": 8, "short": 10, "<b>worst": 16}
    barns = {"fine": "east", "short": "east", "<b>worst": "west"}
    north = new_farm(
        client,
        pens={pen: {"expected_count": books[pen], "barn": barns[pen]} for pen in books},
        cameras={f"cam-{n}": [{"pen": pen}] for n, pen in enumerate(books)},
    )
    south = new_farm(client, pens={f"pen {n}": {} for n in range(12)}, cameras={})
    for n, (pen, animals) in enumerate(zip(books, (8, 6, 8), strict=True)):
        send_all(client, f"{north}/cameras/cam-{n}", [(ago(), picture(animals))])
        counted(client, f"{north}/pens/{pen}", 1)
    sign_in(page, client, "read", south, north)

    expect(page.locator("#in-all")).to_have_text(
        "22 pigs in 3 pens, 12 fewer than in the book 2 pens off 12 pens unseen"
    )
    rows = page.locator("#attention li")
    expect(rows).to_contain_text(["west / <b>worst", "Off -4", "No camera views it"])
    expect(rows).to_have_count(10)
    expect(page.locator("a.card h2")).to_have_text([last_part(north), last_part(south)])
    check_layout(page, "monday")
    page.get_by_role("link", name="Show all 14").click()
    expect(rows).to_have_count(14)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_text("utf-8-sig").splitlines()) == 1 + 15

    rows.first.click()
    expect(page.locator("#now")).to_contain_text("8 pigs of 16 in the book (-8)")
    expect(page.locator("#pause")).to_have_count(0)
    page.get_by_role("link", name=last_part(north)).click()
    expect(page.locator("h2")).to_have_text(["west", "<b>worst", "east", "short", "fine"])
    check_layout(page, "barns")


def test_a_point_opens_the_pictures_that_gave_its_count(page, client):
    farm = new_farm(client, cameras={c: [{"pen": "pen", "floor": c}] for c in ("east", "west")})
    pen, noon = f"{farm}/pens/pen", datetime.now(UTC).replace(hour=12, minute=0) - timedelta(2)
    # The median of these frames is 8, and their estimate is 12.
    for camera, numbers in (("east", [8, 12, 8, 12, 8]), ("west", [6] * 5)):
        frames = [(noon + n * MINUTE, picture(animals)) for n, animals in enumerate(numbers)]
        send_all(client, f"{farm}/cameras/{camera}", frames)
    counted(client, pen, 10)
    client.book.record(pen, "arrival", 18, time=noon - timedelta(days=1))
    client.book.record(pen, "sale", 4, time=noon + 90 * MINUTE)
    sign_in(page, client, "keep", farm)
    captions = page.locator("#pictures figcaption")

    for by in ("hour", "day"):
        page.goto(link("/pen", farm=last_part(farm), pen="pen", by=by))
        expect(page.locator(".plot a title")).to_contain_text(": 18")
        page.locator(".plot a").click()
        expect(captions).to_contain_text(["12 on floor east", "6 on floor west"])
    expect(page.locator("#days td")).to_have_text([f"{noon:%Y-%m-%d}", "18", "18 → 14", "0"])
    expect(page.get_by_role("button", name="Pause this pen")).to_be_visible()
    expect(page.get_by_role("link", name="Correct it")).to_have_count(2)

    page.get_by_role("link", name="Frames").click()
    dots = page.locator(".plot circle")
    expect(dots).to_have_count(10)
    page.wait_for_load_state()
    assert len(set(dots.evaluate_all("all => all.map(dot => getComputedStyle(dot).fill)"))) == 2
    expect(page.locator(".plot .book")).to_have_count(0)
    page.locator(".plot a").nth(3).click()
    expect(captions).to_contain_text(["12 on floor east", "6 on floor west"])
    check_layout(page, "two-cameras")


def test_the_frames_chart_has_the_book_of_each_frames_time(page, client):
    pen = f"{(farm := new_farm(client))}/pens/pen"
    frames = [(ago(minutes=9), picture(12)), (ago(minutes=1), picture(8))]
    send_all(client, f"{farm}/cameras/cam", frames)
    counted(client, pen, 2)
    client.book.record(pen, "arrival", 12, time=ago(minutes=20))
    client.book.record(pen, "sale", 4, time=ago(minutes=5))
    sign_in(page, client, "read", farm)
    page.goto(link("/pen", farm=last_part(farm), pen="pen"))
    heights = [
        page.locator(f".plot {shape}").evaluate_all(f"all => all.map(e => e.getAttribute('{y}'))")
        for shape, y in ((".book", "y1"), ("circle", "cy"))
    ]
    assert heights[0] == heights[1]
    assert len(set(heights[0])) == 2
