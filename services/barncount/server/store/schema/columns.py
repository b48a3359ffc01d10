"""What the tables are made of."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Index,
    Integer,
    MetaData,
    text,
)

LIVE = 0
"""The pass in which a frame is first counted. Any other pass is a recount's id."""
EVERY = 0
"""Stands for all farms or all cameras, in a column that holds the id of one."""

metadata = MetaData()
_Id = BigInteger().with_variant(Integer, "sqlite")  # Only INTEGER counts up by itself there.


def id_column() -> Column[int]:
    return Column("id", _Id, primary_key=True)


def required(name: str, kind: Any, *rest: Any) -> Column[Any]:
    return Column(name, kind, *rest, nullable=False)


def key_column(name: str) -> Column[int]:
    return Column(name, BigInteger, primary_key=True, autoincrement=False)


def index_where(name: str, condition: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))
