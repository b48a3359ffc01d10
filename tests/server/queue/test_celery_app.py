import sys

from barncount.server.queue.celery_app import TaskQueue
from tests.servers import Redis, Server, eventually

WORKER = """
import pathlib, sys, time
from barncount.server.queue.celery_app import make_app

def task(number):
    pathlib.Path(f"took-{number}").touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.05)

app = make_app(sys.argv[1])
app.task(name="barncount.recounts")(task)
options = dict.fromkeys(["without_gossip", "without_mingle", "without_heartbeat"], True)
app.Worker(queues=["barncount.recounts"], pool_cls="solo", concurrency=1, **options).start()
"""


def test_a_worker_takes_one_task_at_a_time_and_outlasts_a_lost_ack(tmp_path):
    with Redis(tmp_path / "redis") as redis:
        queue = TaskQueue(redis.client, redis.url, "recounts")
        queue.send(1)
        queue.send(2)
        worker = Server(tmp_path, [sys.executable, "-c", WORKER, redis.url]).start()
        try:
            eventually((tmp_path / "took-1").exists)
            assert queue.waiting() == 1
            redis.stop()
            (tmp_path / "go").touch()
            eventually(lambda: "Couldn't ack" in worker.log)
            redis.start().wait()
            TaskQueue(redis.client, redis.url, "recounts").send(3)
            eventually((tmp_path / "took-3").exists, 60)
        finally:
            worker.stop()
