"""Workbooks: xlsx, xls, xlsb and ods. A sheet is held whole, and its cells are read as the text they show."""

import datetime
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tallybayes.errors import InputError, did_you_mean, listed, quoted
from tallybayes.schema.arrow import from_numpy, strings
from tallybayes.sources.layout import SAMPLE_ROWS, find_layout
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.padding import data_rows
from tallybayes.sources.part import MOST_BATCH_CELLS, Part

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    with origin.open_seekable() as file:
        sheet, sheets = _open_sheet(file, origin.name, options.sheet)
    first = [[_as_text(cell) for cell in row] for row in islice(sheet.iter_rows(), SAMPLE_ROWS)]
    layout = find_layout(origin.name, first, options)

    def batches() -> Iterator[pa.RecordBatch]:
        body = islice(sheet.iter_rows(), layout.start, None)
        while rows := list(islice(body, MOST_BATCH_CELLS // len(layout.columns))):
            yield pa.record_batch([*map(_column, zip(*rows, strict=True))], names=layout.columns)

    rows = data_rows(batches(), batches, layout, origin.name, log)
    which = f"sheet {quoted(sheet.name)}" + (f" of {sheets}" if sheets > 1 else "")
    return Part(
        layout.columns, rows, ["a workbook", which, *layout.assumptions], bool(layout.header), ".", has_numbers=True
    )


def _open_sheet(file: IO[bytes], name: str, wanted: str | None) -> tuple["CalamineSheet", int]:
    """The sheet asked for, or else the first visible one with several rows, and how many sheets there are."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(file)
        names = workbook.sheet_names
        if wanted is not None and wanted not in names:
            raise InputError(
                f"{name} has no sheet {quoted(wanted)}.{did_you_mean(wanted, names)} Its sheets are: {listed(names)}."
            )
        visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        best = None
        for title in [wanted] if wanted else visible:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            if sheet.height > 1 and sheet.width > 1:
                return sheet, len(names)
            if sheet.height > (best.height if best else 0):
                best = sheet
    except CalamineError as error:
        if str(error).startswith("Cell limit exceeded"):
            raise InputError(
                f"{name} has a sheet that spans more than the limit of 100 million cells. Delete any stray cell far "
                "from the table, or save the sheet as CSV."
            ) from None
        raise InputError(
            f"{name} cannot be read as a workbook ({quoted(error)}). If it is an archive, unpack it first."
        ) from None
    if best is None:
        raise InputError(f"{name} is empty.")
    return best, len(names)


def _column(cells: Sequence[object]) -> pa.Array:
    """Cells as text, with one call for each distinct one."""
    types = set(map(type, cells))
    if bool in types and types & {int, float}:  # As keys, TRUE and 1 would be the same.
        return strings([_as_text(cell) for cell in cells])
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    return strings([_as_text(cell) for cell in places]).take(from_numpy(codes))


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("_x000D_", "")
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        return str(int(cell))
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)
