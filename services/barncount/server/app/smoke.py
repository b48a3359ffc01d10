"""`barncount smoke`, which `helm test` runs."""

from collections.abc import Iterator
from contextlib import closing
from typing import get_args

from barncount.client import Client
from barncount.client.results import count_remotely
from barncount.common.background import describe
from barncount.common.errors import BarncountError, OutageError
from barncount.domain.species import Species
from barncount.server.app.assembly.parts import Backends
from barncount.server.app.preflight import open_database, open_redis
from barncount.server.app.settings import Settings
from barncount.server.store.database import Database
from barncount.server.store.keys import drop_task_key, task_key
from barncount.server.store.objects import open_objects
from barncount.vision.drawn import draw_pen
from barncount.vision.picture import encode_jpeg


def count_drawn_pens(settings: Settings) -> Iterator[str]:
    """With the starters, which are known to count drawn animals."""
    with closing(open_database(settings)) as database:
        if settings.triton_gpu:
            yield _prove_gpus(settings, database)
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


def _prove_gpus(settings: Settings, database: Database) -> str:
    """A count would pass over a replica that has no GPU, so each is tried."""
    objects = open_objects(settings.need("object_store"))
    backends = Backends(settings, database, objects, open_redis(settings))
    try:
        backends.engines().prove(backends.registry.defaults["pig"])
    except OutageError as error:
        raise BarncountError(describe(error)) from error
    return "every Triton replica runs a model on its GPU"
