"""Threads that take low-priority work only when no other waits."""

import itertools
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from barncount.common.turns import take_turns

Outcome = TypeVar("Outcome")


class Pool:
    def __init__(self, threads: int, name: str) -> None:
        self._waiting: queue.PriorityQueue[tuple[bool, int, Callable[[], Any], Future[Any]]]
        self._waiting, self._order = queue.PriorityQueue(), itertools.count()
        for _ in range(threads):
            threading.Thread(target=take_turns, args=[self._next], name=name, daemon=True).start()

    def submit(self, work: Callable[[], Outcome], low_priority: bool = False) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        self._waiting.put((low_priority, next(self._order), work, future))
        return future

    def _next(self, block: bool) -> Callable[[], None]:
        _, _, work, future = self._waiting.get(block)
        return partial(_run, work, future)


def _run(work: Callable[[], Outcome], future: Future[Outcome]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
