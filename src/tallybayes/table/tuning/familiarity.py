"""Telling from the counts whether later rows are near copies of earlier ones, which are no longer at hand.

The mean of `1 / count` over the cells of all the rows is known from the counts. New rows have that mean too. Rows that
each have a copy in the counts lie in fuller cells, and fall short of it.
"""

from dataclasses import replace

import numpy as np

from tallybayes.core.tuning.memory import Memory
from tallybayes.table.tuning.validation import TableCounts, ValidationSet

_LEAST_ROWS = 12
_MANY_COPIES, _ERRORS_TO_DOUBT, _ERRORS_TO_TRUST = 0.2, 3.5, 2.0


def doubting(memory: Memory, counts: TableCounts, rows: ValidationSet) -> tuple[bool, Memory]:
    """Whether the rows may be copies, and the memory that takes note of it.

    As a second pass goes on, its rows stand out less, because more of the others have copies too. So doubt lasts for
    as many rows as there were before it, and until then only rows that are plainly newer than the others are trusted.
    """
    learnt, (copies, error) = counts.classes.all_rows, extra_copies(counts, rows)
    if learnt <= memory.doubted_until:
        return copies > -_ERRORS_TO_TRUST * error, memory
    if copies > max(_MANY_COPIES, _ERRORS_TO_DOUBT * error):
        return True, replace(memory, doubted_until=2 * learnt)
    return False, memory


def extra_copies(counts: TableCounts, rows: ValidationSet) -> tuple[float, float]:
    """About how many more copies each of the rows has than the average row, and the standard error of that.

    A column that drifts, as a date does, crowds rows together too. So the column that says most is left out.
    """
    groups, codes, features = counts.groups, rows.outcomes.codes, list(counts.features.values())
    columns = np.unique(groups.features[1:])
    if len(rows) < _LEAST_ROWS or len(columns) < 2:
        return 0.0, np.inf
    alone = [features[place].feature.counts for place in columns]
    own = [table[codes, rows.cells[place]] for place, table in zip(columns, alone, strict=True)]
    others = (
        np.vstack([groups.own_counts(counts.group_counts, rows.levels, codes), *own]) - rows.left_out.weights
    ) / counts.unit
    cells = np.hstack([counts.group_counts, *alone]) / counts.unit
    starts = np.append(groups.starts, groups.cells + np.cumsum([table.shape[1] for table in alone]))[:-1]
    usual, with_a_copy = (
        (np.add.reduceat(summed, starts, axis=1) / np.maximum(cells[:, :1], 1e-300)).T[:, codes]
        for summed in (np.minimum(cells, 1), cells / (cells + 1))
    )
    members = np.vstack(
        [np.where(groups.members > 0, groups.features[groups.members], -1), columns[:, None].repeat(3, 1)]
    )
    without = (members != columns[:, None, None]).all(axis=2).astype(np.float64)
    a_copy = np.maximum((without @ (usual - with_a_copy)).mean(axis=1, keepdims=True), 1e-12)
    copies = without @ (usual - 1 / (np.maximum(others, 0) + 1)) / a_copy
    least = copies[copies.mean(axis=1).argmin()]
    return float(least.mean()), float(least.std() / np.sqrt(len(least)))
