"""A limit on how much the threads of a process may hold at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Allowance:
    def __init__(self, total: int) -> None:
        self._total = self._left = total
        self._next_in_line, self._returned = threading.Lock(), threading.Condition()

    @contextmanager
    def taking(self, amount: int) -> Iterator[None]:
        """Whoever waits holds up those behind, or a large amount might never be free."""
        amount = min(amount, self._total)
        with self._next_in_line, self._returned:
            self._returned.wait_for(lambda: self._left >= amount)
            self._left -= amount
        try:
            yield
        finally:
            with self._returned:
                self._left += amount
                self._returned.notify()
