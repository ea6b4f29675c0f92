"""Rows among the data that are not data: blank ones, copies of the header, and a total at the end."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.schema.arrow import scalar
from tallybayes.schema.numbers import readings
from tallybayes.sources.layout import Layout
from tallybayes.sources.log import ReadLog

_TOTAL = re.compile(
    r"((grand )?totals?|totaal|totale|sum|suma|summe|gesamt(summe)?|razem|итого|всего)\b|合计|总计|合計|總計|합계",
    re.IGNORECASE,
)

Batches = Iterable[pa.RecordBatch]


def data_rows(
    batches: Batches, again: Callable[[], Batches], layout: Layout, name: str, log: ReadLog
) -> Iterator[pa.RecordBatch]:
    """Batches of cells without their padding, which is counted.

    `again` reads the same batches anew, to add up a long table only once its last row is seen to be named a total.
    """
    log.add(name, layout.subheaders, "row", "of questions or units under the header skipped")
    held, count = None, 0
    for batch in batches:
        batch = _without_padding(batch, layout, name, log)
        if len(batch):
            if held is not None:
                yield held
            count, last = count + 1, batch
            held = batch[-1:] if batch.num_columns > 1 and _TOTAL.match(_first_word(batch[-1:])) else None
        yield batch if held is None else batch[:-1]
    if held is None:
        return
    whole = [last] if count == 1 else (_without_padding(batch, layout, name, ReadLog()) for batch in again())
    if _sums_the_others(held, whole):
        log.add(name, 1, "row", "at the end skipped, as it is the total of the others")
        return
    if held.num_columns > 2 and _TOTAL.fullmatch(_first_word(held).rstrip(":")):
        log.add(name, 1, "row", "at the end looks like a total, but adds up no column", " It is read as data.")
    yield held


def _without_padding(batch: pa.RecordBatch, layout: Layout, name: str, log: ReadLog) -> pa.RecordBatch:
    paddings = [("blank row", [""] * batch.num_columns)]
    if layout.header and batch.num_columns > 1:
        paddings.append(("repeated header row", [cell.strip() for cell in layout.header]))
    for noun, cells in paddings:
        same = None
        for column, cell in sorted(zip(batch.columns, cells, strict=True), key=lambda pair: pair[0].nbytes):
            here = pc.equal(pc.utf8_trim_whitespace(column), scalar(cell))
            same = here if same is None else pc.and_(same, here)
            if not same.true_count:
                break
        if same is not None and same.true_count:
            log.add(name, same.true_count, noun, "skipped")
            batch = batch.filter(pc.invert(same))
    return batch


def _first_word(row: pa.RecordBatch) -> str:
    return next(filter(None, (column[0].as_py().strip() for column in row.columns)), "")


def _sums_the_others(total: pa.RecordBatch, table: Batches) -> bool:
    """Whether a number in `total`, the last row of `table`, is the sum of two or more above it."""
    claimed = {
        (place, mark): value
        for place, column in enumerate(total.columns)
        for mark, value in readings(column[0].as_py().strip())[0].items()
        if value and math.isfinite(value)
    }
    sums, terms = {key: -value for key, value in claimed.items()}, Counter[tuple[int, str]]()
    for batch in table if claimed else ():
        for place in {place for place, _ in claimed}:
            cells, counts = (part.to_pylist() for part in batch[place].value_counts().flatten())
            for cell, count in zip(cells, counts, strict=True):
                for mark, value in readings(cell.strip())[0].items():
                    if value and (place, mark) in sums:
                        sums[place, mark] += count * value
                        terms[place, mark] += count
    # The figures may each have been rounded after the total was taken.
    return any(terms[key] > 2 and math.isclose(sums[key], claimed[key], rel_tol=1e-3) for key in claimed)
