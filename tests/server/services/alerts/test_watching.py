"""Alerts over hours of counts, written straight into the database by the test's own clock."""

from dataclasses import replace

import pytest
from sqlalchemy import Engine, event

from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.pauses import Pause
from barncount.domain.times import DAY, HOUR, MINUTE, SECOND, now
from barncount.server.services.alerts.messages import alert_message
from barncount.server.services.alerts.watcher import check_for_alerts
from barncount.server.store import schema
from barncount.server.store.alerts import alerts_where
from barncount.server.store.book import add_entry, settle
from barncount.server.store.frames import Frame, insert_frames
from barncount.server.store.lookup import find_farm, find_pen, view_revisions
from barncount.server.store.pauses import set_pause
from barncount.server.store.results import Job, Outcome, Share, insert_results
from tests.server.services.alerts.estate import Estate
from tests.server.store.test_store import save

STEP = 5 * MINUTE


class Barn:
    """A pen for each camera. Its time starts at a midnight in UTC."""

    def __init__(self, database, **pen):
        self.database, self.time = database, (now() // DAY + 1) * DAY
        pen = Pen("pig", **{"expected_count": 30, "alert_after_seconds": 1800} | pen)
        self.farm = Farm(
            "north", "UTC", dict.fromkeys("ab", pen), {n: Camera((View(n),), "") for n in "ab"}
        )
        save(database, self.farm)

    def passes(self, minutes, a=30, b=30, model="pig:1", step=STEP):
        """Each camera counts that many, or is "dark", or is None for silent."""
        for _ in range(minutes * MINUTE // step):
            self.time += step
            for camera, count in ((1, a), (2, b)):
                self.write(camera, self.time, count, model)
            with self.database.read() as connection:
                row = find_farm(connection, "north")
            check_for_alerts(self.database, row, self.time)

    def write(self, camera, moment, count, model="pig:1", pass_id=0):
        with self.database.write() as connection:
            frame, views = (
                Frame(0, camera, moment, moment, b"", 0, moment, False),
                view_revisions(connection, "camera", [camera])[camera],
            )
            outcome = Outcome(
                "counted", None, count, {views[-1].id: Share(count, count)}, model=model
            )
            if count is not None:
                (frame_id,) = insert_frames(connection, [frame]).values()
                job = Job(replace(frame, id=frame_id), views)
                insert_results(
                    connection,
                    pass_id,
                    [(job, Outcome("unusable", "too dark") if count == "dark" else outcome)],
                )

    def books(self, kind, animals):
        with self.database.write() as connection:
            add_entry(connection, 1, self.time, kind, animals)
            settle(connection, 1)

    @property
    def alerts(self):
        with self.database.read() as connection:
            rows = alerts_where(connection, schema.alerts.alerts.c.opened_at.is_not(None))
        return [
            (row.kind, row.subject[-1], "resolved" if row.resolved_at else "open") for row in rows
        ]

    @property
    def shown(self):
        """The newest of each kind."""
        with self.database.read() as connection:
            return {row.kind: alert_message(row) for row in alerts_where(connection)[::-1]}

    @property
    def bias(self):
        with self.database.read() as connection:
            return find_pen(connection, "north", "a").bias


@pytest.fixture
def barn(database):
    return lambda **pen: Barn(database, **pen)


def test_a_loss_opens_one_alert_through_noise_and_the_book_resolves_it(barn):
    barn = barn()
    barn.passes(30)
    barn.passes(15, a=20)
    barn.passes(30)
    assert barn.alerts == []
    for count in (26, 26, 27, 26, 28, 26):
        barn.passes(20, a=count)
    assert barn.alerts == [("count", "a", "open")]
    barn.books("death", 4)
    barn.passes(5, a=26)
    assert barn.alerts == [("count", "a", "resolved")]


def test_a_sale_that_is_booked_at_once_is_no_alert(barn):
    barn = barn()
    barn.passes(40)
    barn.books("sale", 20)
    barn.passes(60, a=10)
    assert barn.alerts == []


def test_a_hand_count_shows_the_bias_and_a_change_from_it_is_an_alert(barn):
    barn = barn()
    barn.passes(40, a=27)
    assert barn.bias is None
    barn.books("hand_count", 30)
    barn.passes(40, a=27)
    assert (barn.bias.by_camera, barn.alerts) == (27, [])
    barn.passes(40, a=24)
    assert barn.alerts == [("count", "a", "open")]
    barn.passes(5, a=24, model="north:1")
    assert barn.bias is None


@pytest.mark.parametrize("booked", ["not at all", "too early"])
def test_a_hand_count_is_not_compared_with_animals_that_have_left(barn, booked):
    barn = barn(expected_count=12)
    if booked == "too early":
        barn.books("sale", 4)
    barn.passes(25, a=12, b=12)
    for second in (10, 20, 30):
        barn.write(1, barn.time + second * SECOND, 8)
    barn.time += MINUTE
    barn.books("hand_count", 8)
    for minutes in (5, 60):
        barn.passes(minutes, a=8, b=12)
        assert (barn.bias.by_camera, barn.alerts) == (8, [])


def test_a_hand_count_just_before_a_sale_is_compared_with_the_hours_before_it(barn):
    barn = barn()
    barn.passes(25, a=28)
    for second in (10, 20, 30):
        barn.write(1, barn.time + second * SECOND, 27 + second // 30 * 2)
    barn.time += MINUTE
    barn.books("hand_count", 30)
    barn.books("sale", 10)
    barn.passes(5, a=19)
    assert barn.bias.by_camera == 28


def test_one_missing_pig_is_noticed_within_a_day_and_the_book_resolves_it(barn):
    barn = barn(alert_after_seconds=6 * 3600)
    barn.books("hand_count", 30)
    barn.passes(98 * 60, a=28, step=HOUR)
    barn.passes(8 * 60, a=27, step=HOUR)
    assert barn.alerts == []
    barn.passes(12 * 60, a=27, step=HOUR)
    assert barn.alerts == [("count", "a", "open")]
    barn.books("death", 1)
    barn.passes(60, a=27, step=HOUR)
    assert barn.alerts == [("count", "a", "resolved")]


def test_a_camera_that_was_down_for_hours_is_no_loss_in_a_house(database):
    barn = Barn(database)
    house = Pen("chicken", 40, 200, alert_after_seconds=6 * 3600)
    cameras = {name: Camera((View("a", floor=name, floor_area_m2=20),), "") for name in "ab"}
    save(database, Farm("north", "UTC", {"a": house}, cameras))
    barn.books("hand_count", 200)
    for hours, b in ((98, 100), (3, None), (8, 100)):
        barn.passes(hours * 60, a=100, b=b, step=HOUR)
    assert barn.bias.by_camera == 200
    assert "count" not in barn.shown


def test_a_bias_is_kept_through_later_deaths_and_ends_when_the_pen_is_emptied(barn):
    barn = barn()
    barn.books("hand_count", 30)
    counted_at = barn.time
    barn.passes(10, a=27)
    barn.time += 3 * DAY
    barn.passes(5, a=27)
    for minutes in range(11, 30):  # These would show if the hand count were compared again.
        barn.write(1, counted_at + minutes * MINUTE, 28)
    barn.time += DAY
    barn.books("death", 1)
    barn.passes(5, a=26)
    assert barn.bias.by_camera == 27
    barn.books("sale", 29)
    barn.books("arrival", 30)
    barn.passes(5)
    assert barn.bias is None


def test_a_paused_pen_and_its_camera_raise_no_alert(barn):
    barn = barn()
    barn.passes(40, a=10)
    with barn.database.write() as connection:
        set_pause(connection, 1, Pause(barn.time, barn.time + HOUR))
    barn.passes(55, a=None)
    assert barn.alerts == [("count", "a", "resolved")]
    barn.passes(20, a=None)
    assert barn.alerts[0] == ("camera", "a", "open")
    assert barn.shown["camera"].title == "Camera a of pen a gives no usable picture"
    assert barn.shown["camera"].pens == ["farms/north/pens/a"]


def test_old_frames_and_recounts_raise_nothing(barn):
    barn = barn()
    for step in range(24):
        barn.write(1, barn.time - 3 * HOUR + step * STEP, 5)
    barn.passes(5, a=None, b=None)
    with barn.database.write() as connection:
        row = dict.fromkeys(
            (
                "created_at",
                "start",
                "end",
                "last_frame_id",
                "frames",
                "frames_done",
                "frames_without_picture",
            ),
            0,
        )
        named = {"farm_id": 1, "request_id": "", "spec": {}, "state": "succeeded", "message": ""}
        connection.execute(schema.tasks.recounts.insert().values(id=1, active=True, **row, **named))
    for step in range(1, 60):
        barn.write(1, barn.time + step * MINUTE + 1, 5, pass_id=1)
    barn.passes(60)
    assert barn.alerts == []


def test_lights_off_is_no_alarm_but_a_dark_day_is(barn):
    barn = barn(counting_hours="02:00-20:00")
    barn.passes(115, a="dark", b=0)
    assert barn.alerts == []
    barn.passes(30, a="dark")
    assert barn.alerts == [("camera", "a", "open")]
    barn.passes(20)
    assert barn.alerts == [("camera", "a", "resolved")]


def test_a_farm_whose_link_is_down_has_one_alert(barn):
    barn = barn()
    barn.passes(10)
    barn.passes(5, a=None)
    barn.passes(60, a=None, b=None)
    assert barn.alerts == [("link", "h", "open")]
    barn.passes(5, a=None)
    barn.passes(20)
    assert barn.alerts == [("link", "h", "resolved")]


def test_overstocking_follows_the_weight_and_ends_with_the_pen(barn):
    barn = barn(floor_area_m2=18, mean_weight_kg=85)
    barn.passes(40)
    assert barn.alerts == []
    heavier = replace(barn.farm.pens["a"], mean_weight_kg=86)
    save(barn.database, replace(barn.farm, pens=barn.farm.pens | {"a": heavier}))
    barn.passes(5)
    assert barn.alerts == [("overstocked", "a", "open")]
    save(barn.database, barn.farm.without_pen("a"))
    barn.passes(5, a=None)
    assert barn.alerts == [("overstocked", "a", "resolved")]


def test_an_open_alert_quotes_the_book_as_it_is_now(barn):
    barn = barn()
    barn.passes(40, a=20)
    barn.books("sale", 7)
    barn.passes(5, a=21)
    assert barn.shown["count"].message == "The camera counts 21, and the book has 23."
    barn.books("death", 1)
    barn.passes(15, a=None)
    assert barn.shown["count"].message == "The camera last counted 21, and the book has 22."


def test_frames_that_arrive_late_reach_the_bias(barn):
    barn = barn()
    barn.books("hand_count", 30)
    counted_at = barn.time
    barn.passes(60, a=None)
    barn.passes(5, a=27)
    assert barn.bias is None
    for minutes in range(1, 30):
        barn.write(1, counted_at + minutes * MINUTE, 28)
    barn.passes(65, a=27)
    assert barn.bias.by_camera == 28


def test_a_check_makes_as_many_queries_for_forty_pens_as_for_two(database):
    """Through hand counts, a new hour, and alerts that open, last and resolve in every pen."""

    def note(*_):
        queries[-1] += 1

    estate, by_farm = Estate(database, farms=2, pens=40), {}
    few, many = estate.farms
    with database.write() as connection:
        table = schema.farms.pens
        connection.execute(table.update().where(table.c.id.between(3, 40)).values(removed=True))
    estate.count_by_hand()
    for count in (30, 30, 20, 21, 30):
        estate.write(35, lambda _, count=count: count)
        for farm in (few, many):
            (queries := by_farm.setdefault(farm, [])).append(0)
            event.listen(Engine, "before_execute", note)
            check_for_alerts(database, farm, estate.time)
            event.remove(Engine, "before_execute", note)
    assert by_farm[few] == by_farm[many]
    with database.read() as connection:
        assert [bool(row.resolved_at) for row in alerts_where(connection)] == [True] * 42


def test_a_house_is_off_only_where_its_book_is_outside_the_range(database):
    barn = Barn(database)
    house = Pen("chicken", 1000, 2400, alert_after_seconds=1800)
    cameras = {name: Camera((View("a", floor=name, floor_area_m2=20),), "") for name in "ab"}
    save(database, Farm("north", "UTC", {"a": house}, cameras))
    barn.passes(40, a=30, b=50)
    assert barn.alerts == []
    barn.books("arrival", 20_000)
    barn.passes(40, a=30, b=50)
    assert barn.shown["count"].message.startswith("The cameras estimate 2,000, from ")
