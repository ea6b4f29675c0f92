"""Keeping text from running as a formula when a spreadsheet opens a CSV file. The patterns suit Python and Arrow."""

import re

FORMULA = r"^(?:[\t\r]|[ \n]*[-+=@＝＋－＠])"
HARMLESS = r"^ *(?:[-+]?[$€£¥]?[0-9.,][0-9., ]*(?:[eE][-+]?[0-9]+)?%?|-+|-inf)$"
NEEDS_QUOTES = r'[",;\t\r\n]'
"""Semicolons and tabs too: a spreadsheet that splits on them would start a new cell there."""


def csv_cell(value: object) -> str:
    text = str(value)
    if re.match(FORMULA, text) and not re.fullmatch(HARMLESS, text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(NEEDS_QUOTES, text) else text


def csv_line(values: list[object]) -> bytes:
    return (",".join(map(csv_cell, values)) + "\n").encode(errors="replace")
