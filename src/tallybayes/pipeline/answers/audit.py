"""A source's labelled rows, from the one whose label is most likely wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from tallybayes.core.decisions.audit import Doubts, doubts
from tallybayes.pipeline.answers.decisions import AnswerColumns
from tallybayes.pipeline.answers.predictions import Answered, in_order_of
from tallybayes.pipeline.rows import ModelRows


def audited(rows: ModelRows, learnt: bool | None) -> tuple[Doubts, Iterator[Answered]]:
    """The doubts, and batches of the rows' cells with them. Rows are numbered from 1, and held in memory."""
    cells: list[pa.RecordBatch] = []

    def batches() -> Iterator[tuple[Any, Any, Any, Any]]:
        for batch, labels, weights, numbers in rows.numbered("Auditing"):
            cells.append(batch.cells)
            yield rows.features(batch.values), labels, weights, numbers

    found = doubts(rows.model, batches(), learnt)
    columns = {"row": (found.rows + 1).astype(np.uint64), "label": found.labels}
    answers = AnswerColumns(
        found.choices, columns | {"probability": found.probabilities, "suggestion": found.suggestions}
    )
    return found, in_order_of(found.order(), cells, answers)
