"""The most 1080p frames a second that the services take and count, with a trivial graph.

The sender shares the cores. BARNCOUNT_DATABASE_URL and BARNCOUNT_OBJECT_STORE name an empty
PostgreSQL and S3 to use.
"""

import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from footage import write_frames
from installation import new_farm, services_apart
from sqlalchemy import text
from trivial import write_trivial_models

from barncount.server.store.database import Database

FRAMES, CAMERAS = 3000, 100
SIZES = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}


def database_bytes(url: str) -> int:
    with closing(Database(url)) as database, database.read() as connection:
        return connection.scalar(text(SIZES[connection.dialect.name]))


def main(data: Path, scratch: Path) -> None:
    paths = write_frames(data / "clips/broilers-house.mp4", scratch / "frames")
    images = [path.read_bytes() for path in paths]
    with services_apart(**write_trivial_models(scratch / "models")) as up:
        farm, before = new_farm(up.client, "pig", CAMERAS), database_bytes(up.database_url)
        frames = (
            (f"{farm}/cameras/{n % CAMERAS}", datetime.now(UTC), image + b"%d" % n)
            for n, image in zip(range(FRAMES), cycle(images))
        )
        started = time.perf_counter()
        assert not any(answer.code for answer in up.client.send_frames(frames))
        while sum(pen.estimate.frames for pen in up.client.farm_inventory(farm).pens) < FRAMES:
            time.sleep(1)
        rate = FRAMES / (time.perf_counter() - started)
        rows = (database_bytes(up.database_url) - before) / FRAMES
        print(f"{rate:.0f} frames/s of {statistics.mean(map(len, images)) / 1000:.0f} kB")
        print(f"{rows:.0f} bytes a frame in the database; {up.megabytes()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
