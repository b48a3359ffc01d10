"""The server's clock is ahead for a moment, and then right again."""

import time
from contextlib import contextmanager

import pytest
from sqlalchemy import insert, select, update

from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import DAY, HOUR, MINUTE, now
from barncount.server.services.aggregation.inventories import farm_inventory
from barncount.server.services.alerts.sending.webhooks import WebhookOutbox
from barncount.server.services.alerts.watcher import watch_next_farm
from barncount.server.services.ingestion import retention
from barncount.server.store import backlog, leases, schema
from barncount.server.store.camera_memories import Memory, recall, remember
from barncount.server.store.camera_states import camera_states
from barncount.server.store.lookup import find_farm
from barncount.server.store.objects import open_objects
from barncount.server.store.results import Outcome, record_results
from tests.server.store.test_store import VAULT, add_job, record, save

FARM = Farm("north", "UTC", {"pen": Pen("pig")}, {"cam": Camera((View("pen"),), "rtsp://a.test")})


@pytest.fixture(autouse=True)
def _farm(database):
    save(database, FARM)


@contextmanager
def clock_ahead(by=DAY):
    true_time = time.time_ns
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: true_time() + 1000 * by)
        yield


def test_a_frame_dated_tomorrow_does_not_hide_that_the_camera_has_gone_dark(database):
    record(database, add_job(database, now() - HOUR, now()), 7)
    with clock_ahead():
        record(database, add_job(database, now(), now()), 9)
    dark = add_job(database, now(), now())
    with database.write() as connection:
        record_results(connection, [(dark, Outcome("unusable", "too dark"))])
        (pen,) = farm_inventory(connection, find_farm(connection, "north")).pens
        assert (pen.state, pen.estimate.count) == (pen.STATE_STALE, 7)
        assert [camera.state for camera in camera_states(connection)] == ["unusable"]


def test_the_next_check_for_alerts_is_not_put_off(database):
    with clock_ahead():
        assert watch_next_farm(database)
    assert [watch_next_farm(database) for _ in range(2)] == [True, False]


def test_a_webhooks_retry_is_not_put_off(database):
    unreadable = dict.fromkeys(("origin", "sealed_url", "sealed_secret", "fault"), "")
    delivery = {"event_id": "", "body": "", "attempts": 0, "due_at": 0}
    with database.write() as connection:
        connection.execute(insert(schema.alerts.webhooks).values(id=1, farm_id=1, **unreadable))
        connection.execute(insert(schema.alerts.deliveries).values(webhook_id=1, **delivery))
    sender = WebhookOutbox(database, VAULT, None)
    with clock_ahead():
        assert sender.step()
    assert sender.step()


def test_frames_and_cameras_are_taken_from_a_holder_that_died_meanwhile(database):
    job = add_job(database, now(), now())
    with database.write() as connection:
        with clock_ahead():
            backlog.lease(connection, "pig", 9, 9, MINUTE)
            leases.take_share(connection, "dead", MINUTE)
        assert backlog.lease(connection, "pig", 9, 9, MINUTE) == [job.frame.id]
        assert [each.name for each in leases.take_share(connection, "live", MINUTE)] == ["cam"]


def test_a_camera_goes_on_remembering_its_scale(database):
    with database.write() as connection:
        remember(connection, [Memory(1, now() + DAY, scale=100)])
        remember(connection, [Memory(1, now(), scale=200)])
        assert recall(connection, [1])[1].scale == 200


def test_a_start_with_the_clock_a_year_ahead_deletes_only_what_was_due(database, tmp_path):
    objects = open_objects(str(tmp_path / "objects"))
    retention.Expiry(database, objects, 30 * DAY).step()
    jobs = [add_job(database, days, now() - days * DAY) for days in (31, 29)]
    for job in jobs:
        objects.put(job.frame.key, b"picture")
        record(database, job, 7)
    with clock_ahead(365 * DAY):
        expiry = retention.Expiry(database, objects, 30 * DAY)
        while expiry.step():
            pass
    assert [objects.get(job.frame.key) for job in jobs] == [None, b"picture"]


def test_expiry_catches_up_after_the_machine_was_off(database, tmp_path):
    add_job(database, 1, now() - 2 * DAY)
    with database.write() as connection:
        connection.execute(
            update(schema.frames.expiry_clock).values(reached=(stopped := now() - DAY))
        )
    retention.Expiry(database, open_objects(str(tmp_path)), 30 * DAY).step()
    with database.read() as connection:
        gained = connection.scalar(select(schema.frames.expiry_clock.c.reached)) - stopped
    assert 10 * MINUTE <= gained < HOUR
