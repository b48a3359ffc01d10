"""barncount dataset export, upload, list and delete, which use the services."""

from datetime import UTC
from pathlib import Path
from typing import Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.options import (
    CameraArgument,
    ClassOption,
    DraftsOption,
    FarmArgument,
    FormatOption,
    FromOption,
    LabelsOption,
    SkipRejectedOption,
    SpeciesOption,
    ToOption,
)
from barncount.cli.rows import local_time, print_rows
from barncount.common.errors import BarncountError
from barncount.common.fields import enum_word
from barncount.common.plurals import number_of
from barncount.common.text import printable
from barncount.domain.names import parse_child
from barncount.domain.times import parse_time

DatasetName = Annotated[str, typer.Argument(metavar="farms/FARM/datasets/NAME")]


def export(
    camera: CameraArgument,
    out: DraftsOption,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most frames to take.")] = 20,
    start: FromOption = None,
    end: ToOption = None,
) -> None:
    """Take a camera's most doubtful and varied frames, with their predictions to correct."""
    from barncount.client.results import read_marks
    from barncount.client.wire import SPECIES_NAMES
    from barncount.inference.drafts import frame_name, write_draft
    from barncount.vision.picture import Picture

    short_name, written = parse_child(camera, "camera")[1], []
    shortfall = "No counted frame has its picture still kept."
    with connect() as client:
        first, last = (parse_time(t, client.zone_of(camera)) if t else None for t in (start, end))
        for frame in client.training.export_frames(camera, first, last, limit):
            name = frame_name(short_name, frame.capture_time.ToDatetime(UTC))
            pixels = Picture.open(frame.image).reduced(1)
            marks = read_marks(SPECIES_NAMES[frame.species], frame)
            written.append(write_draft(out, name, pixels, frame.model, marks))
            shortfall = frame.shortfall
    skipped = number_of(written.count(False), "was", "were")
    print(printable(f"Wrote {number_of(sum(written), 'frame')} to {out}; {skipped} there."))
    if shortfall:
        during = ", in that time" if start or end else ""
        print(printable(f"That is fewer than {limit}{during}. {shortfall}"))


def upload(
    name: DatasetName,
    path: Annotated[Path, typer.Argument(help="A folder or zip of pictures and labels.")],
    species: SpeciesOption,
    classes: ClassOption = None,
    labels: LabelsOption = None,
    skip_rejected: SkipRejectedOption = False,
) -> None:
    """Check a dataset, and store it for training runs."""
    from barncount.common.archive import unpacked
    from barncount_training.datasets.dataset import Reading, read_dataset

    with connect() as client:
        with unpacked(path) as folder:
            if folder.is_file():
                raise BarncountError(
                    f"{path} is a file of labels; name the folder that has their pictures too"
                )
            read = read_dataset(folder, species, Reading(classes or (), labels, skip_rejected))
        stored = client.training.upload_dataset(
            name,
            path,
            species,
            classes=classes or (),
            label_format=labels or "",
            skip_rejected=skip_rejected,
        )
    pictures = number_of(sum(map(len, read.splits.values())), "picture")
    print(printable(f"{stored.name} has {pictures}."))


def list_datasets(farm: FarmArgument, output: FormatOption = "table") -> None:
    """List a farm's stored datasets."""
    with connect() as client:
        rows = (
            {
                "name": each.name,
                "species": enum_word(each, "species"),
                "bytes": each.size_bytes,
                "created": local_time(each.create_time, UTC),
            }
            for each in client.training.datasets(farm)
        )
        print_rows(output, ("name", "species", "bytes", "created"), rows)


def delete(name: DatasetName) -> None:
    """Delete a stored dataset. The models that it trained stay."""
    with connect() as client:
        client.training.delete_dataset(name)
