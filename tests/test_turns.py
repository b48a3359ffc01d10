import queue
import threading

from barncount.common.turns import JOBS_A_THREAD, give_way, take_turns


def order_of(*pauses):
    """One thread runs a job for each, which gives way that many times."""
    jobs, events = queue.Queue(), []

    def job(number):
        events.append(f"start {number}")
        for _ in range(pauses[number]):
            give_way()
        events.append(f"end {number}")
        jobs.task_done()

    for number in range(len(pauses)):
        jobs.put(lambda number=number: job(number))
    threading.Thread(target=take_turns, args=[jobs.get], daemon=True).start()
    jobs.join()
    return events


def test_jobs_that_never_wait_run_one_after_another():
    assert order_of(0, 0) == ["start 0", "end 0", "start 1", "end 1"]


def test_a_thread_has_a_limited_number_of_jobs_under_way():
    events = order_of(*[2] * 3 * JOBS_A_THREAD)
    under_way = [
        sum(1 if event.startswith("start") else -1 for event in events[:end])
        for end in range(len(events) + 1)
    ]
    assert (max(under_way), under_way[-1]) == (JOBS_A_THREAD, 0)


def test_a_row_of_other_jobs_does_not_starve_one_that_gave_way():
    assert order_of(1, 0, 0, 0)[:4] == ["start 0", "start 1", "end 1", "end 0"]
