"""Frames on disk until they are acknowledged, in one SQLite file of a bounded size."""

import json
import logging
import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from barncount.cameras.shot import Shot
from barncount.common.errors import OutageError, SettingsError
from barncount.domain.times import CLOCK_SLACK, MINUTE, Micros, now
from barncount.gateway import clock

_FORMAT = 1
_PRAGMAS = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
"""
_TABLES = f"""
CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT, boot TEXT, uptime INTEGER, wall INTEGER,
    look INTEGER, bytes INTEGER, rank INTEGER, captured_at INTEGER, retry_at INTEGER DEFAULT 0
);
CREATE INDEX frames_by_rank ON frames (rank, id);
CREATE TABLE images (id INTEGER PRIMARY KEY REFERENCES frames ON DELETE CASCADE, image BLOB);
CREATE TABLE cameras (name TEXT PRIMARY KEY, frames INTEGER);
-- When each boot began: by its own clock as the gateway first started, and by the server's.
CREATE TABLE boots (id TEXT PRIMARY KEY, by_wall INTEGER, by_server INTEGER);
PRAGMA user_version = {_FORMAT};
"""
_LEAST_NEEDED = """
SELECT id FROM frames WHERE id NOT IN (SELECT value FROM json_each(?)) ORDER BY rank, id LIMIT 1
"""
_ROW_BYTES = 4096
_NEVER = 2**62
_RETRY_AFTER = 10 * MINUTE
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Spooled:
    id: int
    camera: str
    shot: Shot


class Spool:
    """Threads may share it, but a second gateway may not."""

    def __init__(self, folder: Path, max_bytes: int, boot: str | None = None) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "spool.db").touch(mode=0o600)
        self._db = sqlite3.connect(folder / "spool.db", timeout=1, check_same_thread=False)
        self._lock, self._max_bytes = threading.Lock(), max_bytes
        self._boot = boot or clock.boot_id()
        self._newest: dict[str, int] = {}
        self.thinned = self._bytes = 0
        try:
            self._db.executescript(_PRAGMAS)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if not version:
                self._db.executescript(f"BEGIN; {_TABLES} COMMIT;")
        except sqlite3.DatabaseError as error:
            raise SettingsError(f"the spool in {folder} is in use, or damaged: {error}") from error
        if version > _FORMAT:
            raise SettingsError(f"the spool in {folder} is from a newer release")
        with self._transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO boots VALUES (?, ?, NULL)",
                (self._boot, now() - clock.uptime()),
            )
            db.execute("UPDATE frames SET retry_at = 0 WHERE retry_at < ?", (_NEVER,))
            self._bytes = db.execute("SELECT coalesce(sum(bytes), 0) FROM frames").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def add(self, camera: str, shot: Shot) -> None:
        since_boot = clock.uptime() - max(0, min(now() - shot.captured_at, CLOCK_SLACK))
        size = len(shot.image) + _ROW_BYTES
        with self._transaction() as db:
            (number,) = db.execute(
                "INSERT INTO cameras VALUES (?, 1) "
                "ON CONFLICT DO UPDATE SET frames = frames + 1 RETURNING frames",
                (camera,),
            ).fetchone()
            self._make_room(size)
            # Every second frame has rank 1, every second of the rest rank 2, and so on.
            rank = (number & -number).bit_length()
            row = (camera, self._boot, since_boot, shot.captured_at, shot.fingerprint, size, rank)
            made = db.execute(
                "INSERT INTO frames (camera, boot, uptime, wall, look, bytes, rank) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                row,
            )
            db.execute("INSERT INTO images VALUES (?, ?)", (made.lastrowid, shot.image))
            self._newest[camera], self._bytes = made.lastrowid or 0, self._bytes + size

    def learn_time(self, booted_at: Micros) -> None:
        with self._transaction() as db:
            db.execute("UPDATE boots SET by_server = ? WHERE id = ?", (booted_at, self._boot))

    def next(self, paused: Collection[str] = ()) -> Spooled | None:
        """Each camera's newest frame first, and then the oldest of all. Call `learn_time` first.

        A frame's capture time is fixed before it is first given out, so that it can't arrive twice.
        """
        with self._transaction() as db:
            while found := self._choose(paused):
                frame_id, is_live = found
                camera, fingerprint, captured_at, image = db.execute(
                    "SELECT camera, look, captured_at, image "
                    "FROM frames JOIN images USING (id) WHERE id = ?",
                    (frame_id,),
                ).fetchone()
                if captured_at := captured_at or self._date(frame_id):
                    shot = Shot(captured_at, image, fingerprint, backfill=not is_live)
                    return Spooled(frame_id, camera, shot)
        return None

    def remove(self, frame_id: int) -> None:
        with self._transaction():
            self._delete(frame_id)

    def postpone(self, frame_id: int) -> None:
        with self._transaction() as db:
            db.execute(
                "UPDATE frames SET retry_at = ? WHERE id = ?",
                (clock.uptime() + _RETRY_AFTER, frame_id),
            )

    def _choose(self, paused: Collection[str]) -> tuple[int, bool] | None:
        due, uptime = "SELECT id FROM frames WHERE retry_at < ? AND", clock.uptime()
        for frame_id in sorted(self._newest.values()):
            if self._db.execute(f"{due} id = ?", (uptime, frame_id)).fetchone():
                return frame_id, True
        others = f"{due} camera NOT IN ({', '.join('?' * len(paused))}) ORDER BY id LIMIT 1"
        row = self._db.execute(others, (uptime, *paused)).fetchone()
        return (row[0], False) if row else None

    def _date(self, frame_id: int) -> Micros | None:
        boot, uptime, wall, booted_at = self._db.execute(
            "SELECT boot, uptime, wall, by_server "
            "FROM frames JOIN boots ON boot = boots.id WHERE frames.id = ?",
            (frame_id,),
        ).fetchone()
        by_wall, by_server = self._db.execute(
            "SELECT by_wall, by_server FROM boots WHERE id = ?", (self._boot,)
        ).fetchone()
        # Frames from a boot that never reached the server have only their wall-clock time. It is
        # trusted if the clock was right when this boot began, and the frame is older than that.
        if booted_at is None and (
            abs(by_wall - by_server) > CLOCK_SLACK or wall > by_server + CLOCK_SLACK
        ):
            undated = self._db.execute(
                "UPDATE frames SET retry_at = ?, rank = 0 WHERE boot = ?", (_NEVER, boot)
            )
            _log.warning(
                "%d frames can't be dated, as the clock was lost at a restart; they aren't sent",
                undated.rowcount,
            )
            return None
        captured_at: Micros = (
            wall if booted_at is None else clock.true_time(wall, uptime, booted_at)
        )
        self._db.execute("UPDATE frames SET captured_at = ? WHERE id = ?", (captured_at, frame_id))
        return captured_at

    def _make_room(self, size: int) -> None:
        """The lowest rank goes first, which leaves the rest evenly spaced. Live frames stay."""
        while self._bytes + size > self._max_bytes:
            live = json.dumps(list(self._newest.values()))
            if not (row := self._db.execute(_LEAST_NEEDED, (live,)).fetchone()):
                return
            self._delete(row[0])
            self.thinned += 1

    def _delete(self, frame_id: int) -> None:
        for (size,) in self._db.execute(
            "DELETE FROM frames WHERE id = ? RETURNING bytes", (frame_id,)
        ).fetchall():
            self._bytes -= size

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            before = self._bytes
            try:
                with self._db:
                    yield self._db
            except sqlite3.OperationalError as error:
                self._bytes = before
                raise OutageError("the spool can't be written") from error
