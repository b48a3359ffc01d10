"""Transactions on SQLite or PostgreSQL. A database that can't be reached is an `OutageError`."""

import os
import ssl
import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, Table, event, exc, func, select
from sqlalchemy.dialects import postgresql, sqlite

from barncount.common.errors import OutageError, SettingsError
from barncount.server.store.schema.revision import compatibility

_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_MIGRATIONS = Path(__file__).with_name("migrations")
# A pooler such as PgBouncer gives each transaction another session. So no statement is prepared,
# and each transaction sets the time limit that takes a stalled process's locks from it.
_POSTGRESQL = {
    "connect_timeout": 10,
    "tcp_user_timeout": 30_000,
    "keepalives_idle": 20,
    "prepare_threshold": None,
    "autocommit": True,  # `_transaction` begins them itself, in one message with that limit.
}
# Compiling a query would cost more than running it, as the planner overrates subqueries.
_SETTINGS = "SET LOCAL idle_in_transaction_session_timeout = '60s'; SET LOCAL jit = off"


class Database:
    def __init__(self, url: str, connections: int = 8) -> None:
        try:
            parsed = sqlalchemy.make_url(url.replace("postgres://", "postgresql://", 1))
        except (exc.ArgumentError, ValueError):
            parsed = sqlalchemy.URL.create("unknown")
        self._on_sqlite = parsed.drivername == "sqlite"
        if not (self._on_sqlite or parsed.get_backend_name() == "postgresql"):
            raise SettingsError("the database's URL must be postgresql://... or sqlite:///FILE")
        self._engine = sqlalchemy.create_engine(
            parsed if self._on_sqlite else parsed.set(drivername="postgresql+psycopg"),
            connect_args={"timeout": 30} if self._on_sqlite else _POSTGRESQL | _system_cas(parsed),
            pool_pre_ping=not self._on_sqlite,
            pool_size=connections,
            max_overflow=10 if self._on_sqlite else 0,
            hide_parameters=True,
            json_deserializer=msgspec.json.decode,
        )
        # SQLite has one writer, and would have the others sleep and retry.
        self._writer: AbstractContextManager[object] = nullcontext()
        if self._on_sqlite:
            self._writer = threading.Lock()
            event.listen(self._engine, "connect", _tune_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """All its queries see the database as it was at one moment."""
        with self._transaction("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writer, self._transaction("BEGIN IMMEDIATE", "BEGIN") as connection:
            yield connection

    def migrate(self, revision: str = "head") -> None:
        """Safe for several services to run as they start together."""
        with self.write() as connection:
            lock(connection, "migrations")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            try:
                command.upgrade(config, revision)
            except CommandError as error:
                # As after a rollback of the release.
                ours = int(ScriptDirectory.from_config(config).get_current_head() or 0)
                if connection.scalars(select(compatibility.c.oldest_revision)).one() > ours:
                    raise SettingsError(f"the database needs a newer release: {error}") from error

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgresql: str) -> Iterator[Connection]:
        begin = on_sqlite if self._on_sqlite else f"{on_postgresql}; {_SETTINGS}"
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
            raise OutageError("the database is unavailable") from error.orig
        except exc.DatabaseError as error:
            if getattr(error.orig, "sqlite_errorname", "").startswith(_DAMAGED):
                raise OutageError("the database is damaged; restore a backup") from error.orig
            raise
        except exc.TimeoutError as error:
            raise OutageError("the database is overloaded") from error


def lock(connection: Connection, name: str) -> None:
    """Keep others that ask for it out until this write ends, as SQLite does with every write."""
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can say what happens on a conflict."""
    return (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(table)


def _system_cas(url: sqlalchemy.URL) -> dict[str, str]:
    """Where no CA is named, libpq would refuse `verify-full` rather than use the system's."""
    named = url.query.get("sslrootcert") or os.environ.get("PGSSLROOTCERT")
    mode = url.query.get("sslmode") or os.environ.get("PGSSLMODE")
    usual = os.path.expanduser("~/.postgresql/root.crt")
    if mode != "verify-full" or named or os.path.exists(usual):
        return {}
    # "system" alone won't do, as psycopg's own copy of OpenSSL may look in the wrong folder.
    return {"sslrootcert": ssl.get_default_verify_paths().cafile or "system"}


def _tune_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `_transaction` begins them itself.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
