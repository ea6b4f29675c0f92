"""Whole batches of predictions as CSV or JSON Lines."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.arrays import Array, Floats
from tallybayes.printable import json_text
from tallybayes.sources.writers.csv_cells import FORMULA, HARMLESS, NEEDS_QUOTES, csv_cell


def csv_rows(cells: pa.RecordBatch, answers: list[Any], best: Array, confidence: Floats) -> bytes:
    labels = pa.array([csv_cell(answer) for answer in answers]).take(pa.array(best))
    probabilities = pc.binary_join_element_wise(pa.array(confidence).cast(pa.string()), "\n", "")
    lines = pc.binary_join_element_wise(*map(_csv_cells, cells.columns), labels, probabilities, ",")
    end = np.frombuffer(lines.buffers()[1], np.int32)[len(lines)]
    return bytes(lines.buffers()[2][:end].to_pybytes())


def json_rows(cells: pa.RecordBatch, answers: list[Any], best: Array, confidence: Floats) -> bytes:
    rows = zip(cells.to_pylist(), best.tolist(), confidence.tolist(), strict=True)
    lines = (json_text(_finite(row) | {"prediction": answers[at], "probability": p}) + "\n" for row, at, p in rows)
    return "".join(lines).encode()


def _finite(row: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN or infinity."""
    return {key: None if isinstance(value, float) and not math.isfinite(value) else value for key, value in row.items()}


def _csv_cells(column: pa.Array) -> pa.Array:
    try:
        text = column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        text = pa.array(["" if value is None else json_text(value) for value in column.to_pylist()], pa.string())
    if (formula := pc.match_substring_regex(text, FORMULA)).true_count:
        formula = pc.and_not(formula, pc.match_substring_regex(text, HARMLESS))
        text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    if (special := pc.match_substring_regex(text, NEEDS_QUOTES)).true_count:
        text = pc.if_else(
            special, pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', ""), text
        )
    return text
