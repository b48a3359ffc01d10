"""Hours and days of made-up density maps, written into the database by the test's own clock."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import DAY, HOUR, MINUTE, SECOND, now
from barncount.inference.marks import Density
from barncount.local.inputs import read_inputs
from barncount.server.services.alerts.house_findings import house_findings
from barncount.server.store.floors import add_to_floors, read_hours
from barncount.server.store.frames import Frame
from barncount.server.store.lookup import find_pen, view_revisions
from barncount.server.store.results import Job, Outcome, Share
from barncount.server.store.schema.houses import floor_hours, floor_minutes
from tests.piles import cleared, held_still
from tests.server.store.test_store import save

NOON = now() // DAY * DAY + 12 * HOUR
FEEDER = np.s_[8:16, 4:16]


def flock(seed, birds=200, columns=60):
    """Birds anywhere in those columns, and 40 more at a feeder."""
    draw, density = np.random.default_rng(seed), np.zeros((40, 60))
    np.add.at(density, (draw.integers(40, size=birds), draw.integers(columns, size=birds)), 1)
    density[FEEDER] += 40 / density[FEEDER].size
    return density


def piled(seed):
    density = flock(seed)
    density[30:38, 48:56] += 0.75
    return density


class House:
    def __init__(self, database):
        self.database = database
        cameras = {name: Camera((View("house", floor=name),), "") for name in "ab"}
        save(database, Farm("north", "Asia/Kolkata", {"house": Pen("chicken")}, cameras))

    def sees(self, *frames, camera=1):
        with self.database.write() as connection:
            views = view_revisions(connection, "camera", [camera])[camera]
            shares = {views[0].id: Share()}
            written = [
                (
                    Job(Frame(0, camera, at, at, b"", 0, at, False), views),
                    Outcome("counted", by_view=shares, marks=Density(density).pack()),
                )
                for at, density in frames
            ]
            add_to_floors(connection, written)

    def has_usual_days(self, flock=flock):
        for start in (NOON - day * DAY - hour * HOUR for day in (1, 2) for hour in range(-1, 4)):
            for camera in (1, 2):
                self.sees(*((start + n * 10 * SECOND, flock(n)) for n in range(3)), camera=camera)

    def findings(self, moment):
        with self.database.read() as connection:
            pens = [find_pen(connection, "north", "house")]
            return {each.kind: each for each in house_findings(connection, pens, moment)}

    def hours(self):
        with self.database.read() as connection:
            return read_hours(connection, maps=True)


@pytest.fixture
def house(database):
    return House(database)


def test_frames_add_up_in_the_farms_hours_at_one_in_ten_seconds_from_any_number_of_writers(house):
    house.sees(*((NOON + n * SECOND, flock(n)) for n in range(30)))
    with ThreadPoolExecutor(4) as writers:
        frames = [(NOON + (30 + 2 * n) * MINUTE, flock(n)) for n in range(12)]
        list(writers.map(house.sees, frames))
    hours = house.hours()
    assert list(hours) == [(1, NOON - HOUR // 2), (1, NOON + HOUR // 2)]
    assert [(each.frames, each.pairs) for each in hours.values()] == [(4, 3), (12, 0)]
    for each in hours.values():
        assert [each.birds, each.grid.sum()] == pytest.approx([240 * each.frames] * 2, rel=1e-3)


def test_a_pile_is_an_alert_after_three_minutes_and_a_feeder_never(house):
    def crowding(minute, density):
        house.sees((moment := NOON + minute * MINUTE, density))
        return house.findings(moment)["crowding"]

    nothing_is_usual = [crowding(n - 10, piled(n)).holds for n in range(4)]
    assert nothing_is_usual == [None, None, None, False]
    house.has_usual_days()
    assert not any(crowding(n, flock(n + 10)).holds for n in range(4))
    found = [crowding(n, piled(n)) for n in range(4, 8)]
    assert [each.holds for each in found] == [None, None, None, True]
    assert "at the bottom right of camera a's picture" in found[-1].message
    assert found[-1].pictures[0].captured_at == NOON + 7 * MINUTE
    assert house.findings(NOON + 25 * MINUTE)["crowding"].holds is None  # The camera has stopped.
    assert crowding(8, flock(0)).holds is False


@pytest.mark.parametrize(
    ("index", "changed"),
    [("activity", lambda n: flock(0)), ("evenness", lambda n: flock(n, columns=25))],
)
def test_a_fall_is_an_alert_after_three_hours_though_a_camera_is_down(house, index, changed):
    def after_an_hour(hour, birds):
        start = NOON + hour * HOUR
        house.sees(*((start + n * 10 * SECOND, birds(n)) for n in range(3)))
        return {k: v.holds for k, v in house.findings(start + HOUR).items() if k != "crowding"}

    house.has_usual_days()
    quiet = {"activity": False, "evenness": False}
    assert after_an_hour(-3, flock) == quiet
    found = [after_an_hour(hour, changed) for hour in (-2, -1, 0)]
    assert [each.pop(index) for each in found] == [None, None, True]
    assert not any(found[-1].values())
    assert after_an_hour(1, flock) == quiet


def test_real_birds_raise_an_alert_if_still_or_gone_from_one_half_but_not_in_a_new_place(
    house, data, counters
):
    def counted(frames):
        return [counters["chicken"].count(frame).density for frame in frames]

    def alerts(camera_sees):
        for hour in (3, 2, 1):
            house.sees(*((NOON - hour * HOUR + n * 10 * SECOND, camera_sees[n]) for n in range(3)))
        house.sees(*((NOON + n * MINUTE, camera_sees[n % 3]) for n in range(4)))
        found = house.findings(NOON + 3 * MINUTE)
        with house.database.write() as connection:
            connection.execute(floor_hours.delete().where(floor_hours.c.start > NOON - DAY // 2))
            connection.execute(floor_minutes.delete())
        return {kind for kind, finding in found.items() if finding.holds}

    clip = read_inputs([str(data / "clips/broilers-house.mp4")], 3)
    filmed = counted(frames := [item.open().reduced(1) for item in clip])
    house.has_usual_days(filmed.__getitem__)
    assert alerts(filmed) == alerts([each[:, ::-1] for each in filmed]) == set()
    assert alerts(counted(held_still(frames[0], n) for n in range(3))) == {"activity"}
    assert alerts(counted(map(cleared, frames))) == {"evenness"}
