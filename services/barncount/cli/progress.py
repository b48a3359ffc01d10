"""Progress on standard error: a bar in a terminal, a line now and then in a log."""

import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_BAR_AFTER, _LINE_EVERY = 1, 10


class ProgressDisplay(ExitStack):
    """Short runs show nothing."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title
        self._bar: Progress | None = None
        self._shown = time.monotonic()

    def update(self, done: float, note: str = "") -> None:
        waited = time.monotonic() - self._shown
        if not sys.stderr.isatty():
            if waited > _LINE_EVERY:
                print(f"{self._title}: {min(done, 1):.0%} {note}".rstrip(), file=sys.stderr)
                self._shown = time.monotonic()
        elif waited > _BAR_AFTER:
            bar = self._bar = self._bar or self._start_bar()
            bar.update(bar.task_ids[0], completed=done, description=f"{self._title} {note}")

    def _start_bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import Progress

        # Results that share the terminal print above the bar; piped ones are left alone.
        console = Console(stderr=True, soft_wrap=True, highlight=False)
        bar = Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty())
        bar.add_task(self._title, total=1)
        return self.enter_context(bar)
