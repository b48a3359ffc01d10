"""From a wrong picture to a promoted model, on a phone."""

import json
import re

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from barncount.inference.reference import NAME, STARTER_NAMES
from barncount.vision.boxes import centres
from barncount.web.improve import model_name
from barncount.web.visit import link
from tests.installations import Up, ago, counted, new_farm, picture, send_all
from tests.miscounting import MISCOUNTER, flock, write_miscounter
from tests.web.browsing import check_layout, press, sign_in

PEN = "Stall <b>3"


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("improve")
    with Up(folder / "up", **write_miscounter(folder / "models")) as installation:
        installation.web = installation.client_env["BARNCOUNT_WEB"]
        yield installation
        assert "Traceback" not in installation.log, installation.log


def stocked(client, species, images):
    """A new farm, and the times of its pictures."""
    pens = {PEN: {"species": f"SPECIES_{species.upper()}"}}
    farm = new_farm(client, pens=pens, cameras={"cam": [{"pen": PEN}]})
    times = [ago(minutes=len(images) - n) for n in range(len(images))]
    send_all(client, f"{farm}/cameras/cam", zip(times, images, strict=True))
    counted(client, f"{farm}/pens/{PEN}", len(images))
    return farm, times


def visit(page, client, farm, path, role="manage", **query):
    sign_in(page, client, role, farm)
    page.goto(link(path, farm=farm.removeprefix("farms/"), pen=PEN, **query))


def on_screen(page, point):
    page.locator(".window").scroll_into_view_if_needed()
    box = page.locator(".marking svg").bounding_box()
    return box["x"] + point[0] * box["width"], box["y"] + point[1] * box["height"]


def tap(page, point):
    page.mouse.click(*on_screen(page, point))


def marks_on(page):
    expect(page.locator("#marked")).not_to_be_empty()
    return np.reshape(json.loads(page.locator("[name=marks]").input_value()), (-1, 4))


def test_from_a_wrong_picture_to_a_promoted_model_and_back(page, client):
    images, truths = zip(*map(flock, range(11)), strict=True)
    farm, times = stocked(client, "chicken", images)
    camera, truth = f"{farm}/cameras/cam", dict(zip(times, truths, strict=True))
    visit(page, client, farm, "/pen/correct", camera="cam", time=times[0].isoformat())
    assert len(marks_on(page)) > 7
    check_layout(page, "correct-wrong")
    press(page, "Remove all marks")
    for point in centres(np.array(truths[0])):
        tap(page, point)
    expect(page.locator("#marked")).to_have_text("6")
    press(page, "Save the marks")
    expect(page.locator("#wanted")).to_contain_text(re.compile(r"Saved\s+1 corrected, 9 more"))
    check_layout(page, "correct-next")
    assert not page.url.endswith(link("", time=times[0].isoformat())[1:])

    for time in times[1:9]:
        client.training.save_correction(camera, time, truth[time])
    page.get_by_role("link", name="Improve the count").click()
    expect(page.locator("#corrections")).to_contain_text("9 corrected, 1 more needed")
    expect(page.get_by_role("button", name="Train on")).to_have_count(0)
    check_layout(page, "improve-wanting")
    page.get_by_role("link", name="Correct a picture").click()
    while len(marks := marks_on(page)) > 6:  # Of the two marks that are closest, one goes.
        points = centres(marks)
        gaps = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(len(points))
        tap(page, points[gaps.min(axis=1).argmin()])
        expect(page.locator("#marked")).to_have_text(str(len(marks) - 1))
    press(page, "Save the marks")

    page.locator("#corrections").get_by_label("Minutes").fill("0.001")
    press(page, "Train on the corrections")
    expect(page.get_by_role("progressbar")).to_be_visible()
    check_layout(page, "improve-running")
    expect(page.locator("#run")).to_contain_text("Passed its check", timeout=300_000)
    for image in page.locator("#run img").all():
        expect(image).to_have_js_property("naturalWidth", 960)
    check_layout(page, "improve-compared")
    rows = [row.split("\t")[1:] for row in page.locator("#run tr").all_inner_texts()[1:]]
    assert len(rows) == 5
    assert all(int(before) > int(after) >= int(marked) - 1 == 5 for marked, before, after in rows)
    expect(page.locator("#models b")).to_have_text(MISCOUNTER)

    press(page, "Use the new model")
    expect(page.locator("#models b")).to_have_text("stall-b-3:1")
    check_layout(page, "improve-promoted")
    send_all(client, camera, [(ago(), flock(15)[0])])
    assert counted(client, f"{farm}/pens/{PEN}", 12)[-1].model == "stall-b-3:1"

    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Go back to the earlier model")
    expect(page.locator("#models b")).to_have_text(MISCOUNTER)
    expect(page.get_by_role("button", name="Use the new model")).to_be_visible()


def test_a_pen_is_adapted_to_its_stored_frames_after_a_change_of_mind(page, client):
    farm, _ = stocked(client, "chicken", [flock(number)[0] for number in range(10)])
    visit(page, client, farm, "/pen/improve")
    page.locator("#adapt").get_by_label("Minutes").fill("0.001")
    press(page, "Adapt to this pen")
    press(page, "Stop training")
    press(page, "Continue it")
    expect(page.locator("#run")).to_contain_text("Passed its check", timeout=300_000)
    expect(page.locator("#run")).to_contain_text("takes the counts of chicken-thorough")
    ((found,),) = (run.verdict.comparisons for run in client.training.runs(farm))
    assert found.candidate_error < found.serving_error
    assert (found.frames, found.serving_model) == (5, MISCOUNTER)


def test_pigs_are_removed_drawn_and_saved_unless_someone_else_was_first(page, client):
    farm, (time,) = stocked(client, "pig", [picture(4)])
    camera = f"{farm}/cameras/cam"
    visit(page, client, farm, "/pen/correct", camera="cam", time=time.isoformat())
    first, second, *rest = marks_on(page)
    for box in (first, second):
        tap(page, centres(box[None])[0])
    press(page, "Undo")
    page.mouse.move(*on_screen(page, (0.6, 0.7)))
    page.mouse.down()
    page.mouse.move(*on_screen(page, (0.4, 0.3)), steps=3)
    page.mouse.up()
    wanted = np.array([second, *rest, (0.4, 0.3, 0.6, 0.7)])
    assert marks_on(page) == pytest.approx(wanted, abs=0.01)
    press(page, "Zoom in")
    check_layout(page, "correct-pigs")

    client.training.save_correction(camera, time, [])
    press(page, "Save the marks")
    expect(page.get_by_role("alert")).to_contain_text("Someone else has just changed")
    client.training.delete_correction(camera, time)
    press(page, "Save the marks")
    expect(page.get_by_role("alert")).to_contain_text("no more pictures")
    saved = client.training.correction(camera, time).correction.marks
    assert np.array([(m.x1, m.y1, m.x2, m.y2) for m in saved]) == pytest.approx(wanted, abs=0.01)


def test_a_reader_and_another_farm_can_change_nothing(up, client):
    farm, (time,) = stocked(client, "pig", [picture(4)])
    query = {"farm": farm.removeprefix("farms/"), "pen": PEN, "camera": "cam", "time": time}
    for role, keyed_for, looking in (("read", farm, 200), ("manage", new_farm(client), 403)):
        with httpx.Client(base_url=up.web, headers={"origin": up.web}, trust_env=False) as web:
            web.post("/sign-in", data={"key": client.create_key(role, [keyed_for]).secret})
            for path in ("improve", "correct", "correct/picture"):
                shown = web.get(f"/pen/{path}", params=query)
                assert shown.status_code == looking, path
                assert not re.search(b"Save the marks|Adapt to", shown.content)
            for path in ("improve/start", "correct", "correct/delete"):
                sent = web.post(f"/pen/{path}", params=query, data={"marks": "[]", "minutes": 1})
                assert sent.status_code == 403, path


@pytest.mark.parametrize("pen", ["Ställ 1", "豚舎", "Pig", "-_-", "x" * 63, "chicken thorough"])
def test_any_pen_gives_its_model_a_name(pen):
    assert NAME.fullmatch(model_name(pen))
    assert model_name(pen) not in STARTER_NAMES
