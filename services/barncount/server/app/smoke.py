"""`barncount smoke`, which `helm test` runs."""

from collections.abc import Iterator
from contextlib import closing

from barncount.client import Client
from barncount.common.errors import BarncountError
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
            for species in ("pig", "chicken"):
                pixels, drawn = draw_pen(species)
                with Client(settings.address_of(f"{species}s"), secret, timeout=180) as client:
                    count = client.detect_pigs if species == "pig" else client.count_chickens
                    found = count(encode_jpeg(pixels), model=species).result
                line = f"{found.model} counted {found.count} of {len(drawn)} drawn {species}s"
                if found.count != len(drawn):
                    raise BarncountError(line)
                yield line
        finally:
            with database.write() as connection:
                drop_task_key(connection, key_id)
