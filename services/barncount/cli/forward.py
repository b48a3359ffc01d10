"""barncount forward"""

import logging
import os
import signal
from pathlib import Path
from typing import Annotated

import typer

_FRAME_SECONDS = 180


def forward(
    cameras: Annotated[Path, typer.Argument(metavar="cameras.yaml")],
    spool: Annotated[Path, typer.Option(metavar="DIR", help="Where frames wait for the link.")],
    spool_mb: Annotated[
        int, typer.Option(min=1, metavar="N", help="The spool's largest size, in MB.")
    ] = 2048,
    max_kbit: Annotated[
        int | None, typer.Option(min=8, metavar="N", help="The upload limit, in kbit a second.")
    ] = None,
) -> None:
    """On a farm's own computer: send its cameras' frames out, over a link that may drop."""
    import cv2

    from barncount.client.connection import Connection
    from barncount.gateway.forwarding import Forwarder
    from barncount.gateway.site import read_site
    from barncount.gateway.spool import Spool

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("barncount").setLevel(logging.INFO)
    cv2.setNumThreads(1)
    site, connection = read_site(cameras), Connection(None, None, None, None, _FRAME_SECONDS)
    forwarder = Forwarder(
        site, Spool(spool, spool_mb * 2**20), connection, max_kbit and max_kbit * 125
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: forwarder.stop())
    logging.getLogger(__name__).info(
        "forwarding %d cameras to %s", len(site.cameras), connection.address
    )
    forwarder.run()
    # Every frame is on disk, so don't wait for the cameras' threads, which may block in FFmpeg.
    os._exit(0)
