import threading

import pytest

from barncount.domain.times import MINUTE
from barncount.server.services.counting.pool import Pool
from barncount.server.store.frames import FROZEN, Frame
from barncount.server.store.results import Job


@pytest.mark.parametrize(
    ("animals", "repeated", "expected"),
    [
        pytest.param(6, False, (None, FROZEN), id="pigs that never move"),
        pytest.param(0, False, (0, None), id="an empty pen"),
        pytest.param(0, True, (None, FROZEN), id="an empty pen without noise"),
    ],
)
def test_a_picture_that_has_been_still_for_minutes(animals, repeated, expected):
    job = Job(Frame(1, 1, 2 * MINUTE, 0, b"", 0, still_since=0, repeated=repeated), [])
    outcome = job.unseen() or job.outcome(animals, None, {}, b"")
    assert (outcome.count, outcome.reason) == expected


def test_low_priority_work_waits_for_all_other():
    pool, order, gate = Pool(1, "test"), [], threading.Event()
    pool.submit(gate.wait)
    futures = [
        pool.submit(lambda name=name: order.append(name), low_priority=name.startswith("recount"))
        for name in ("recount 1", "live 1", "recount 2", "live 2")
    ]
    gate.set()
    for future in futures:
        future.result()
    assert order == ["live 1", "live 2", "recount 1", "recount 2"]
