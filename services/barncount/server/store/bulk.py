"""Many rows or ids in one statement. They travel as one JSON value, which is quick to send.

A statement for each row, or a parameter for each id, costs more than the database's own work.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

import msgspec
from sqlalchemy import (
    JSON,
    BigInteger,
    BindParameter,
    ColumnElement,
    Connection,
    CursorResult,
    Dialect,
    LargeBinary,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    cast,
    column,
    func,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import UserDefinedType

Insert: TypeAlias = sqlite.Insert | postgresql.Insert


class _Listed(TypeDecorator[Iterable[Any]]):
    impl, cache_ok = Text, True

    def process_bind_param(self, value: Iterable[Any] | None, _: object) -> str:
        return msgspec.json.encode(list(value or ())).decode()


class _Integers(UserDefinedType[Iterable[int]]):
    """Without a type of its own, or PostgreSQL would convert it again for each row."""

    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Callable[[Iterable[int] | None], str]:
        start, end = "[]" if dialect.name == "sqlite" else "{}"
        return lambda ids: start + ",".join(map(str, ids or ())) + end


class _Elements(FunctionElement[Any]):
    inherit_cache, name = True, "elements"


class _Among(FunctionElement[bool]):
    inherit_cache, name = True, "among"


@compiles(_Elements)
def _elements(element: _Elements, compiler: SQLCompiler, **how: Any) -> str:
    listed = compiler.process(element.clauses, **how)
    is_sqlite = compiler.dialect.name == "sqlite"
    return f"json_each({listed})" if is_sqlite else f"jsonb_array_elements({listed}::jsonb)"


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **how: Any) -> str:
    number, ids = (compiler.process(part, **how) for part in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{number} IN (SELECT value FROM json_each({ids}))"
    return f"{number} = ANY({ids}::bigint[])"


def _listed(name: str) -> BindParameter[Iterable[Any]]:
    return bindparam(name, type_=_Listed())


def among(number: ColumnElement[int]) -> ColumnElement[bool]:
    """Like `in_`, for any number of integers, which are given as the parameter `ids`."""
    return _Among(number, bindparam("ids", type_=_Integers()))


def listed_rows(parameter: str, **kinds: type[Text | BigInteger]) -> Any:
    """A table with these columns, of the tuples that are given as that parameter."""
    row = _Elements(_listed(parameter)).table_valued(column("value", JSON)).c.value
    fields = enumerate(kinds.items())
    return select(*(cast(row[n].as_string(), kind).label(name) for n, (name, kind) in fields)).cte()


def insert_rows(
    connection: Connection,
    table: Table,
    rows: Sequence[Mapping[str, Any]],
    finish: Callable[[Insert], Any] | None = None,
    **parameters: Any,
) -> Sequence[Any]:
    """In their order. `finish` adds what happens on a conflict, and what is returned.

    It is called only once, so it must be a module's function, and take values by `bindparam`.
    """
    if not rows:
        return []
    statement = _insert(connection.dialect.name, table, tuple(rows[0]), finish)
    result: CursorResult[Any]
    if connection.dialect.name == "sqlite":
        result = connection.execute(statement, [{**row, **parameters} for row in rows])
    else:
        for key in (key for key in rows[0] if isinstance(table.c[key].type, LargeBinary)):
            rows = [
                {**row, key: None if row[key] is None else rf"\x{row[key].hex()}"} for row in rows
            ]
        result = connection.execute(statement, {"rows": rows, **parameters})
    return result.all() if result.returns_rows else []


@cache
def _insert(
    dialect: str, table: Table, keys: tuple[str, ...], finish: Callable[[Insert], Any] | None
) -> Any:
    new: Insert = sqlite.insert(table)
    if dialect != "sqlite":
        columns = (column(key, table.c[key].type) for key in keys)
        given = func.json_to_recordset(cast(_listed("rows"), JSON)).table_valued(*columns)
        new = postgresql.insert(table).from_select(
            keys, given.render_derived(with_types=True).select()
        )
    return finish(new) if finish else new
