import threading

from barncount.server.services.counting.pool import Pool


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
