"""Packing changes no answer. Two cameras view one pen, and one of them a second pen too."""

import random
from dataclasses import replace

import pytest
from sqlalchemy import delete, func, insert, select, update

from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import DAY, FOREVER, HOUR, MINUTE, now
from barncount.server.services.aggregation.rollups import refresh
from barncount.server.services.ingestion.packing import Packer
from barncount.server.services.ingestion.retention import Expiry, expire_pictures
from barncount.server.store import backlog, chunks, packs
from barncount.server.store.counts import PenCounts, frame_counts
from barncount.server.store.frames import (
    Frame,
    find_frames,
    forgotten_before,
    frame_at_or_before,
    insert_frames,
)
from barncount.server.store.hours import mark_changed, read_hours
from barncount.server.store.lookup import find_farm, view_revisions
from barncount.server.store.objects import open_objects
from barncount.server.store.recounts import RECOUNTS
from barncount.server.store.results import Job, Outcome, Share, find_outcome, insert_results
from barncount.server.store.schema import frames as tables
from barncount.server.store.schema import tasks
from tests.installations import LEFT, RIGHT
from tests.server.store.test_store import save
from tests.server.test_clock import clock_ahead

VIEWS = {
    "both": (View("a", tuple(LEFT), "x"), View("b", tuple(RIGHT))),
    "one": (View("a", floor="y"),),
}
FARM = Farm(
    "north", "UTC", {"a": Pen("pig"), "b": Pen("pig")}, {n: Camera(v, "") for n, v in VIEWS.items()}
)
START = packs.hour_of(now()) - 40 * DAY
END = START + 3 * HOUR


def made_up(chance, job, model):
    if chance.random() < 0.2:
        return Outcome("unusable", "too dark", model=model)
    shares = {v.id: Share(n := chance.randrange(9), n + 0.25, n - 1, n + 1, 0.5) for v in job.views}
    return Outcome(
        "counted", None, 9, shares, chance.randbytes(9), model, {"scale": 7}, None, 8, 10
    )


def add(database, camera, times, arrived_at=None):
    chance = random.Random(times[0])
    new = [
        Frame(0, camera, t, arrived_at or t + 5, chance.randbytes(16), 1, t, False) for t in times
    ]
    with database.write() as connection:
        ids, views = insert_frames(connection, new), view_revisions(connection, "camera", [camera])
        jobs = [Job(replace(f, id=ids[camera, f.captured_at]), views[camera]) for f in new]
        insert_results(connection, 0, [(job, made_up(chance, job, "pig:1")) for job in jobs])
        mark_changed(connection, [(view.pen_id, t) for view in views[camera] for t in times])
    return jobs


def recount_row(connection, **columns):
    zeros = ("start", "end", "last_frame_id", "frames", "frames_done", "frames_without_picture")
    columns = dict.fromkeys(zeros, 0) | columns
    return RECOUNTS.create(connection, find_farm(connection, "north"), "", {}, **columns)


def recount(database, jobs, pen_id=None):
    jobs = [replace(j, views=[v for v in j.views if pen_id in (None, v.pen_id)]) for j in jobs]
    with database.write() as connection:
        made = recount_row(connection, pen_id=pen_id, active=True)
        chance, model = random.Random(made.id), f"again:{made.id}"
        insert_results(connection, made.id, [(job, made_up(chance, job, model)) for job in jobs])
        return RECOUNTS.change(connection, made, state="succeeded")


def pack_all(database, frames_kept_for=None):
    with database.write() as connection:
        connection.execute(update(tables.expiry_clock).values(reached=now()))
    packer = Packer(database, frames_kept_for)
    while packer.step():
        pass


def rows_left(database):
    with database.read() as connection:
        old = select(func.count()).where(tables.frames.c.captured_at < END)
        return connection.scalar(old)


@pytest.fixture
def jobs(database):
    """Those of the first camera. Each camera also has 60 recent frames, which stay rows."""
    save(database, FARM)
    found = [add(database, camera, range(START + camera, END, 7 * MINUTE)) for camera in (1, 2)]
    for camera in (1, 2):
        add(database, camera, range(now() - HOUR, now() - HOUR + 60))
    return found[0]


def answers(database, recounts=()):
    found, chance = [], random.Random(1)
    spans = [sorted(chance.randrange(START - HOUR, END + HOUR) for _ in "ab") for _ in range(4)]
    spans += [(-1, END), (START + 1, START + 7 * MINUTE + 1)]
    for flags in range(2 ** len(recounts)):
        with database.write() as connection:
            for place, each in enumerate(recounts):
                RECOUNTS.change(connection, each, active=bool(flags >> place & 1))
            for pen, own in view_revisions(connection, "pen", [1, 2]).items():
                for after, until in spans:
                    counts = PenCounts(connection, pen, after)
                    found += [sorted(counts.between(after, until)), counts.models(until)]
                    found += [counts.newest(until, [view]) for view in own]
                    page = connection, pen, (after, 1), (until, 2), 20
                    found += [frame_counts(*page), frame_counts(*page, newest_first=True)]
            for span in spans:
                found += [frame := frame_at_or_before(connection, 1, span[1])]
                found += [
                    frame and find_outcome(connection, frame),
                    find_frames(connection, 1, span, 12),
                ]
    return found


def test_every_answer_stays_the_same_with_late_frames_and_any_recounts(database, jobs):
    recounts = recount(database, jobs[3:20]), recount(database, jobs[10:], pen_id=2)
    pack_all(database)
    assert rows_left(database) == 0
    add(database, 1, range(START + 9, END, 25 * MINUTE), arrived_at=now() - 3 * DAY)
    add(database, 1, [now()])
    mixed = answers(database, recounts)
    pack_all(database)
    assert (rows_left(database), answers(database, recounts)) == (0, mixed)
    with database.write() as connection:
        for camera in (1, 2):
            for hour in range(START, END, HOUR):
                packs.unpack_next(connection, camera, hour, END)
        assert connection.scalar(select(func.count()).select_from(tables.view_packs)) == 0
    assert answers(database, recounts) == mixed


def test_unpacking_gives_the_rows_that_were_packed(database, jobs):
    def rows():
        with database.read() as connection:
            stored = (tables.frames, tables.results, tables.counts)
            return [connection.execute(select(t).order_by(*t.primary_key)).all() for t in stored]

    recount(database, jobs[3:20])
    before = rows()
    pack_all(database)
    with database.write() as connection:
        assert packs.count_packed(connection, 1, START + 2, END - 6 * MINUTE) == len(jobs) - 2
        for camera in (1, 2):
            reached = 0
            while reached < END:
                reached = packs.unpack_next(connection, camera, reached, END)
    assert rows() == before


def test_frames_that_wait_or_have_just_arrived_stay_rows(database, jobs):
    add(database, 1, [START + 9], arrived_at=now())
    with database.write() as connection:
        backlog.enqueue(connection, {backlog.Lane(1, "pig", late=True): [jobs[4].frame.id]})
    pack_all(database)
    assert rows_left(database) == 2


def test_a_long_recount_keeps_as_rows_only_the_hour_that_it_has_reached(database, jobs):
    pack_all(database)
    span, taken = {"start": START, "end": END}, []
    with database.write() as connection:
        made = recount_row(connection, **span, last_frame_id=jobs[-1].frame.id, active=False)
        own = {"recount_id": made.id, "camera_id": 1, "view_ids": [], "model_ids": []}
        connection.execute(insert(tasks.stretches).values(**own, **span))
    for _ in range(START, END, HOUR):
        with database.write() as connection:
            connection.execute(delete(tasks.chunks))  # As finishing it does.
            assert chunks.cut_chunk(connection, made)
            taken += (ids := chunks.frames_in_chunks(connection, 1))
        pack_all(database)
        assert rows_left(database) == len(ids)
    assert taken == [job.frame.id for job in jobs]


def test_packed_pictures_expire_by_their_own_arrival(database, jobs, tmp_path):
    objects = open_objects(str(tmp_path / "objects"))
    (late,) = add(database, 1, [START + 9], arrived_at=now() - 3 * DAY)
    add(database, 1, [now()])
    for job in (*jobs, late):
        objects.put(job.frame.key, b"picture")
    pack_all(database)
    before = answers(database)[:12]
    while expire_pictures(database, objects, now() - 30 * DAY):
        pass
    assert [job for job in (*jobs, late) if objects.get(job.frame.key)] == [late]
    assert (rows_left(database), answers(database)[:12]) == (0, before)
    with database.read() as connection:
        assert find_frames(connection, 1, (0, END), 99, with_pictures=True) == [late.frame]
        assert {find_outcome(connection, job.frame).marks for job in jobs} == {None}


def hours_in(database, zone):
    save(database, replace(FARM, time_zone=zone))
    for pen in (1, 2):
        refresh(database, pen, 0, FOREVER)
    with database.read() as connection:
        return read_hours(connection, 1, 0, END, 99)


def test_a_new_time_zone_gets_its_hours_from_packs(database, jobs):
    expected, _ = hours_in(database, "Asia/Kolkata"), hours_in(database, "UTC")
    pack_all(database)
    assert len(expected) == 4
    assert hours_in(database, "Asia/Kolkata") == expected


def test_frames_are_deleted_for_age_only_after_their_hours_and_pictures(database, jobs, tmp_path):
    def stored():
        with database.read() as connection:
            return len(find_frames(connection, 1, (0, END), 99))

    pack_all(database)
    expire_pictures(database, open_objects(str(tmp_path)), START + HOUR + MINUTE)
    pack_all(database, 35 * DAY)
    assert stored() == len(jobs)
    hours = hours_in(database, "UTC")
    pack_all(database, 35 * DAY)
    assert stored() == sum(job.frame.captured_at > START + HOUR for job in jobs)
    with database.write() as connection:
        mark_changed(connection, [(1, START)])  # As switching a recount does.
    assert hours_in(database, "UTC") == hours_in(database, "Asia/Kolkata") == hours


def test_a_clock_that_jumps_ahead_where_no_picture_is_kept_spares_frames(database, jobs, tmp_path):
    objects = open_objects(str(tmp_path))
    hours_in(database, "UTC")
    while expire_pictures(database, objects, now() + HOUR):
        pass
    pack_all(database, 50 * DAY)
    with clock_ahead(365 * DAY):
        Expiry(database, objects, 30 * DAY).step()
        packer = Packer(database, 50 * DAY)
        while packer.step():
            pass
    with database.read() as connection:
        assert len(find_frames(connection, 1, (0, END), 99)) == len(jobs)
        assert forgotten_before(connection) < now() - 48 * DAY  # Or new frames would be refused.
