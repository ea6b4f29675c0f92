"""`tallybayes export`."""

from pathlib import Path
from typing import Literal

from tallybayes.cli.models import open_model
from tallybayes.cli.terminal import say
from tallybayes.errors import InputError
from tallybayes.pipeline.stored.outputs import writing
from tallybayes.table.model import TableModel


def run(
    model: Path,
    sql: Literal["sqlite", "duckdb", "postgres"],
    table: str,
    units: list[tuple[str, str]],
    probabilities: bool,
) -> None:
    opened = open_model(model)
    if not isinstance(opened, TableModel):
        raise InputError(f"{model} holds a {opened.kind} model, and only a table model can be exported as SQL.")
    opened.units = {**(opened.units or {}), **dict(units)}
    query = opened.to_sql(table, sql, probabilities)
    from tallybayes.table.sql.query import unapplied_rules

    for rule in unapplied_rules(opened.schema_, opened.units, sql):
        say(rule)
    with writing(None, [model]) as file:
        file.write(f"{query};\n".encode())
