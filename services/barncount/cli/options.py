"""Options that several commands share."""

from typing import Annotated, Literal

import typer

SpeciesOption = Annotated[Literal["pig", "chicken"], typer.Option(help="The animal to count.")]
ModelOption = Annotated[
    str | None,
    typer.Option(metavar="NAME[:VERSION]", help="A trained model, instead of the starter."),
]
ThreadsOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Pictures to count at once; one a core.")
]
FormatOption = Annotated[
    Literal["table", "jsonl", "csv"], typer.Option("--format", help="The form of the output.")
]
FarmArgument = Annotated[str, typer.Argument(metavar="farms/FARM")]
CameraArgument = Annotated[str, typer.Argument(metavar="farms/FARM/cameras/CAMERA")]
PortOption = Annotated[
    int | None, typer.Option(metavar="N", help="The gRPC port; 50051. With 0, any free one.")
]
