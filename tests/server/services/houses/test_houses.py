import csv
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image

from barncount.common.fields import enum_word
from barncount.local.inputs import read_inputs
from barncount.vision.picture import encode_jpeg
from tests.installations import (
    LEFT,
    ago,
    counted,
    farm_message,
    new_farm,
    picture,
    points,
    refused,
    send_all,
    shifted_picture,
)
from tests.piles import piled
from tests.servers import eventually

HOUSE = {"species": "SPECIES_CHICKEN", "floor_area_m2": 1000, "mean_weight_kg": 2}
CORNERS = [(0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7)]  # With 2 m sides, a picture of 25 m².
SECOND = timedelta(seconds=1)


def test_a_house_with_one_of_three_cameras_never_online_has_an_estimate_and_maps(client, cli):
    cameras = {name: [{"pen": "house", "floor": name}] for name in "abc"}
    cameras["b"][0]["zone"] = points(LEFT)
    described = {"pens": {"house": HOUSE}, "cameras": cameras, "time_zone": "Asia/Kolkata"}
    pen = f"{(farm := new_farm(client, **described))}/pens/house"
    corners = ",".join(map(str, np.ravel(CORNERS)))
    measure = "house", "measure", f"{farm}/cameras/a", "--corners", corners, "--width", "2,0 m"
    assert cli(*measure, "--length", "2").stdout == (
        "Camera a sees 25.0 m² of house.\nTo estimate all of house, also measure b, c.\n"
    )
    for name in "bc":
        client.houses.measure(f"{farm}/cameras/{name}", CORNERS, 2, 2)
    assert not client.apply_farm(farm_message(farm, **described), prune=True).changes
    start = ago()
    for name in "ab":
        frames = [(start + n * 10 * SECOND, picture(12, "chicken")) for n in range(2)]
        send_all(client, f"{farm}/cameras/{name}", frames)
    counted(client, pen, 4)

    inventory = client.pen_inventory(pen)
    assert (enum_word(inventory, "state"), inventory.missing_floors) == ("fresh", ["c"])
    assert inventory.estimate.count == pytest.approx(480, rel=0.05)
    assert inventory.estimate.low < 400 < 600 < inventory.estimate.high
    whole, a, b = cli.rows("house", "history", pen, "--cameras")[-3:]
    assert [row["area_m2"] for row in (whole, a, b)] == [37.5, 25, 12.5]
    assert whole["kg_per_m2"] == pytest.approx(2 * 0.48, rel=0.05)
    assert (a["activity"], b["activity"], b["evenness"]) == (0, None, None)
    cli("export", farm, "days.csv")
    day = next(csv.DictReader((cli.folder / "days.csv").read_text("utf-8-sig").splitlines()))
    assert float(day["kg_per_m2"]) == pytest.approx(2 * 0.48, rel=0.05)
    found = client.houses.floor_map(pen, f"{farm}/cameras/b", "day")
    birds = np.reshape(found.birds, (-1, found.columns))
    assert [birds[:, :15].sum(), birds[:, 15:].sum()] == pytest.approx([6, 0], abs=0.3)
    assert sum(found.area_m2) == pytest.approx(12.5)
    cli("house", "map", pen, "a", "map.jpg")
    assert Image.open(cli.folder / "map.jpg").width == 960
    with refused("NOT_FOUND", "no counted frame"):
        client.houses.floor_map(pen, f"{farm}/cameras/c")
    small = "0,0,0.2,0,0.2,0.2,0,0.2"
    said = cli(*measure[:4], small, "--width", "0.1", "--length", "1").stdout
    assert f"2.5 m² of house.\nWith its 12 birds, that is {a['birds_in_view'] / 2.5:.1f} " in said
    assert "Choose a larger rectangle" in said


def test_hours_and_days_come_in_pages_and_a_paused_pen_adds_nothing(client):
    pen = f"{(farm := new_farm(client, pens={'pen': HOUSE}))}/pens/pen"
    times = [ago(days=days) for days in (3, 2, 1)]
    client.book.pause(pen)
    send_all(client, f"{farm}/cameras/cam", [(t, picture(12, "chicken")) for t in (*times, ago())])
    counted(client, pen, 4)
    for period in ("hour", "day"):
        found = list(client.houses.periods(pen, period, page_size=2))
        assert [each.house.frames for each in found] == [1, 1, 1]
        assert list(client.houses.periods(pen, period, times[1], times[1] + SECOND)) == found[1:2]
    assert found[0].house.birds_per_m2 is None
    with refused("FAILED_PRECONDITION", "only for chickens"):
        list(client.houses.periods(f"{(pigs := new_farm(client))}/pens/pen", "hour"))
    with refused("FAILED_PRECONDITION", "sees no chicken pen"):
        client.houses.measure(f"{pigs}/cameras/cam", CORNERS, 2, 2)


def test_an_accepted_view_carries_the_rectangle_and_its_strayed_frames_add_nothing(client):
    cameras = {"cam": {"handheld": False, "views": [{"pen": "pen"}]}}
    farm = new_farm(client, pens={"pen": HOUSE}, cameras=cameras)
    camera, pen, start = f"{farm}/cameras/cam", f"{farm}/pens/pen", ago()
    client.houses.measure(camera, CORNERS, 2, 2)
    for first, last, right in ((0, 3, 0), (3, 9, 0.1)):
        times = (start + (1 + 10 * n) * SECOND for n in range(first, last))
        send_all(client, camera, [(time, shifted_picture(right)) for time in times])
        usable = sum(frame.count is not None for frame in counted(client, pen, last))
    assert sum(hour.house.frames for hour in client.houses.periods(pen, "hour")) == usable < 9
    assert client.accept_view(camera).views[0].floor_area_m2 == pytest.approx(25, rel=0.03)
    (moved,) = client.get_farm(farm).cameras
    assert moved.rectangle.corners[0].x == pytest.approx(0.4, abs=0.01)


def test_real_birds_open_no_alert_until_they_are_pasted_into_a_pile(client, data, counters):
    """Two pens see the same footage, and one of them then the pile, so one check judges both."""
    clip = str(data / "clips/broilers-house.mp4")
    frames = [item.open().reduced(1) for item in read_inputs([clip], 1)]
    density = counters["chicken"].count(frames[-1]).density
    piles = [piled(frames[-n], density, (0.5, 0.55), 80, n) for n in range(1, 5)]
    house = {"species": "SPECIES_CHICKEN", "alert_after_seconds": 12}
    lately = {"calm": frames[-4:], "piled": piles}
    cameras = {name: {"handheld": False, "views": [{"pen": name}]} for name in lately}
    farm = new_farm(client, pens=dict.fromkeys(lately, house), cameras=cameras)
    for name, last in lately.items():
        # Also five minutes later on those days, in case an hour ends meanwhile.
        times = [ago(days=days, minutes=minutes) for days in (2, 1) for minutes in (0, -5)]
        times += [ago(minutes=minutes) for minutes in (3, 2, 1, 0)]
        for n, (time, pixels) in enumerate(zip(times, [*frames[:4], *last], strict=True), 1):
            send_all(client, f"{farm}/cameras/{name}", [(time, encode_jpeg(pixels))])
            counted(client, f"{farm}/pens/{name}", n)
    (alert,) = eventually(lambda: list(client.alerts.of(farm, include_resolved=True)))
    assert (enum_word(alert, "kind"), alert.subject) == ("crowding", f"{farm}/pens/piled")
    assert "at the middle of camera piled's picture" in alert.message
