"""An Excel workbook of one sheet, streamed as its XML: the libraries for it take a Python call for each cell.

Text is written as an inline string, which a spreadsheet shows as it is and never runs as a formula.
"""

import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.errors import InputError, quoted
from tallybayes.schema.arrow import bytes_of, from_numpy, offsets_of, scalar, strings, to_numpy
from tallybayes.sources.writers.batch import Choices, Column, OutputBatch
from tallybayes.sources.writers.columns import Escaper, joined
from tallybayes.sources.writers.text import CONTROLS, escaped, filled, finite, plain_text

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
# A larger part needs ZIP64, which some spreadsheets cannot open.
MOST_SHEET_BYTES = 2_000_000_000
_OTHER_FORMATS = "Write .csv, .jsonl or .parquet instead."

_EMPTY = "<c/>"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;"}
_ESCAPER = Escaper(_ENTITIES, CONTROLS.translate(None, b"\n\r\t") + b"_\xef")
# What XML cannot hold is written as `_x0001_`, so text that looks like that is escaped too.
_UNWRITABLE = r"[\x00-\x1f\x{fffe}\x{ffff}]|_x[0-9A-Fa-f]{4}_"
_TO_ESCAPE = re.compile("[\x00-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# Excel keeps 15 digits, and drops leading zeros.
_EXACT_NUMBER = r"^-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?)$"
_FIRST_DAY, _DAY_OF_1970, _LAST_DAY = 61, 25_569, 2_958_465  # Before March 1900, Excel's calendar is a day out.
_BOLD, _DATE, _MOMENT = 1, 2, 3  # Places among the `cellXfs` below.

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATION = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>'
    f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_RELATION}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
    '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_RELATION}/worksheet" Target="worksheets/sheet1.xml"/>'
    f'<Relationship Id="rId2" Type="{_RELATION}/styles" Target="styles.xml"/></Relationships>',
    "xl/styles.xml": f'<styleSheet xmlns="{_MAIN}"><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2">'
    '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="4"><xf/>'
    '<xf fontId="1" applyFont="1"/><xf numFmtId="14" applyNumberFormat="1"/><xf numFmtId="22" applyNumberFormat="1"/>'
    '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
}


def write(file: BinaryIO, batches: Iterator[OutputBatch]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, xml in _PARTS.items():
            archive.writestr(name, _XML + xml)
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            size = 0
            for chunk in _sheet(batches):
                if (size := size + len(chunk)) > MOST_SHEET_BYTES:
                    raise InputError(f"The sheet would be over the limit of 2 GB unpacked. {_OTHER_FORMATS}")
                sheet.write(chunk)


def _sheet(batches: Iterator[OutputBatch]) -> Iterator[bytes | memoryview]:
    first, done = next(batches), 0
    yield _top(first.columns())
    for batch in chain([first], batches):
        if done + len(batch) > MOST_ROWS:
            raise InputError(f"A workbook holds at most {MOST_ROWS:,} rows under its header. {_OTHER_FORMATS}")
        numbers = {name for column, name in batch.names().items() if column in batch.numbers}
        for rows in batch.slices():
            cells = [_cells(column, quoted(name), done, name in numbers) for name, column in rows.columns().items()]
            row = from_numpy(np.arange(len(rows)) + done + 2).cast(pa.string())
            yield bytes_of(joined('<row r="', row, '">', *cells, "</row>")).data
            done += len(rows)
    yield b"</sheetData></worksheet>"


def _top(columns: dict[str, Column]) -> bytes:
    """The sheet down to its header, which is bold and stays in view, with columns as wide as their first cells."""
    if len(columns) > MOST_COLUMNS:
        raise InputError(f"A workbook holds at most {MOST_COLUMNS:,} columns, not {len(columns):,}. {_OTHER_FORMATS}")
    widths = "".join(
        f'<col min="{number}" max="{number}" width="{_width(*column)}" customWidth="1"/>'
        for number, column in enumerate(columns.items(), 1)
    )
    header = "".join(_texts(strings([*columns]), "names", -1, _BOLD).to_pylist())
    return (
        f'{_XML}<worksheet xmlns="{_MAIN}"><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        f'<cols>{widths}</cols><sheetData><row r="1">{header}</row>'
    ).encode()


def _width(name: str, column: Column) -> int:
    texts = column[:100].spelt(str) if isinstance(column, Choices) else plain_text(column[:100])
    return min(60, 2 + max(8, len(name.encode()), pc.max(pc.binary_length(texts)).as_py() or 0))


def _cells(column: Column, name: str, above: int, numbers: bool) -> pa.Array:
    """Each row's `<c>` element. With `numbers`, text that is plainly a number is written as one."""
    if isinstance(column, Choices):
        are_numbers = from_numpy(np.array([type(value) in (int, float) for value in column.values])[column.codes])
        text = column.spelt(lambda value: None if value is None else str(value))
        exact = pc.and_(are_numbers, pc.match_substring_regex(text, _EXACT_NUMBER)) if are_numbers.true_count else None
        return _numbers_or_texts(text, exact, name, above)
    kind = column.type
    if pa.types.is_floating(kind):
        return filled(joined("<c><v>", finite(column), "</v></c>"), _EMPTY)
    if pa.types.is_boolean(kind):
        return filled(joined('<c t="b"><v>', column.cast(pa.int8()).cast(pa.string()), "</v></c>"), _EMPTY)
    text = plain_text(column)
    if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz):
        return pc.coalesce(_dates(column), _texts(text, name, above))
    numbers = numbers or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    return _numbers_or_texts(text, pc.match_substring_regex(text, _EXACT_NUMBER) if numbers else None, name, above)


def _numbers_or_texts(text: pa.Array, exact: pa.Array | None, name: str, above: int) -> pa.Array:
    if exact is None:
        return _texts(text, name, above)
    cells = joined("<c><v>", text, "</v></c>")
    return filled(pc.if_else(exact, cells, _texts(text, name, above)) if exact.false_count else cells, _EMPTY)


def _dates(moments: pa.Array) -> pa.Array:
    """Dates as Excel's count of days, or null where its calendar has no such day."""
    microseconds = moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    days = to_numpy(microseconds, np.float64, -np.inf) / 86_400e6 + _DAY_OF_1970
    text = from_numpy(days, (days < _FIRST_DAY) | (days >= _LAST_DAY + 1)).cast(pa.string())
    return joined(f'<c s="{_DATE if pa.types.is_date(moments.type) else _MOMENT}"><v>', text, "</v></c>")


def _texts(texts: pa.Array, name: str, above: int, style: int = 0) -> pa.Array:
    sizes = np.diff(offsets_of(texts))
    for row in np.flatnonzero(sizes > MOST_CHARACTERS).tolist():
        if (length := len((texts[row].as_py() or "").encode("utf-16-le")) // 2) > MOST_CHARACTERS:
            where = f"Row {above + row + 1:,} of the column {name}" if above >= 0 else "A column's name"
            raise InputError(
                f"{where} has {length:,} characters, but a workbook's cell holds at most {MOST_CHARACTERS:,}. "
                f"{_OTHER_FORMATS}"
            )
    texts = escaped(texts, _ESCAPER, _UNWRITABLE, _without_unwritable)
    start = f'<c s="{style}" t="inlineStr">' if style else '<c t="inlineStr">'
    cells = joined(f'{start}<is><t xml:space="preserve">', texts, "</t></is></c>")
    return filled(cells if sizes.all() else pc.if_else(from_numpy(sizes > 0), cells, scalar(None)), _EMPTY)


def _without_unwritable(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
