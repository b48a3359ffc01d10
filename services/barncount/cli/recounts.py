"""barncount recount, and barncount recounts"""

from datetime import UTC
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from barncount.cli.connection import connect
from barncount.cli.following import follow, print_ending
from barncount.cli.options import (
    EnsembleOption,
    FarmArgument,
    FormatOption,
    FromOption,
    ToOption,
    TtaOption,
    WaitOption,
)
from barncount.cli.rows import local_time, print_rows
from barncount.common.fields import enum_word, last_part
from barncount.common.plurals import number_of
from barncount.common.text import printable
from barncount.domain.times import parse_time

if TYPE_CHECKING:
    from barncount.client import Client

recounts = typer.Typer(help="Follow, compare and switch recounts.", no_args_is_help=True)
RecountName = Annotated[str, typer.Argument(metavar="farms/FARM/recounts/NUMBER")]


def recount(
    scope: Annotated[str, typer.Argument(help="A farm, a pen or a camera.")],
    start: FromOption = None,
    end: ToOption = None,
    model: Annotated[
        str, typer.Option(metavar="NAME[:VERSION]", help="Instead of the one that serves.")
    ] = "",
    ensemble: EnsembleOption = None,
    tta: TtaOption = False,
    min_score: Annotated[
        float | None, typer.Option(metavar="S", help="Replaces the pig model's own threshold.")
    ] = None,
    current_views: Annotated[
        bool, typer.Option("--current-views", help="Use today's zones, not those of then.")
    ] = False,
    wait: WaitOption = False,
) -> None:
    """Count stored frames again. History switches when it is done, and can be switched back."""
    with connect(timeout=300) as client:
        first, last = (parse_time(t, client.zone_of(scope)) if t else None for t in (start, end))
        name = client.recounts.start(
            scope,
            first,
            last,
            model=model,
            ensemble=ensemble or (),
            tta=tta,
            min_score=min_score,
            current_views=current_views,
        ).name
        print(printable(name))
        if wait:
            _follow(client, name)


@recounts.command("list")
def list_recounts(farm: FarmArgument, output: FormatOption = "table") -> None:
    """List a farm's recounts, newest first."""
    with connect() as client:
        rows = (
            {
                "name": each.name,
                "scope": each.spec.scope,
                "state": enum_word(each, "state"),
                "active": each.active,
                "frames": each.frames,
                "done": each.frames_done,
                "without_picture": each.frames_without_picture,
                "created": local_time(each.create_time, UTC),
                "message": each.message,
            }
            for each in client.recounts.of(farm)
        )
        print_rows(output, ("name", "scope", "state", "active", "frames", "done", "message"), rows)


@recounts.command()
def watch(name: RecountName) -> None:
    """Follow a recount to its end, and show its report."""
    with connect() as client:
        _follow(client, name)


@recounts.command()
def report(name: RecountName, output: FormatOption = "table") -> None:
    """Compare each pen's days without a recount and with it."""
    with connect() as client:
        _report(client, name, output)


@recounts.command()
def switch(name: RecountName, to: Annotated[Literal["on", "off"], typer.Argument()]) -> None:
    """Show a recount's results in history, or those from before it."""
    with connect() as client:
        client.recounts.switch(name, to == "on")


@recounts.command()
def cancel(name: RecountName) -> None:
    """Stop a recount. History stays as it is."""
    with connect() as client:
        client.recounts.cancel(name)


@recounts.command()
def resume(name: RecountName, wait: WaitOption = False) -> None:
    """Continue a failed or cancelled recount."""
    with connect() as client:
        client.recounts.resume(name)
        if wait:
            _follow(client, name)


def _follow(client: "Client", name: str) -> None:
    states = client.recounts.watch(name)
    last = follow("Recounting", states, lambda each: each.frames_done / max(each.frames, 1))
    if enum_word(last, "state") != "succeeded":
        print_ending(last)
        raise typer.Exit(1)
    _report(client, name, "table")
    gone = last.frames_without_picture
    print(f"Recounted {number_of(last.frames_done - gone, 'frame')}; {gone} had no picture left.")


def _report(client: "Client", name: str, output: str) -> None:
    zone = client.zone_of(name)
    rows = (
        {
            "pen": last_part(day.pen),
            "day": day.start_time.ToDatetime(zone).date().isoformat(),
            "before": day.before.count,
            "after": day.after.count,
            "frames": day.frames_recounted,
            "without_picture": day.frames_without_picture,
        }
        for day in client.recounts.compare(name)
    )
    print_rows(output, ("pen", "day", "before", "after", "frames", "without_picture"), rows)
