"""Close connections whose clients have stalled. Uvicorn would wait for them for ever."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE_SECONDS = 30.0
_SLOWEST_BYTES_A_SECOND = 500


class ImpatientProtocol(H11Protocol):
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._allow(PATIENCE_SECONDS)

    def data_received(self, data: bytes) -> None:
        self._allow(len(data) / _SLOWEST_BYTES_A_SECOND)
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._allow(PATIENCE_SECONDS)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def _allow(self, seconds: float) -> None:
        """Add to the client's time, which is never more than `PATIENCE_SECONDS`."""
        left = 0.0
        if self._timer:
            left = max(0, self._timer.when() - self.loop.time())
            self._timer.cancel()
        self._timer = self.loop.call_later(min(left + seconds, PATIENCE_SECONDS), self._give_up)

    def _give_up(self) -> None:
        """Unless the delay is ours, as we work on a request that has arrived whole."""
        if not self.cycle or self.cycle.more_body or self.cycle.response_complete:
            self.transport.abort()
