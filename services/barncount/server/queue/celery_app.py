"""Celery carries only the ids of leased rows, so a message may be lost or come twice."""

import ssl
from functools import cached_property
from typing import Any, Literal, TypeAlias

from redis import Redis

from barncount.common.errors import OutageError
from barncount.server.queue.connection import outages

Kind: TypeAlias = Literal["recounts", "training"]


def queue_name(kind: Kind) -> str:
    """Also the name of its one task."""
    return f"barncount.{kind}"


def make_app(redis_url: str) -> Any:
    from celery import Celery  # Slow to load, and often unused.

    app = Celery("barncount", set_as_current=False)
    app.conf.update(
        # These two outrank a CELERY_BROKER_URL that is meant for another app.
        broker_read_url=redis_url,
        broker_write_url=redis_url,
        broker_use_ssl=redis_url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 5},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        task_publish_retry=False,
        task_ignore_result=True,
        task_acks_late=True,
        # With a limit, an ack lost in a Redis restart would block the worker for ever. The solo
        # pool fetches nothing while it works, so it still takes one task at a time.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
    )
    return app


class TaskQueue:
    def __init__(self, redis: Redis, redis_url: str, kind: Kind) -> None:
        self._redis: Any = redis
        self._url, self._name = redis_url, queue_name(kind)

    def waiting(self) -> int:
        with outages():
            return int(self._redis.llen(self._name))

    def send(self, row_id: int) -> None:
        try:
            self._app.send_task(self._name, [row_id], queue=self._name)
        except Exception as error:  # kombu's errors and Redis's share no narrower base.
            raise OutageError("Redis is unavailable") from error

    @cached_property
    def _app(self) -> Any:
        return make_app(self._url)
