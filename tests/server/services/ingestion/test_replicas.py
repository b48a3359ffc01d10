"""Two pullers on one database. Their cameras' addresses can't be read, so none is called."""

from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event

from barncount.server.services.ingestion.pulling import Puller
from barncount.server.store.vault import Vault
from tests.server.store.test_store import FARM, save


@contextmanager
def statements():
    def note(_connection, _cursor, statement, *_):
        seen.append(statement)

    seen = []
    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", note)


@pytest.fixture
def pullers(database):
    save(database, FARM)
    return [Puller(database, None, None, Vault("A" * 43 + "="), None, 3600) for _ in range(2)]


def shares(pullers):
    for puller in pullers * 4:
        puller._follow_leases()
    return [{camera.name for camera in puller._running} for puller in pullers]


def test_cameras_are_read_again_only_after_a_change(database, pullers):
    assert shares(pullers) == [{"c0", "c1"}, {"c2", "c3"}]
    with statements() as seen:
        shares(pullers)
    assert seen
    assert not [statement for statement in seen if "FROM cameras" in statement]

    save(database, FARM.without_camera("c3"))
    pullers[0].cameras_changed()
    assert shares(pullers) == [{"c0", "c1"}, {"c2"}]


def test_only_one_replica_expires_and_packs(pullers):
    shares(pullers)
    assert sorted(puller.is_first() for puller in pullers) == [False, True]
