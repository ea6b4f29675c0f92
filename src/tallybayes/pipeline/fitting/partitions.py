"""Fitting on Dask: each part is tallied where it lies, and the tallies are added in a tree.

Tasks change none of their inputs, so Dask may run one again after losing a worker and nothing is counted twice.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

from dask import delayed

from tallybayes.core.model import Model
from tallybayes.core.tally import Counts, total

M = TypeVar("M", bound=Model)

_BRANCHES = 8


def fit_in_parts(model: M, parts: Sequence[Any]) -> M:
    """Fit a model on `dask.delayed` parts, each of which can be iterated again and again for its batches."""
    model._check_settings()
    blank = sent(type(model)(**model.settings))
    if model._passes == 1:
        return model._adopt(_sum(_count, parts, blank, None))
    survey = _sum(_survey, parts, blank)
    plan = model._plan(survey)
    counts = _sum(_count, parts, blank, delayed(plan, traverse=False))
    return model._adopt(replace(counts, sample=survey.sample), schema=plan.schema)


def sent(model: Model) -> Any:
    """A copy of the model that the graph holds once. Dask runs a task on every core, so each uses one thread."""
    twin = copy.copy(model)
    twin.n_jobs = twin.n_jobs or 1
    return delayed(twin, traverse=False)


def _sum(tally: Callable[..., Counts[Any] | None], parts: Sequence[Any], *arguments: Any) -> Counts[Any]:
    level = [delayed(tally)(part, *arguments) for part in parts]
    while len(level) > 1:
        level = [delayed(_add)(*level[at : at + _BRANCHES]) for at in range(0, len(level), _BRANCHES)]
    whole = level[0].compute() if level else None
    return total([] if whole is None else [whole.copy()])


def _survey(batches: Iterable[tuple[Any, ...]], model: Model) -> Counts[Any] | None:
    return _fold(model._survey(*model._read_batch(*batch)) for batch in batches if len(batch[1]))


def _count(batches: Iterable[tuple[Any, ...]], model: Model, plan: Any) -> Counts[Any] | None:
    read = (model._read_batch(X, y, next(iter(weights), None), plan) for X, y, *weights in batches if len(y))
    return _fold(model._count(rows, labels, plan and plan.counts.tally, sampled=plan is None) for rows, labels in read)


def _add(*parts: Counts[Any] | None) -> Counts[Any] | None:
    filled = [part for part in parts if part is not None]
    return _fold([filled[0].copy(), *filled[1:]]) if filled else None


def _fold(parts: Iterable[Counts[Any]]) -> Counts[Any] | None:
    """`total`, or None if there are no parts."""
    rest = iter(parts)
    first = next(rest, None)
    return None if first is None else total(chain([first], rest))
