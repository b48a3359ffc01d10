"""barncount send"""

import sys
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import ZoneInfo

import typer

from barncount.cli.connection import connect
from barncount.cli.options import CameraArgument
from barncount.cli.progress import ProgressDisplay
from barncount.common.errors import BarncountError
from barncount.common.text import printable
from barncount.domain.times import parse_time

if TYPE_CHECKING:
    from barncount.local.inputs import Input

_MAX_EVERY = 366 * 86_400


def send(
    camera: CameraArgument,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Images, videos, folders.")
    ] = None,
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
    time_pattern: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="Date each file by its name, such as %Y%m%d_%H%M%S."),
    ] = None,
    exif: Annotated[bool, typer.Option("--exif", help="Date each image by its EXIF data.")] = False,
    manifest: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A CSV of files and times, instead of PATHs."),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="Where the manifest's dates don't show it.")
    ] = None,
    frame_rate: Annotated[
        float | None,
        typer.Option(metavar="N", help="Frames a second, for raw streams such as .h264 files."),
    ] = None,
) -> None:
    """Send pictures and videos as a camera's frames, and wait until all are acknowledged."""
    from barncount.local.capture_times import TimePattern, time_by_exif
    from barncount.local.inputs import read_inputs
    from barncount.local.manifest import read_manifest

    if not 0.001 <= every <= _MAX_EVERY:
        raise BarncountError(
            f"the seconds between frames must be from 0.001 to a year, not {every}"
        )
    if frame_rate is not None and not 0.001 <= frame_rate <= 1000:
        raise BarncountError(f"the frame rate must be from 0.001 to 1000, not {frame_rate}")
    if (sources := sum(map(bool, (start, time_pattern, exif, manifest)))) > 1:
        raise BarncountError("choose one of --start, --time-pattern, --exif and --manifest")
    if bool(paths) == bool(manifest):
        raise BarncountError("name either the files to send, or a --manifest")
    own_time = TimePattern(time_pattern).time_of if time_pattern else time_by_exif if exif else None
    tally: Counter[str] = Counter()
    unanswered: deque[Input] = deque()

    def refuse(item: "Input", reason: str) -> None:
        tally["refused"] += 1
        moment = "" if item.time is None else f" at {item.time:g} s"
        print(printable(f"{item.source}{moment}: {reason}"), file=sys.stderr)

    def frames(zone: ZoneInfo) -> Iterator[tuple[str, datetime, bytes]]:
        first = parse_time(start, zone) if start else None
        listed = read_manifest(manifest, zone, date_order) if manifest else {}
        undated = None
        for item, seconds in _with_offsets(read_inputs(paths or listed, every, frame_rate), every):
            if (source := item.source or "") == undated:
                continue
            try:
                if sources and item.is_time_guessed:
                    raise BarncountError("its frames can't be dated; give its --frame-rate")
                began = own_time(source, zone) if own_time else listed.get(source)
            except BarncountError as error:  # Once for a video, not for each of its frames.
                refuse(replace(item, time=None), str(error))
                undated = source
                continue
            try:
                image = item.encoded()
            except BarncountError as error:
                refuse(item, str(error))
                continue
            unanswered.append(item)
            if began:
                yield camera, began + timedelta(seconds=item.time or 0), image
            elif first:
                yield camera, first + timedelta(seconds=seconds), image
            else:
                yield camera, datetime.now(UTC), image

    with connect() as client, ProgressDisplay("Sending") as progress:
        zone = ZoneInfo(client.camera_time_zone(camera))
        for answer in client.send_frames(frames(zone), backfill=bool(sources)):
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
