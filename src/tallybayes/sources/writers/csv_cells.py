"""Keeping text from running as a formula when a spreadsheet opens a CSV file. The patterns suit Python and Arrow."""

import re

from tallybayes.printable import json_text

FORMULA = r"^(?:[\t\r]|[ \n]*[-+=@＝＋－＠])"
HARMLESS = r"^ *(?:[-+]?[$€£¥]?[0-9.,][0-9., ]*(?:[eE][-+]?[0-9]+)?%?|-+|-inf)$"
FORMULA_STARTS = "\t\r \n-+=@＝"
"""The first byte of a `FORMULA` is the first byte of one of these."""
QUOTED = '",;\t\r\n'
"""Semicolons and tabs too: a spreadsheet that splits on them would start a new cell there."""


def csv_cell(value: object) -> str:
    text = "" if value is None else json_text(value) if isinstance(value, list | dict) else str(value)
    if re.match(FORMULA, text) and not re.fullmatch(HARMLESS, text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(f"[{QUOTED}]", text) else text


def csv_line(values: list[object]) -> bytes:
    return (",".join(map(csv_cell, values)) + "\n").encode(errors="replace")
