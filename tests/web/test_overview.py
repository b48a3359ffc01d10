"""All farms against their books, and a pen's history, on a phone."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from barncount.common.fields import last_part
from barncount.web.visit import link
from tests.installations import LEFT, ago, counted, new_farm, picture, points, send_all
from tests.web.browsing import check_layout, press, sign_in

MINUTE = timedelta(minutes=1)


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
    expect(page.locator("#now")).to_contain_text("8 pigs, and 16 in the book (-8)")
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


def test_two_spreadsheets_lead_to_the_pens_that_are_off(page, client):
    def choose(text):
        sheet = {"name": "sheet.csv", "mimeType": "", "buffer": text.encode("cp1252")}
        page.get_by_label("CSV or XLSX").set_input_files(sheet)

    farms, today = ["Süd 2", "Süd 10"], datetime.now(UTC).date()
    sign_in(page, client, "manage", *(f"farms/{farm}" for farm in farms))
    page.get_by_role("link", name="Set up from a spreadsheet").click()
    rows = "".join(f"{farm};1;Pigs;12;cam\r\n" for farm in farms)
    choose(f"Farm;Pen;Species;Expected count;Camera\r\n{rows}")
    press(page, "Save 6 changes")
    page.get_by_role("link", name="Import the herd book").click()
    page.wait_for_url("/book/import")
    choose(f"Date;Farm;Pen;Kind;Animals\r\n{today};Süd 2;1;Sold;4\r\n2026-03-01;Süd 10;1;Died;1")
    expect(page.locator("#result .warn")).to_contain_text("kept as history")
    press(page, "Add 2 rows")
    expect(page.locator("#result h2")).to_have_text("Added 2 rows")
    for farm in farms:
        send_all(client, f"farms/{farm}/cameras/cam", [(ago(), picture(8))])
        counted(client, f"farms/{farm}/pens/1", 1)
    page.get_by_role("link", name="See the farms").click()
    expect(page.locator("#attention li")).to_have_text(
        "Süd 10 / 1 8 pigs, and 12 in the book Off -4"
    )
    expect(page.locator("header [aria-current]")).to_have_text("Farms")
    assert [last_part(farm.name) for farm in client.list_farms() if "Süd" in farm.name] == farms


def test_a_camera_that_gives_no_count_leads_to_its_remedy(page, client):
    cameras = {"cam-10": [{"pen": "a", "zone": points(LEFT)}, {"pen": "b"}]}
    cameras |= {f"cam-{n}": [{"pen": "c", "floor": "all"}] for n in (1, 2)}
    farm = new_farm(client, pens={pen: {} for pen in "abc"}, cameras=cameras)
    sign_in(page, client, "manage", farm)
    expect(page.locator(".alert").first).to_be_hidden()
    page.get_by_text("3 cameras need attention").click()
    expect(page.locator(".alert")).to_contain_text(["cam-1 of c", "cam-2 of c", "cam-10 of a, b"])
    check_layout(page, "cameras-down")

    for camera, animals in (("cam-1", 8), ("cam-2", 6), ("cam-10", 8)):
        send_all(client, f"{farm}/cameras/{camera}", [(ago(), picture(animals))])
    counted(client, f"{farm}/pens/c", 2)
    counted(client, f"{farm}/pens/a", 1)
    page.goto(link("/pen", farm=last_part(farm), pen="c"))
    expect(page.locator("#pictures figcaption")).to_contain_text(["8 in view", "6 in view"])
    expect(page.locator("#pictures")).to_contain_text("the highest count is used")
    page.goto(link("/pen", farm=last_part(farm), pen="b"))
    expect(page.locator("#now .tag")).to_have_text(re.compile("^Unseen"))
    page.get_by_role("link", name="Draw its zones").click()
    expect(page.locator("h1")).to_contain_text("Zones of cam-10")


def test_an_unknown_address_leads_back_to_the_start(page):
    assert page.goto("/farms").status == 404
    expect(page.get_by_role("link", name="Back to the start")).to_be_visible()


def test_a_messages_link_leads_through_signing_in_to_the_last_picture_before_it(page, client):
    send_all(client, f"{(farm := new_farm(client))}/cameras/cam", [(ago(hours=3), picture(6))])
    counted(client, f"{farm}/pens/pen", 1)
    moment = {"from": ago(hours=1).isoformat()}
    page.goto(link("/pen", farm=last_part(farm), pen="pen", **moment) + "#pictures")
    page.get_by_label("API key").fill(client.create_key("read", [farm]).secret)
    press(page, "Use the key")
    expect(page.locator("#pictures:target figcaption")).to_contain_text("6 in this pen")
