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
