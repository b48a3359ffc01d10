"""Frames on disk until they are acknowledged, in one SQLite file of a bounded size."""

import json
import logging
import os
import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from barncount.cameras.shot import Shot
from barncount.common.errors import OutageError, SettingsError
from barncount.domain.times import CLOCK_SLACK, DAY, MINUTE, SECOND, Micros, now
from barncount.gateway import clock

_FORMAT = 1
# Frames must be sent and deleted on a full disk too. A write-ahead log would have to grow for
# that, while this journal keeps its space, and a deletion writes little to it.
_PRAGMAS = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = PERSIST; PRAGMA secure_delete = OFF;
PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
"""
_JOURNAL_BYTES = 4 * 2**20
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
_FIRST, _LISTED = "SELECT id FROM frames WHERE {} LIMIT 1", "(SELECT value FROM json_each(?))"
_LIVE = _FIRST.format(f"retry_at = 0 AND id IN {_LISTED} ORDER BY id")
_OLDEST = _FIRST.format(f"retry_at = 0 AND camera NOT IN {_LISTED} ORDER BY id")
_DUE_AGAIN = _FIRST.format(f"retry_at < ? AND camera NOT IN {_LISTED} ORDER BY retry_at")
_LEAST_NEEDED = _FIRST.format(f"id NOT IN {_LISTED} ORDER BY rank, id")
_ROW_BYTES = 4096
_NEVER = 2**62
_JUMP_LASTS = 60 * MINUTE
_FIRST_WAIT, _LONGEST_WAIT, _BETWEEN_RETRIES = 10 * MINUTE, DAY, 30 * SECOND
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Spooled:
    id: int
    camera: str
    shot: Shot


class _DiskFullError(OutageError):
    pass


class Spool:
    """Threads may share it, but a second gateway may not."""

    def __init__(self, folder: Path, max_bytes: int, boot: str | None = None) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "spool.db").touch(mode=0o600)
        self._db = sqlite3.connect(folder / "spool.db", timeout=1, check_same_thread=False)
        self._lock, self._max_bytes = threading.Lock(), max_bytes
        self._boot = boot or clock.boot_id()
        self._newest: dict[str, int] = {}
        self._waits: dict[int, Micros] = {}  # Of each refused frame.
        self._next_retry: dict[str, Micros] = {}  # Of each camera.
        self.thinned = self._bytes = self._doubted_since = 0
        try:
            self._db.executescript(_PRAGMAS)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if not version:
                self._db.executescript(f"BEGIN; {_TABLES} COMMIT;")
        except sqlite3.DatabaseError as error:
            raise SettingsError(f"the spool in {folder} is in use, or damaged: {error}") from error
        if version > _FORMAT:
            raise SettingsError(f"the spool in {folder} is from a newer release")
        (folder / "spool.db-journal").touch(mode=0o600)
        with suppress(OSError), (folder / "spool.db-journal").open("r+b") as journal:
            os.posix_fallocate(journal.fileno(), 0, _JOURNAL_BYTES)
        with self._transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO boots VALUES (?, ?, NULL)",
                (self._boot, now() - clock.uptime()),
            )
            # Those times were of another boot. Refused frames are due at once, and still go last.
            db.execute(
                "UPDATE frames SET retry_at = 1 WHERE retry_at BETWEEN 2 AND ?", (_NEVER - 1,)
            )
            self._bytes = db.execute("SELECT coalesce(sum(bytes), 0) FROM frames").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def add(self, camera: str, shot: Shot) -> None:
        """Old frames are dropped where the spool or its disk is full."""
        since_boot = clock.uptime() - max(0, min(now() - shot.captured_at, CLOCK_SLACK))
        while True:
            try:
                return self._insert(camera, shot, since_boot)
            except _DiskFullError:
                with self._transaction():
                    if not self._drop_one():
                        raise

    def _insert(self, camera: str, shot: Shot, since_boot: Micros) -> None:
        size = len(shot.image) + _ROW_BYTES
        with self._transaction() as db:
            (number,) = db.execute(
                "INSERT INTO cameras VALUES (?, 1) "
                "ON CONFLICT DO UPDATE SET frames = frames + 1 RETURNING frames",
                (camera,),
            ).fetchone()
            while self._bytes + size > self._max_bytes and self._drop_one():
                pass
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
        """The server's clock may jump too. A jump counts once it has lasted, or our own agrees."""
        with self._transaction() as db:
            (known,) = db.execute(
                "SELECT by_server FROM boots WHERE id = ?", (self._boot,)
            ).fetchone()
            witnesses = (booted_at if known is None else known, now() - clock.uptime())
            if all(abs(booted_at - each) > CLOCK_SLACK for each in witnesses):
                self._doubted_since = self._doubted_since or clock.uptime()
                if clock.uptime() - self._doubted_since < _JUMP_LASTS:
                    return
            self._doubted_since = 0
            db.execute("UPDATE boots SET by_server = ? WHERE id = ?", (booted_at, self._boot))

    def next(self, paused: Collection[str] = ()) -> Spooled | None:
        """Each camera's newest frame, then the oldest of all, and last those that were refused.

        Call `learn_time` first.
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
        """A refused frame waits twice as long each time, so that it takes little of the link."""
        with self._transaction() as db:
            before = self._waits.get(frame_id, 0)
            wait = self._waits[frame_id] = min(2 * before or _FIRST_WAIT, _LONGEST_WAIT)
            for (camera,) in db.execute(
                "UPDATE frames SET retry_at = ? WHERE id = ? RETURNING camera",
                (clock.uptime() + wait, frame_id),
            ).fetchall():
                if before:
                    self._next_retry[camera] = clock.uptime() + _BETWEEN_RETRIES

    def demote(self, camera: str) -> None:
        """Its newest frame no longer goes first, and so is paused with its others."""
        with self._lock:
            self._newest.pop(camera, None)

    def _choose(self, paused: Collection[str]) -> tuple[int, bool] | None:
        uptime = clock.uptime()
        resting = [*paused, *(name for name, due in self._next_retry.items() if due > uptime)]
        if row := self._db.execute(_LIVE, (json.dumps([*self._newest.values()]),)).fetchone():
            return row[0], True
        row = (
            self._db.execute(_OLDEST, (json.dumps([*paused]),)).fetchone()
            or self._db.execute(_DUE_AGAIN, (uptime, json.dumps(resting))).fetchone()
        )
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

    def _drop_one(self) -> bool:
        """The lowest rank goes first, which leaves the rest evenly spaced. Live frames stay."""
        live = json.dumps([*self._newest.values()])
        if row := self._db.execute(_LEAST_NEEDED, (live,)).fetchone():
            self._delete(row[0])
            self.thinned += 1
        return bool(row)

    def _delete(self, frame_id: int) -> None:
        self._waits.pop(frame_id, None)
        for (size,) in self._db.execute(
            "DELETE FROM frames WHERE id = ? RETURNING bytes", (frame_id,)
        ).fetchall():
            self._bytes -= size

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            before = self._bytes, self.thinned
            try:
                with self._db:
                    yield self._db
            except sqlite3.OperationalError as error:
                self._bytes, self.thinned = before
                if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                    raise _DiskFullError("the spool's disk is full") from error
                raise OutageError("the spool can't be written") from error
