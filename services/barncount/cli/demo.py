"""barncount demo"""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from barncount.cli.inventory import inventory_table
from barncount.cli.servers import need_server_extra
from barncount.common.text import printable

_REFRESH_SECONDS = 1


def demo(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Videos, pictures or folders, a camera each."),
    ] = None,
    species: Annotated[
        Literal["pig", "chicken"] | None,
        typer.Option(help="By default, whichever each file shows."),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, metavar="N", help="Stop after this long, not at Ctrl-C.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The gRPC port; with 0, a free one.")
    ] = 0,
    web_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="The page's port; 8050 if it is free."),
    ] = None,
) -> None:
    """Start everything, play some cameras, and show the inventory as it changes."""
    need_server_extra()
    import asyncio
    from contextlib import suppress

    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from barncount.client import Client
    from barncount.server.app.machine import CLIENT_ENV, on_this_machine
    from barncount.server.app.playback import FARM, drawn_reels, file_reels, playing
    from barncount.server.app.serving import run_until_signalled
    from barncount.server.app.settings import Settings

    settings = Settings.model_construct(port=port, web_port=web_port, log_level="warning")

    async def show(client: Client) -> None:
        with Live(console=Console(highlight=False), auto_refresh=False) as live:
            shown = None
            while True:
                farm = await asyncio.to_thread(client.farm_inventory, FARM)
                alerts = await asyncio.to_thread(list, client.alerts.of(FARM))
                notes = [printable(f"Alert: {each.title}. {each.message}") for each in alerts]
                table = "\n".join([*inventory_table(farm), *notes])
                counts = [
                    (pen.state, pen.estimate.count, pen.expected_count, pen.trust)
                    for pen in farm.pens
                ]
                if live.console.is_terminal:
                    live.update(Text(table), refresh=True)
                elif (counts, notes) != shown:
                    print(f"{table}\n")
                shown = counts, notes
                await asyncio.sleep(_REFRESH_SECONDS)

    async def play(folder: Path) -> None:
        reels = file_reels(files, species) if files else drawn_reels()
        # No variable of a real installation may lead the demo into its database.
        async with on_this_machine(folder, settings) as (address, key, web):
            if not files:
                print("The cameras are simulated: drawn scenes, counted by the real models.")
            for reel in reels:
                print(printable(f"{reel.name}: {reel.description}"))
            source = shlex.quote(str(folder / CLIENT_ENV))
            print(f"\nThe web page, signed in: {web}/sign-in#key={key}")
            print(f"In another terminal: set -a; . {source}; set +a", file=sys.stderr)
            print("Ctrl-C stops the demo and deletes its data.\n", file=sys.stderr)
            with Client(address, key, plaintext=True) as client:
                async with playing(client, reels):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(show(client), seconds)

    with tempfile.TemporaryDirectory(prefix="barncount-demo-") as folder:
        run_until_signalled(lambda: play(Path(folder)), settings)
