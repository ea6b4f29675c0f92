"""A source's rows with their answers beside them, in their own order or ranked by one class."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from tallybayes.errors import InputError, quoted
from tallybayes.pipeline.decisions import AnswerColumns, Wanted, answer_columns, probability_names
from tallybayes.pipeline.rows import ModelRows
from tallybayes.schema.arrow import from_numpy
from tallybayes.sources.writers.batch import OutputBatch

Answered: TypeAlias = tuple[pa.RecordBatch, AnswerColumns]


def shown_columns(rows: ModelRows) -> list[str]:
    """The source's columns, but for a whole document, which is no cell: its file's name stands for it."""
    hidden = rows.source.first.text if "file" in rows.source.columns else None
    return [column for column in rows.source.columns if column != hidden]


def answered(rows: ModelRows, wanted: Wanted, most: int | None = None) -> Iterator[Answered]:
    """Batches of cells with their answers. Only the first `most` rows of each are needed."""
    if wanted.rank is None:
        for cells, X in rows.inputs("Predicting"):
            yield cells[:most], answer_columns(rows.model, X if most is None else X[:most], wanted)
    else:
        yield from _ranked(rows, wanted, most)


def output_batches(rows: ModelRows, wanted: Wanted) -> Iterator[OutputBatch]:
    hidden = list(set(rows.source.columns) - set(shown_columns(rows)))

    def beside(cells: pa.RecordBatch, answers: AnswerColumns) -> OutputBatch:
        return OutputBatch(cells.drop_columns(hidden), answers.for_writing(), rows.source.plain_numbers)

    # The columns, should there be no rows. Making them first refuses bad options before any work is done.
    last = beside(rows.source.sample[:0], answer_columns(rows.model, None, wanted))
    yield from (beside(*batch) for batch in answered(rows, wanted))
    yield last


def _ranked(rows: ModelRows, wanted: Wanted, most: int | None) -> Iterator[Answered]:
    """All the rows, from the highest probability of the class down. They are held in memory to be sorted."""
    classes = rows.model._fitted().counts.classes
    by = probability_names(list(classes.places), wanted.top)[classes.place_of(wanted.rank)]
    batches = [(cells, answer_columns(rows.model, X, wanted)) for cells, X in rows.inputs("Predicting")]
    if not batches:
        return
    first = batches[0][1]
    columns = {name: np.concatenate([part.columns[name] for _, part in batches]) for name in first.columns}
    order = np.argsort(-columns[by], kind="stable")[:most]
    # Batches may differ in their types, so rows are taken from each in turn and joined only a few at a time.
    starts = np.cumsum([0, *(len(cells) for cells, _ in batches)])
    step = max(len(cells) for cells, _ in batches)
    for top in range(0, len(order), step):
        places = order[top : top + step]
        rising = np.sort(places)
        runs = np.split(rising, np.searchsorted(rising, starts[1:-1]))
        parts = [batches[at][0].take(from_numpy(run - starts[at])) for at, run in enumerate(runs)]
        cells = _joined(parts).take(from_numpy(np.searchsorted(rising, places)))
        yield cells, AnswerColumns(first.choices, {name: column[places] for name, column in columns.items()})


def _joined(parts: list[pa.RecordBatch]) -> pa.RecordBatch:
    shared = [name for name in parts[0].schema.names if all(name in part.schema.names for part in parts)]
    tables = [pa.Table.from_batches([part.select(shared)]) for part in parts]
    try:
        return pa.concat_batches(pa.concat_tables(tables, promote_options="permissive").to_batches())
    except pa.ArrowException as error:
        raise InputError(f"To be ranked together, the files need columns of one type: {quoted(error, 200)}") from None
