"""`tallybayes export`."""

from pathlib import Path

from tallybayes.cli.models import open_model
from tallybayes.cli.output import writing
from tallybayes.cli.terminal import say
from tallybayes.errors import InputError, listed
from tallybayes.table.model import TableModel


def run(model: Path, sql: str, table: str) -> None:
    opened = open_model(model)
    if not isinstance(opened, TableModel):
        raise InputError(f"{model} holds a {opened.kind} model, and only a table model can be exported as SQL.")
    query = opened.to_sql(table, sql)
    if with_units := [name for name, unit in opened.notes.get("trained_on", {}).get("units", {}).items() if unit]:
        say(f"In the database, {listed(with_units)} must hold bare numbers. Text with a unit counts as missing.")
    with writing(None, [model]) as file:
        file.write(f"{query};\n".encode())
