"""Tasks for a team's own Celery app and broker. They reach barncount only through its API.

The worker's environment has BARNCOUNT_ADDRESS and BARNCOUNT_API_KEY, so no key is in a message.
Each task opens its own channel, so none crosses a fork.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from celery import shared_task
from google.protobuf.json_format import MessageToDict

from barncount.client import Client
from barncount.client.streams import TEMPORARY
from barncount.client.wire import is_over
from barncount.common.errors import BarncountError, ServiceError
from barncount.domain.times import parse_time
from barncount.v1.common_pb2 import TASK_STATE_SUCCEEDED

_RETRY_SECONDS, _MAX_RETRIES = 30, 120


def _start_recount(
    task: Any, scope: str, start: str | None = None, end: str | None = None, **options: Any
) -> str:
    """Times are ISO 8601, in the farm's zone unless they have an offset. Returns its name.

    The options are those of `Client.recounts.start`. The request id is by default the task's, so
    that a retry or a second delivery starts nothing more.
    """
    with _client(task) as client:
        zone = client.zone_of(scope)
        span = [parse_time(text, zone) if text else None for text in (start, end)]
        options.setdefault("request_id", task.request.id)
        return client.recounts.start(scope, *span, **options).name


def _recount_yesterday(task: Any, scope: str, **options: Any) -> str:
    """The farm's last whole day, once however often it is asked for with these options."""
    with _client(task) as client:
        zone = client.zone_of(scope)
        today = datetime.combine(datetime.now(zone), datetime.min.time(), zone)
        asked = json.dumps([scope, options], sort_keys=True).encode()
        options.setdefault("request_id", f"{today.date()}-{hashlib.sha256(asked).hexdigest()[:16]}")
        return client.recounts.start(scope, today - timedelta(days=1), today, **options).name


def _await_recount(task: Any, name: str, poll_seconds: float = 10) -> dict[str, Any]:
    """It holds no worker while it waits. Returns the recount, and raises unless that succeeded."""
    with _client(task, max_retries=None) as client:
        recount = client.recounts.get(name)
    if not is_over(recount.state):
        raise task.retry(countdown=poll_seconds)
    if recount.state != TASK_STATE_SUCCEEDED:
        raise BarncountError(f"{name} didn't succeed: {recount.message or 'it was cancelled'}")
    return MessageToDict(recount, preserving_proto_field_name=True)


_task = partial(shared_task, bind=True, acks_late=True, max_retries=None)
start_recount = _task(name="barncount.start_recount")(_start_recount)
recount_yesterday = _task(name="barncount.recount_yesterday")(_recount_yesterday)
await_recount = _task(name="barncount.await_recount")(_await_recount)


@contextmanager
def _client(task: Any, max_retries: int | None = _MAX_RETRIES) -> Iterator[Client]:
    try:
        with Client() as client:
            yield client
    except ServiceError as error:
        fault = BarncountError(f"{error.code}: {error}")  # Which any result backend can store.
        if error.code not in TEMPORARY:
            raise fault from None
        raise task.retry(exc=fault, countdown=_RETRY_SECONDS, max_retries=max_retries) from None
