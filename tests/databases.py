"""Running a query in a real database."""

import os
import sqlite3
from contextlib import closing
from datetime import date, time
from decimal import Decimal

import duckdb
import psycopg
import pytest

DIALECTS = ["sqlite", "duckdb", "postgres"]
TYPES = {
    "int64": "BIGINT",
    "double": "DOUBLE PRECISION",
    "bool": "BOOLEAN",
    "date32[day]": "DATE",
    "time64[us]": "TIME",
}
TYPES |= {"timestamp[us]": "TIMESTAMP", "timestamp[us, tz=UTC]": "TIMESTAMPTZ"}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def run_query(dialect, query, name, table, types=None):
    """The names and rows that a query gives in a real database which holds the table."""
    types = {field.name: TYPES.get(str(field.type), "TEXT") for field in table.schema} | (types or {})
    columns = ", ".join(f"{quote(column)} {kind}" for column, kind in types.items())
    create, rows = f"CREATE TEMP TABLE {quote(name)} ({columns})", [tuple(row.values()) for row in table.to_pylist()]
    if dialect == "postgres":
        if "TALLYBAYES_POSTGRES" not in os.environ:
            pytest.skip("TALLYBAYES_POSTGRES is unset: source .ci/postgres")
        database = psycopg.connect(os.environ["TALLYBAYES_POSTGRES"])
    else:
        database = (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")
    with closing(database):
        database.execute(create)
        if dialect == "sqlite":
            rows = [[str(cell) if isinstance(cell, date | time | Decimal) else cell for cell in row] for row in rows]
            database.executemany(f"INSERT INTO {quote(name)} VALUES ({', '.join('?' * table.num_columns)})", rows)
        elif dialect == "duckdb":
            database.register("incoming", table).execute(f"INSERT INTO {quote(name)} SELECT * FROM incoming")
        else:
            with database.cursor().copy(f"COPY {quote(name)} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        cursor = database.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()
