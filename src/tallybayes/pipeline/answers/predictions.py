"""A source's rows with their answers beside them, in their own order or ranked by one class."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array, Ints
from tallybayes.core.decisions.audit import least_sure
from tallybayes.errors import InputError, quoted
from tallybayes.pipeline.answers.decisions import AnswerColumns, Wanted, answer_columns, probability_names
from tallybayes.pipeline.rows import ModelRows
from tallybayes.schema.arrow import from_numpy
from tallybayes.sources.writers.batch import OutputBatch

Answered: TypeAlias = tuple[pa.RecordBatch, AnswerColumns]


def shown_columns(rows: ModelRows) -> list[str]:
    """The source's columns, but for labels that were read, and a whole document, whose file's name stands for it."""
    hidden = rows.source.first.text if "file" in rows.source.columns else None
    return [column for column in rows.source.columns if column not in (hidden, rows.label)]


def answered(rows: ModelRows, wanted: Wanted, most: int | None = None) -> Iterator[Answered]:
    """Batches of cells with their answers. Only the first `most` rows of each are needed."""
    if wanted.worth_labelling:
        yield from _least_sure(rows, wanted, wanted.worth_labelling)
    elif wanted.rank is None:
        for cells, X in rows.inputs("Predicting"):
            yield cells[:most], answer_columns(rows.model, X if most is None else X[:most], wanted)
    else:
        yield from _ranked(rows, wanted, most)


def output_batches(rows: ModelRows, wanted: Wanted) -> Iterator[OutputBatch]:
    # The columns, should there be no rows. Making them first refuses bad options before any work is done.
    last = rows.source.sample[:0], answer_columns(rows.model, None, wanted)
    return beside_cells(rows, chain(answered(rows, wanted), [last]))


def beside_cells(rows: ModelRows, batches: Iterable[Answered]) -> Iterator[OutputBatch]:
    hidden = list(set(rows.source.columns) - set(shown_columns(rows)))
    for cells, answers in batches:
        yield OutputBatch(cells.drop_columns(hidden), answers.for_writing(), rows.source.plain_numbers)


def _ranked(rows: ModelRows, wanted: Wanted, most: int | None) -> Iterator[Answered]:
    """All the rows, from the highest probability of the class down. They are held in memory to be sorted."""
    classes = rows.model._fitted().counts.classes
    by = probability_names(list(classes.places), wanted.top)[classes.place_of(wanted.rank)]
    if batches := [(cells, answer_columns(rows.model, X, wanted)) for cells, X in rows.inputs("Predicting")]:
        yield from _sorted(batches, lambda columns: np.argsort(-columns[by], kind="stable")[:most])


def _least_sure(rows: ModelRows, wanted: Wanted, most: int) -> Iterator[Answered]:
    """The rows of the smallest margins. Only so many are held at a time."""
    kept: list[Answered] = []
    for cells, X in rows.inputs("Predicting"):
        both = [*kept, (cells, answer_columns(rows.model, X, wanted))]
        kept = [*_sorted(both, lambda columns: least_sure(columns["margin"], most))]
    yield from kept


def _sorted(batches: list[Answered], order_of: Callable[[dict[str, Array]], Ints]) -> Iterator[Answered]:
    first = batches[0][1]
    columns = {name: np.concatenate([part.columns[name] for _, part in batches]) for name in first.columns}
    return in_order_of(order_of(columns), [cells for cells, _ in batches], AnswerColumns(first.choices, columns))


def in_order_of(order: Ints, batches: list[pa.RecordBatch], answers: AnswerColumns) -> Iterator[Answered]:
    """The rows at these places among all those of the batches, which have these answers."""
    # Batches may differ in their types, so rows are taken from each in turn and joined only a few at a time.
    starts, step = np.cumsum([0, *map(len, batches)]), max(map(len, batches))
    for top in range(0, len(order), step):
        places = order[top : top + step]
        rising = np.sort(places)
        runs = np.split(rising, np.searchsorted(rising, starts[1:-1]))
        parts = [batches[at].take(from_numpy(run - starts[at])) for at, run in enumerate(runs)]
        cells = _joined(parts).take(from_numpy(np.searchsorted(rising, places)))
        yield cells, AnswerColumns(answers.choices, {name: column[places] for name, column in answers.columns.items()})


def _joined(parts: list[pa.RecordBatch]) -> pa.RecordBatch:
    shared = [name for name in parts[0].schema.names if all(name in part.schema.names for part in parts)]
    tables = [pa.Table.from_batches([part.select(shared)]) for part in parts]
    try:
        return pa.concat_batches(pa.concat_tables(tables, promote_options="permissive").to_batches())
    except pa.ArrowException as error:
        raise InputError(f"To be ranked together, the files need columns of one type: {quoted(error, 200)}") from None
