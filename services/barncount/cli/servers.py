"""barncount up and barncount serve"""

import importlib.util
from pathlib import Path
from typing import Annotated, Literal

import typer

from barncount.cli.options import PortOption
from barncount.common.errors import BarncountError

WebPortOption = Annotated[
    int | None, typer.Option(metavar="N", help="The page's port; 8050. With 0, any free one.")
]


def up(
    data: Annotated[Path, typer.Option(metavar="DIR", help="For the database, pictures and keys.")],
    port: PortOption = None,
    web_port: WebPortOption = None,
) -> None:
    """Run every service and the web page on this machine."""
    need_server_extra()
    from barncount.server.app import machine, serving
    from barncount.server.app.settings import Settings

    settings = Settings.read(port=port, web_port=web_port)
    serving.run_until_signalled(lambda: machine.up(data, settings), settings)


def serve(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...",
            help="ingestion, pigs, chickens, aggregation, alerts, training, recounts",
        ),
    ],
    port: PortOption = None,
) -> None:
    """Run some services, on the database, Redis and object store that the environment names."""
    need_server_extra()
    from barncount.server.app import serving
    from barncount.server.app.settings import Settings

    settings = Settings.read(port=port)
    serving.run_until_signalled(lambda: serving.serve(settings, names), settings)


def web(web_port: WebPortOption = None) -> None:
    """Serve the web page, on the services at BARNCOUNT_ADDRESS."""
    need_server_extra()
    from barncount.server.app import serving, website
    from barncount.server.app.settings import Settings

    settings = Settings.read(web_port=web_port)
    serving.run_until_signalled(lambda: website.serve_website(settings), settings)


def worker(
    kind: Annotated[Literal["recounts", "training"], typer.Argument(help="What it works on.")],
) -> None:
    """Run a Celery worker, on the stores and services that the environment names."""
    need_server_extra()
    from barncount.server.app.settings import Settings
    from barncount.server.app.workers import work

    work(kind, Settings.read())


def prepare() -> None:
    """Migrate the database, and check it, Redis and the object store."""
    need_server_extra()
    from barncount.server.app.preflight import faults
    from barncount.server.app.settings import Settings

    if found := faults(Settings.read()):
        raise BarncountError("; ".join(found))


def smoke() -> None:
    """Count a drawn picture of each species through the services, with a key made for that."""
    need_server_extra()
    from barncount.server.app.settings import Settings
    from barncount.server.app.smoke import count_drawn_pens

    for line in count_drawn_pens(Settings.read()):
        print(line)


def need_server_extra() -> None:
    if not all(
        map(
            importlib.util.find_spec, ("alembic", "celery", "obstore", "uvicorn", "grpc_reflection")
        )
    ):
        raise BarncountError("this needs the server extra: pip install '.[server]' in a checkout")
