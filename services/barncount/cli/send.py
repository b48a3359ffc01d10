"""barncount send"""

import sys
from collections import Counter, deque
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from barncount.cli.options import CameraArgument
from barncount.cli.progress import ProgressDisplay
from barncount.cli.text import printable
from barncount.errors import BarncountError
from barncount.herd.times import parse_time

if TYPE_CHECKING:
    from barncount.api.inputs import Input

_MAX_EVERY = 366 * 86_400


def send(
    camera: CameraArgument,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Images, videos, folders.")],
    start: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="When the first was captured, in the farm's time zone unless it has an offset. "
            "By default each is dated as it is sent.",
        ),
    ] = None,
    every: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="Time between images, and between video frames."),
    ] = 1,
) -> None:
    """Send pictures and videos as a camera's frames, and wait until all are acknowledged."""
    from barncount.api.inputs import read_inputs
    from barncount.client import Client

    if not 0.001 <= every <= _MAX_EVERY:
        raise BarncountError(
            f"the seconds between frames must be from 0.001 to a year, not {every}"
        )
    tally: Counter[str] = Counter()
    unanswered: deque[Input] = deque()

    def refuse(item: "Input", reason: str) -> None:
        tally["refused"] += 1
        moment = "" if item.time is None else f" at {item.time:g} s"
        print(printable(f"{item.source}{moment}: {reason}"), file=sys.stderr)

    def frames(first: datetime | None) -> Iterator[tuple[str, datetime, bytes]]:
        for item, seconds in _with_offsets(read_inputs(paths, every), every):
            try:
                image = item.encoded()
            except BarncountError as error:
                refuse(item, str(error))
                continue
            unanswered.append(item)
            yield camera, first + timedelta(seconds=seconds) if first else datetime.now(UTC), image

    with Client() as client, ProgressDisplay("Sending") as progress:
        zone = ZoneInfo(client.camera_time_zone(camera))
        for answer in client.send_frames(frames(parse_time(start, zone) if start else None)):
            item = unanswered.popleft()
            if answer.code:
                refuse(item, answer.message)
            else:
                tally["already there" if answer.duplicate else "new"] += 1
            progress.update(item.progress)
    print(
        "Frames: " + ", ".join(f"{tally[key]} {key}" for key in ("new", "already there", "refused"))
    )
    if tally["refused"]:
        raise typer.Exit(1)


def _with_offsets(items: Iterator["Input"], every: float) -> Iterator[tuple["Input", float]]:
    """Each file starts `every` after the last frame of the one before, readable or not."""
    file_start, offset = 0.0, -every
    for item in items:
        if not item.time:
            file_start = offset + every
        offset = file_start + (item.time or 0)
        yield item, offset
