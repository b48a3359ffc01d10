"""barncount apply, export-setup, cameras and accept-view"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.options import CameraArgument, FormatOption
from barncount.cli.rows import Row, local_time, print_rows
from barncount.common.errors import BarncountError
from barncount.common.fields import enum_word, last_part
from barncount.common.text import printable

if TYPE_CHECKING:
    from barncount.client import Client

_FarmsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[farms/FARM]...", help="By default, all of the key's farms."),
]
_SEEN_AT_A_GLANCE = 10
_CAMERA_COLUMNS = ("camera", "state", "last_frame", "clock_error_seconds", "reason")


def apply(
    files: Annotated[
        list[Path], typer.Argument(help="Spreadsheets (CSV or XLSX), or farm files (YAML).")
    ],
    prune: Annotated[
        bool,
        typer.Option(
            "--prune", help="Also remove what the files leave out of their farms. History stays."
        ),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
) -> None:
    """Create farms, or bring them up to date: all of them or none."""
    from barncount.domain.setup_words import tally

    with connect() as client:
        applied = client.setup.apply_files(files, prune=prune, validate_only=dry_run)
    for change in applied.changes:
        print(printable(f"{enum_word(change, 'action')} {change.resource}"))
        for detail in change.details:
            print(printable(f"  {detail}"))
    for resource in applied.unlisted:
        print(printable(f"keep {resource}: not in the file; --prune removes it"))
    for warning in applied.warnings:
        print(printable(f"warning: {warning}"))
    if not applied.changes:
        print("No changes.")
    elif len(applied.changes) > _SEEN_AT_A_GLANCE:
        print(tally((enum_word(each, "action"), each.resource) for each in applied.changes))
    if applied.changes and dry_run:
        print("Nothing was changed, as this is a dry run.")


def export_setup(
    file: Annotated[Path, typer.Argument(help="The .csv or .xlsx file to write.")],
    farms: _FarmsArgument = None,
    semicolons: Annotated[
        bool, typer.Option("--semicolons", help="For a spreadsheet that writes 1,5 for 1.5.")
    ] = False,
) -> None:
    """Write farms, pens, cameras and zones as a spreadsheet that `apply` reads."""
    from barncount.client.setup_export import setup_csv, setup_xlsx

    if (suffix := file.suffix.lower()) not in (".csv", ".xlsx"):
        raise BarncountError(f"{file} must end in .csv or .xlsx")
    if file.exists():
        raise BarncountError(f"{file} exists, and may hold your cameras' urls; use another name")
    with connect() as client:
        found = [client.get_farm(farm) for farm in farms or _all_farms(client)]
    file.write_bytes(setup_xlsx(found) if suffix == ".xlsx" else setup_csv(found, semicolons))
    print(printable(f"Wrote {file}, without the cameras' urls."))


def cameras(farms: _FarmsArgument = None, output: FormatOption = "table") -> None:
    """Show how each camera is doing."""
    with connect() as client:
        rows = (row for farm in farms or _all_farms(client) for row in _camera_rows(client, farm))
        is_one = farms and len(farms) == 1
        print_rows(output, _CAMERA_COLUMNS if is_one else ("farm", *_CAMERA_COLUMNS), rows)


def _all_farms(client: "Client") -> list[str]:
    return [farm.name for farm in client.list_farms()]


def _camera_rows(client: "Client", farm: str) -> Iterator[Row]:
    zone = client.zone_of(farm)
    for camera in client.camera_states(farm):
        yield {
            "camera": last_part(camera.camera),
            "state": enum_word(camera, "state"),
            "last_frame": local_time(camera.last_frame_time, zone),
            "reason": camera.reason or None,
            "clock_error_seconds": camera.clock_error_seconds or None,
            "farm": last_part(farm),
        }


def accept_view(camera: CameraArgument) -> None:
    """Count on with a moved camera's new view, and carry its zones over."""
    with connect() as client:
        accepted = client.accept_view(camera)
    print(printable(f"{last_part(camera)} is being counted again."))
    if accepted.zones_carried:
        print("Its zones have moved. Copy them into your farm file, or `apply` will put them back:")
        for view in accepted.views:
            print(printable(f"  {view.pen}: {[[point.x, point.y] for point in view.zone]}"))
    for warning in accepted.warnings:
        print(printable(warning))
