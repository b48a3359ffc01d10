import os
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from barncount.common.errors import OutageError, SettingsError
from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import DAY, FOREVER, HOUR, now
from barncount.server.services.aggregation.inventories import farm_inventory
from barncount.server.services.ingestion.retention import expire_pictures
from barncount.server.store import backlog, leases, schema
from barncount.server.store.backlog import Lane
from barncount.server.store.book import entries_of
from barncount.server.store.database import Database
from barncount.server.store.farms import load_farm, lock_farm, save_farm
from barncount.server.store.frames import Frame, insert_frames
from barncount.server.store.lookup import find_farm, view_revisions
from barncount.server.store.objects import mark, require_marked
from barncount.server.store.recounts import RECOUNTS
from barncount.server.store.results import Job, Outcome, Share, find_outcome, record_results
from barncount.server.store.vault import Vault
from tests.installations import BARNCOUNT, encryption_key

VAULT = Vault(encryption_key())
CAMERAS = {f"c{n}": Camera((View("pen", floor=str(n)),), f"rtsp://{n}.test") for n in range(4)}
FARM = Farm("north", "UTC", {"pen": Pen("pig")}, CAMERAS)


def save(database, farm, vault=VAULT):
    with database.write() as connection:
        lock_farm(connection, farm.name)
        save_farm(connection, load_farm(connection, farm.name, vault), farm, vault)


def add_job(database, captured_at, arrived_at):
    frame = Frame(0, 1, captured_at, arrived_at, b"digest", 0, captured_at, repeated=False)
    with database.write() as connection:
        (frame_id,) = insert_frames(connection, [frame]).values()
        backlog.enqueue(connection, {Lane(1, "pig", late=False): [frame_id]})
        return Job(replace(frame, id=frame_id), view_revisions(connection, "camera", [1])[1])


def record(database, job, count):
    outcome = Outcome(
        "counted", None, round(count), {job.views[0].id: Share(round(count), count)}, b"marks"
    )
    with database.write() as connection:
        record_results(connection, [(job, outcome)])


def test_the_migrations_give_the_schema(database):
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_of_revision_1_opens_whole(database_url):
    with closing(Database(database_url)) as database:
        database.migrate("1")
        with database.write() as connection:
            for row in (
                "farms VALUES (1, 'north', 'UTC')",
                "pens VALUES (1, 1, 'pen', 'pig', 24, 31, 300, false)",
                "cameras VALUES (1, 1, 'cam', NULL, 10, 1, false, NULL, NULL)",
                f"views VALUES (1, 1, 1, 1, 'pig', '[]', '', NULL, NULL, 1, {FOREVER})",
                "counts VALUES (1, 5, 1, 0, 1, 30)",
            ):
                connection.execute(text(f"INSERT INTO {row}"))
        database.migrate()
        with database.read() as connection:
            assert load_farm(connection, "north", VAULT).pens == {"pen": Pen("pig", 24, 31)}
            (pen,) = farm_inventory(connection, find_farm(connection, "north")).pens
            assert (pen.estimate.count, pen.expected_count) == (30, 31)
            assert [entry.balance for entry in entries_of(connection, 1)] == [31]


def test_an_inventory_mixes_counts_of_revision_3_with_fractional_ones(database_url):
    def birds():
        with database.read() as connection:
            return farm_inventory(connection, find_farm(connection, "north")).pens[0].estimate.count

    with closing(Database(database_url)) as database:
        database.migrate("3")
        with database.write() as connection:
            for row in (
                "farms (id, name, time_zone) VALUES (1, 'north', 'UTC')",
                "pens (id, farm_id, name, species, floor_area_m2, window_seconds, removed) "
                "VALUES (1, 1, 'house', 'chicken', 1000, 300, false)",
                "cameras (id, farm_id, name, every_seconds, revision, removed) "
                "VALUES (1, 1, 'cam', 10, 1, false)",
                f"views VALUES (1, 1, 1, 1, 'chicken', '[]', '', 10, 1000, 0, {FOREVER})",
                "counts VALUES (1, 5, 1, 0, 9, 30)",
            ):
                connection.execute(text(f"INSERT INTO {row}"))
        database.migrate()
        assert birds() == 3000
        record(database, add_job(database, 6, now()), 30.4)
        assert birds() == 3020


def test_services_can_migrate_at_once(database_url):
    command, environment = (
        [*BARNCOUNT, "keys", "bootstrap"],
        {"BARNCOUNT_DATABASE_URL": database_url},
    )
    starting = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in "ab"]
    assert [process.communicate()[0][:4] for process in starting] == [b"bck_"] * 2


def test_a_newer_database_is_used_unless_it_says_otherwise(database):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '99'"))
    database.migrate()
    save(database, FARM)
    with database.write() as connection:
        connection.execute(text("UPDATE compatibility SET oldest_revision = 99"))
    with pytest.raises(SettingsError, match="newer release"):
        database.migrate()


def test_a_wrong_encryption_key_loses_no_address(database):
    save(database, FARM)
    other = Vault("A" * 43 + "=")
    with database.read() as connection:
        misread = load_farm(connection, "north", other)
    save(database, replace(misread, time_zone="Europe/Berlin"), other)
    with database.read() as connection:
        assert load_farm(connection, "north", VAULT).cameras == CAMERAS


def test_live_frames_go_first_and_farms_take_turns(database):
    for name in ("north", "south", "west"):
        save(database, replace(FARM, name=name))
    with database.write() as connection:
        backlog.enqueue(connection, {Lane(1, "pig", late=True): range(900, 903)})
        backlog.enqueue(connection, {Lane(1, "pig", late=False): range(100, 105)})
        backlog.enqueue(connection, {Lane(3, "chicken", late=False): [300]})
        assert backlog.lease(connection, "pig", 2, 2, HOUR) == [100, 101]
        backlog.enqueue(connection, {Lane(2, "pig", late=False): [200, 201]})
        backlog.enqueue(connection, {Lane(2, "pig", late=True): [950]})
        rest = [102, 200, 103, 201, 104, 900, 950, 901, 902]
        assert backlog.lease(connection, "pig", 99, 0, -1) == rest[:5]
        assert backlog.lease(connection, "pig", 99, 99, -1) == rest
        assert backlog.lease(connection, "pig", 99, 99, HOUR) == rest  # Their lease had run out.
        assert backlog.lease(connection, "pig", 99, 99, HOUR) == []


def test_the_first_result_stands(database):
    save(database, FARM)
    job = add_job(database, 1, now())
    record(database, job, 7)
    record(database, job, 9)
    with database.read() as connection:
        assert list(connection.scalars(select(schema.frames.counts.c.animals))) == [7]


def test_replicas_share_the_cameras_and_take_over_from_a_dead_one(database):
    def share(puller, lease=HOUR):
        with database.write() as connection:
            return {camera.name for camera in leases.take_share(connection, puller, lease)}

    save(database, FARM)
    assert (share("one"), share("two")) == (set(CAMERAS), set())
    assert (share("one"), share("two")) == ({"c0", "c1"}, {"c2", "c3"})
    with database.write() as connection:
        connection.execute(text("UPDATE pullers SET leased_until = 0 WHERE name = 'one'"))
    assert share("two") == set(CAMERAS)
    save(database, FARM.without_camera("c0"))
    assert share("two") == {"c1", "c2", "c3"}


def test_pictures_expire_by_arrival_once_counted_and_counts_stay(database, objects):
    save(database, FARM)
    old, waiting, backfilled = (
        add_job(database, captured_at, now() - days * DAY)
        for captured_at, days in ((1, 31), (2, 40), (3, 29))
    )
    orphan = replace(old.frame, arrived_at=now() - 50 * DAY)
    frames = [old.frame, waiting.frame, backfilled.frame, orphan]
    for frame in frames:
        objects.put(frame.key, b"picture")
    record(database, old, 7)
    record(database, backfilled, 8)
    while expire_pictures(database, objects, now() - 30 * DAY):
        pass
    assert [objects.get(frame.key) for frame in frames] == [None, b"picture", b"picture", None]
    with database.read() as connection:
        assert find_outcome(connection, old.frame) == Outcome("counted", None, 7)


def test_the_wrong_store_is_an_outage_and_not_a_missing_picture(objects):
    with pytest.raises(OutageError):
        require_marked(objects)
    mark(objects)
    require_marked(objects)


def test_a_recount_under_way_keeps_its_pictures(database, objects):
    save(database, FARM)
    inside, outside = (add_job(database, time, now() - 2 * DAY) for time in (HOUR, 3 * HOUR))
    for job in (inside, outside):
        objects.put(job.frame.key, b"picture")
        record(database, job, 7)
    with database.write() as connection:
        span, tally = (
            {"start": 0, "end": 2 * HOUR},
            dict.fromkeys(("frames", "frames_done", "frames_without_picture"), 0),
        )
        recount = RECOUNTS.create(
            connection,
            find_farm(connection, "north"),
            "",
            {},
            last_frame_id=9,
            active=False,
            **span,
            **tally,
        )
        connection.execute(
            schema.tasks.stretches.insert().values(
                recount_id=recount.id, camera_id=1, view_ids=[], model_ids=[], **span
            )
        )
    expire_pictures(database, objects, now() - DAY)
    assert [objects.get(job.frame.key) for job in (inside, outside)] == [b"picture", None]
    with database.write() as connection:
        RECOUNTS.change(connection, recount, state="succeeded")
    expire_pictures(database, objects, now() - DAY)
    assert objects.get(inside.frame.key) is None


@pytest.mark.parametrize("kept", [50, 10_000])
def test_a_truncated_database_is_named_in_one_line(barncount, tmp_path, kept):
    with closing(Database(url := f"sqlite:///{tmp_path}/barn.db")) as database:
        database.migrate()
    os.truncate(tmp_path / "barn.db", kept)
    barncount.environment = {"BARNCOUNT_DATABASE_URL": url}
    (line,) = barncount("keys", "bootstrap", status=2).stderr.splitlines()
    assert "the database is damaged" in line
