"""How many frames make a batch: enough to share its queries, and few enough to end soon."""

_SECONDS = 0.25
_FEWEST_A_THREAD, _MOST_A_THREAD = 4, 64


class BatchSize:
    def __init__(self, threads: int) -> None:
        self._fewest, self._most = _FEWEST_A_THREAD * threads, _MOST_A_THREAD * threads
        self.frames = self._fewest

    def learn(self, frames: int, seconds: float) -> None:
        """It shrinks at once and grows by steps, as a dark or frozen frame takes no time."""
        fitting = int(frames * _SECONDS / max(seconds, 1e-6))
        self.frames = max(self._fewest, min(fitting, self.frames + frames, self._most))
