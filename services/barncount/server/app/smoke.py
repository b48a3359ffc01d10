"""`barncount smoke`, which `helm test` runs."""

from collections.abc import Iterator
from contextlib import closing
from typing import get_args

from barncount.client import Client
from barncount.client.results import count_remotely
from barncount.common.errors import BarncountError
from barncount.domain.species import Species
from barncount.server.app.preflight import open_database
from barncount.server.app.settings import Settings
from barncount.server.store.keys import drop_task_key, task_key
from barncount.vision.drawn import draw_pen
from barncount.vision.picture import encode_jpeg


def count_drawn_pens(settings: Settings) -> Iterator[str]:
    """With the starters, which are known to count drawn animals."""
    with closing(open_database(settings)) as database:
        with database.write() as connection:
            key_id, secret = task_key(connection, "read", "")
        try:
            for species in get_args(Species):
                pixels, drawn = draw_pen(species)
                with Client(settings.address_of(f"{species}s"), secret, timeout=180) as client:
                    request = {"image": encode_jpeg(pixels), "options": {"model": species}}
                    found = count_remotely(client.connection, species, **request)
                line = f"{found.model} counted {found.count} of {len(drawn)} drawn {species}s"
                if found.count != len(drawn):
                    raise BarncountError(line)
                yield line
        finally:
            with database.write() as connection:
                drop_task_key(connection, key_id)
