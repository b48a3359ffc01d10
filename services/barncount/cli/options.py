"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from barncount.domain.species import Species

SpeciesOption = Annotated[Species, typer.Option(help="The animal to count.")]
ModelOption = Annotated[
    str | None,
    typer.Option(metavar="NAME[:VERSION]", help="A trained model, instead of the starter."),
]
EnsembleOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME[:VERSION]", help="A further model to merge with. Repeatable."),
]
TtaOption = Annotated[
    bool, typer.Option("--tta", help="Also count each picture mirrored and enlarged, and merge.")
]
ThreadsOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Pictures to count at once; one a core.")
]
FormatOption = Annotated[
    Literal["table", "jsonl", "csv"], typer.Option("--format", help="The form of the output.")
]
DatasetArgument = Annotated[
    Path, typer.Argument(help="A folder or zip of pictures and labels, or a COCO file.")
]
ClassOption = Annotated[
    list[str] | None,
    typer.Option("--class", metavar="NAME", help="A class that is the animal. Repeatable."),
]
LabelsOption = Annotated[
    str | None,
    typer.Option(metavar="FORMAT", help="coco, yolo, voc, cvat, labelme or dense-chicken."),
]
SkipRejectedOption = Annotated[
    bool, typer.Option("--skip-rejected", help="Leave out pictures that have a faulty label.")
]
ReportFormatOption = Annotated[
    Literal["table", "json"], typer.Option("--format", help="The form of the output.")
]
_TIME = "Such as 2026-03-01T14:30, in the farm's time zone unless it has an offset."
FromOption = Annotated[str | None, typer.Option("--from", metavar="TIME", help=_TIME)]
ToOption = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Up to this time.")]
WaitOption = Annotated[bool, typer.Option("--wait", help="Follow it to its end.")]
ArchOption = Annotated[str | None, typer.Option(metavar="NAME", help="The network.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One line of a recipe. Repeatable."),
]
DraftsOption = Annotated[Path, typer.Option(metavar="DIR", help="The folder to open in Labelme.")]
FarmArgument = Annotated[str, typer.Argument(metavar="farms/FARM")]
CameraArgument = Annotated[str, typer.Argument(metavar="farms/FARM/cameras/CAMERA")]
PortOption = Annotated[
    int | None, typer.Option(metavar="N", help="The gRPC port; 50051. With 0, any free one.")
]
