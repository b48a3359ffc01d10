"""barncount apply, cameras and accept-view"""

from pathlib import Path
from typing import Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.options import CameraArgument, FarmArgument, FormatOption
from barncount.cli.rows import local_time, print_rows
from barncount.common.fields import enum_word, last_part
from barncount.common.text import printable


def apply(
    file: Annotated[Path, typer.Argument(help="A farm, its pens and its cameras, in YAML.")],
    prune: Annotated[
        bool, typer.Option("--prune", help="Also remove what the file leaves out. History stays.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
) -> None:
    """Create a farm, or bring it up to date."""
    from barncount.client import read_farm_file

    farm = read_farm_file(file)
    with connect() as client:
        applied = client.apply_farm(farm, prune=prune, validate_only=dry_run)
    for change in applied.changes:
        print(printable(f"{enum_word(change, 'action')} {change.resource}"))
        for detail in change.details:
            print(printable(f"  {detail}"))
    for resource in applied.unlisted:
        print(printable(f"keep {resource}: not in the file; --prune removes it"))
    if not applied.changes:
        print("No changes.")
    elif dry_run:
        print("Nothing was changed, as this is a dry run.")


def cameras(farm: FarmArgument, output: FormatOption = "table") -> None:
    """Show how each camera is doing."""
    with connect() as client:
        zone = client.zone_of(farm)
        rows = (
            {
                "camera": last_part(camera.camera),
                "state": enum_word(camera, "state"),
                "last_frame": local_time(camera.last_frame_time, zone),
                "reason": camera.reason or None,
                "clock_error_seconds": camera.clock_error_seconds or None,
            }
            for camera in client.camera_states(farm)
        )
        print_rows(output, ("camera", "state", "last_frame", "clock_error_seconds", "reason"), rows)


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
