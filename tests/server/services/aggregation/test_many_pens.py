"""Many pens at once, over counts written straight into the database."""

import asyncio
from contextlib import aclosing

import pytest
from sqlalchemy import select

from barncount.common.fields import enum_word, last_part
from barncount.domain.access import Grant
from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import DAY, FOREVER, HOUR, MINUTE, now
from barncount.server.services.aggregation.rollups import keep_up
from barncount.server.services.aggregation.service import AggregationService
from barncount.server.services.aggregation.watching import Watchers
from barncount.server.store import hours
from barncount.server.store.camera_states import camera_states
from barncount.server.store.counts import PenCounts
from barncount.server.store.schema.farms import cameras
from barncount.server.store.schema.history import changes
from barncount.v1 import aggregation_pb2 as pb
from tests.installations import refused
from tests.server.store.test_store import save
from tests.stored_counts import noting_queries, store_frames

KINDS = {"fine": 30, "short": 40, "dark": 30, "new": 50, "half": 30}


def add_farm(database, name, copies=1):
    """`half` has lost the camera of one of its two floors, and `new` was never seen."""
    pens, own_cameras, frames, moment = {}, {}, {}, now()
    for n in range(copies):
        pens |= {f"{kind}{n}": Pen("pig", expected_count=booked) for kind, booked in KINDS.items()}
        own_cameras |= {f"{k}{n}": Camera((View(f"{k}{n}", floor="west"),), "") for k in KINDS}
        own_cameras[f"dead{n}"] = Camera((View(f"half{n}", floor="east"),), "")
        frames |= {
            f"fine{n}": [(moment, 29)],
            f"short{n}": [(moment, 30)],
            f"dark{n}": [(moment - DAY, 30), (moment, None)],
            f"half{n}": [(moment - HOUR, 20), (moment, 20)],
            f"dead{n}": [(moment - HOUR, 10)],
        }
    save(database, Farm(name, "UTC", pens, own_cameras))
    store_frames(database, name, frames)


def overview(database, farm="", farms=None):
    request = pb.GetOverviewRequest(farm=farm)
    return AggregationService(database, None, None).get_overview(request, Grant("read", farms))


def test_an_overview_compares_only_the_counted_pens_and_has_the_worst_first(database):
    save(database, Farm("empty", "UTC"))
    add_farm(database, "north")
    add_farm(database, "south")
    found = overview(database)
    (total,) = found.head_counts
    assert (total.estimate.count, total.expected_count, total.difference) == (118, 140, -22)
    assert (total.counted_pens, total.off_pens, total.unseen_pens) == (4, 2, 6)
    assert [last_part(farm.farm) for farm in found.farms] == ["north", "south", "empty"]
    assert [farm.head_counts[0].difference for farm in found.farms[:2]] == [-11, -11]

    own = overview(database, farms=frozenset({"south"})).attention
    assert [(pen.pen, enum_word(pen, "concern"), pen.HasField("difference")) for pen in own] == [
        ("farms/south/pens/short0", "off", True),
        ("farms/south/pens/new0", "unseen", False),
        ("farms/south/pens/dark0", "unseen", False),
        ("farms/south/pens/half0", "unseen", False),
    ]
    with refused("PERMISSION_DENIED"):
        overview(database, "farms/north", frozenset({"south"}))


def test_the_queries_for_inventories_and_cameras_do_not_grow_with_the_pens(database):
    add_farm(database, "small")
    add_farm(database, "large", copies=12)
    numbers = []
    for farm_id, farm in enumerate(("farms/small", "farms/large"), 1):
        with noting_queries() as statements:
            overview(database, farm)
            with database.read() as connection:
                states = camera_states(connection, cameras.c.farm_id == farm_id)
        numbers.append(len(statements))
    assert numbers[0] == numbers[1] <= 20
    assert {(camera.name[:3], camera.state) for camera in states} == {
        *((name, "online") for name in ("fin", "sho", "hal")),
        ("dar", "unusable"),
        ("dea", "offline"),
        ("new", "waiting"),
    }


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_dark_pens_last_count_is_found_without_reading_its_dark_frames(database):
    add_farm(database, "north")

    def steps():
        taken = []
        with database.read() as connection:
            sqlite = connection.connection.driver_connection
            sqlite.set_progress_handler(lambda: taken.append(1), 10)
            assert PenCounts(connection, 3).newest(FOREVER) < now() - DAY
            sqlite.set_progress_handler(None, 0)
        return len(taken)

    before = steps()
    store_frames(database, "north", {"dark0": [(now() - n * MINUTE, None) for n in range(1000)]})
    assert steps() <= before + 1


def test_hours_that_have_ended_are_rolled_up_unasked(database):
    add_farm(database, "north")
    store_frames(database, "north", {"fine0": [(now() - n * HOUR, 30) for n in range(2, 50)]})
    assert keep_up(database)
    while keep_up(database):
        pass
    with database.read() as connection:
        assert len(hours.read_hours(connection, 1, 0, FOREVER, 100)) == 48
        assert min(connection.scalars(select(changes.c.quarter))) > now() - 2 * HOUR


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_one_replica_at_a_time_rolls_up(database):
    add_farm(database, "north")
    with database.write() as other_replica:
        assert hours.take_turn(other_replica)
        keep_up(database)
        assert not hours.read_hours(other_replica, 3, 0, FOREVER, 1)
    keep_up(database)
    with database.read() as connection:
        assert hours.read_hours(connection, 3, 0, FOREVER, 1)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_watchers_of_a_farm_share_one_reading(database):
    add_farm(database, "north")

    async def watch():
        watchers = Watchers(database)
        streams = [watchers.follow("north") for _ in range(30)]
        assert {len(each.pens) for each in await asyncio.gather(*map(anext, streams))} == {5}
        await streams.pop().aclose()
        store_frames(database, "north", {"new0": [(now(), 50)]})
        with noting_queries() as statements:
            watchers.hear({4})
            updates = await asyncio.gather(*map(anext, streams))
        assert [[pen.estimate.count for pen in each.pens] for each in updates] == [[50]] * 29
        assert len(statements) < 29
        async with aclosing(watchers.follow("north")) as late:
            assert len((await anext(late)).pens) == 5
        with refused("NOT_FOUND"):
            await anext(watchers.follow("nowhere"))
        for stream in streams:
            await stream.aclose()
        await asyncio.sleep(0)
        assert len(asyncio.all_tasks()) == 1

    asyncio.run(watch())
