"""The bytes that PostgreSQL holds for a frame with ten pigs: as rows, packed, and expired.

The starter counts three hours of drawn pens, no two alike, which are sent as a gateway sends them.
Tables are measured with their indexes, and without dead rows, whose room is used again.
"""

import random
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from installation import installation, new_farm
from postgres import OwnPostgres, own_postgres
from releases import THIS, Release, parser_for, releases

from barncount.client.streams import send
from barncount.client.wire import timestamp
from barncount.domain.times import DAY, HOUR, SECOND, now
from barncount.server.services.ingestion.packing import Packer
from barncount.server.services.ingestion.retention import expire_pictures
from barncount.server.store.database import Database
from barncount.server.store.objects import Folder
from barncount.v1.ingestion_pb2 import Frame
from barncount.vision.drawn import draw_pen
from barncount.vision.picture import encode_jpeg

FRAMES, PICTURES, COPIES = 3 * 360 + 60, 400, 100
ROWS, PACKS = ("frames", "results", "counts"), ("packs", "view_packs")


def table_bytes(postgres: OwnPostgres, tables: tuple[str, ...]) -> int:
    postgres.sql(f"VACUUM FULL {', '.join(tables)}")
    size = (
        "SELECT pg_total_relation_size('{0}') + coalesce(sum(pg_total_relation_size(inhrelid)), 0)"
    )
    query = size + " FROM pg_inherits WHERE inhparent = '{0}'::regclass"
    return sum(postgres.number(query.format(table)) for table in tables)


def fill(release: Release, postgres: OwnPostgres, pictures: list[bytes]) -> None:
    settings = {"database_url": postgres.url, "second_opinions": False, "log_level": "warning"}
    with installation(release, **settings) as up:
        farm, empty = new_farm(up.client, "pig", handheld=True), table_bytes(postgres, ROWS)
        start, chance = now() - now() % HOUR - DAY, random.Random(0)
        frames = (
            Frame(
                camera=f"{farm}/cameras/0",
                capture_time=timestamp(start + 10 * SECOND * n + chance.randrange(50_000)),
                image=pictures[n % PICTURES] + b"%d" % n,
                look=chance.getrandbits(32),
            )
            for n in range(FRAMES)
        )
        assert not any(answer.code for answer in send(up.client.connection, frames, 600))
        while postgres.number("SELECT count(*) FROM backlog"):
            time.sleep(0.5)
    ((pigs,),) = postgres.sql("SELECT avg(animals) FROM counts")
    rows = (table_bytes(postgres, ROWS) - empty) / FRAMES
    print(f"{release.name}: {rows:.0f} bytes a frame as rows, with {pigs:.1f} pigs")


def pack(postgres: OwnPostgres) -> None:
    postgres.sql(f"UPDATE frames SET arrived_at = arrived_at - {DAY}")
    with closing(Database(postgres.url)) as database, TemporaryDirectory() as folder:
        packer, started = Packer(database, None), time.process_time()
        while packer.step():
            pass
        seconds, frames = (
            time.process_time() - started,
            postgres.number("SELECT sum(frames) FROM packs"),
        )
        print(f"  packing took {1000 * seconds / frames:.3f} ms of CPU a frame, without PostgreSQL")
        # Copies for other cameras, so that the first page of each table and index weighs nothing.
        others = f"generate_series(1, {COPIES - 1}) AS n"
        postgres.sql(
            "INSERT INTO packs SELECT camera_id + n, hour, id, frames, arrived_at, content, marks "
            f"FROM packs, {others}; INSERT INTO view_packs SELECT pen_id + n, hour, view_id + n, "
            f"id, camera_id + n, last_usable, is_certain FROM view_packs, {others}"
        )
        print(f"  {table_bytes(postgres, PACKS) / frames / COPIES:.0f} packed")
        while expire_pictures(database, Folder(Path(folder)), now()):
            pass
        print(
            f"  {table_bytes(postgres, PACKS) / frames / COPIES:.0f} once its picture has expired"
        )


if __name__ == "__main__":
    with releases(parser_for(__doc__).parse_args().beside) as measured:
        drawn = [encode_jpeg(draw_pen("pig", 5, 2, (864, 384), n)[0]) for n in range(PICTURES)]
        for each in measured:
            with own_postgres() as server:
                fill(each, server, drawn)
                if each == THIS:
                    pack(server)
