"""From joint log scores to answers, block by block, so that each block is finished while it is still in the cache."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tallybayes.core.jit import inline, kernel
from tallybayes.core.machine import bits_of_float, float_from_bits, index
from tallybayes.core.threads import even_bounds, spread, thread_count
from tallybayes.core.types import Array, Floats, Ints

_BLOCK_CELLS = 1 << 16
_NANOSECONDS_A_CELL = 2
_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


class Output(IntEnum):
    JOINT = 0
    LOG_PROBABILITY = 1
    PROBABILITY = 2


class Job(NamedTuple):
    """Rows that are ready to be scored.

    `fill(start, stop, out)` writes the joint log scores of those rows, prior included, to the C-ordered `out`. Several
    threads may call it at once. It may write minus infinity, but never NaN or plus infinity.
    """

    rows: int
    nanoseconds: float  # Roughly what one thread needs for all the rows.
    fill: Callable[[int, int, Floats], None]
    log_prior: Floats  # The answer where every class is impossible.


def scores(job: Job, output: Output, n_jobs: int | None) -> Floats:
    """A score for each row and class."""
    out = np.empty((job.rows, len(job.log_prior)))

    def work(start: int, stop: int) -> None:
        block = out[start:stop]
        job.fill(start, stop, block)
        if output is Output.PROBABILITY:
            softmax(block, job.log_prior)
        elif output is Output.LOG_PROBABILITY:
            log_softmax(block, job.log_prior)

    _by_blocks(job, work, n_jobs)
    return out


def decisions(job: Job, min_confidence: float | None, n_jobs: int | None) -> Ints:
    """The place of each row's likeliest class, or -1 where its probability is under `min_confidence`."""
    best = np.empty(job.rows, np.int64)

    def work(start: int, stop: int) -> None:
        block = np.empty((stop - start, len(job.log_prior)))
        job.fill(start, stop, block)
        _choose(block, job.log_prior, best[start:stop])
        if min_confidence is not None:
            softmax(block, job.log_prior)
            best[start:stop][block[np.arange(len(block)), best[start:stop]] < min_confidence] = -1

    _by_blocks(job, work, n_jobs)
    return best


def _by_blocks(job: Job, work: Callable[[int, int], None], n_jobs: int | None) -> None:
    if job.rows == 1:
        work(0, 1)
        return
    classes = len(job.log_prior)
    threads = thread_count(n_jobs, job.nanoseconds + _NANOSECONDS_A_CELL * job.rows * classes)
    blocks = max(job.rows * classes // _BLOCK_CELLS + 1, 1 if threads == 1 else 4 * threads)
    bounds = even_bounds(job.rows, blocks)
    # Threads take the next block as they finish one, so rows of uneven cost keep them all busy.
    waiting = iter(range(len(bounds) - 1 if job.rows else 0))

    def drain(*_: int) -> None:
        try:
            for block in waiting:
                work(bounds[block], bounds[block + 1])
        finally:
            list(waiting)  # After an error, leave the other threads nothing more to do.

    spread(drain, range(threads + 1))


def log_softmax(joint: Floats, log_prior: Floats) -> None:
    """Turn joint log scores into log probabilities, in place."""
    _shift(joint, log_prior)
    joint -= np.log(np.exp(joint).sum(axis=1, keepdims=True))


@inline
def exp_of_negative(x: float) -> float:
    """`exp(x)` for `x <= 0`, to the last digit or two. Unlike the C library's, a loop of these is vectorised."""
    rounded = max(x, -746.0) * _LOG2_E + _ROUNDER
    halvings = rounded - _ROUNDER
    rest = max(x, -746.0) - halvings * _LN2_HIGH - halvings * _LN2_LOW
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    # Scaled in two steps, so that results too small for a normal float come out right.
    result: float = series * float_from_bits((bits_of_float(rounded) + 1023 + 64) << 52) * 2.0**-64
    return result


@inline
def _shift_rows(joint: Floats, log_prior: Floats) -> None:
    for row in range(joint.shape[0]):
        top = -np.inf
        for c in range(joint.shape[1]):
            top = max(top, joint[row, c])
        if top == -np.inf:
            for c in range(joint.shape[1]):
                joint[row, c] = log_prior[c]
                top = max(top, log_prior[c])
        for c in range(joint.shape[1]):
            joint[row, c] -= top


@kernel
def _shift(joint: Floats, log_prior: Floats) -> None:
    _shift_rows(joint, log_prior)


def softmax(joint: Floats, log_prior: Floats) -> None:
    """Turn C-ordered joint log scores into probabilities, in place. Where every class is impossible, the prior."""
    _softmax(joint, joint.reshape(-1), log_prior)


@kernel
def _softmax(joint: Floats, cells: Floats, log_prior: Floats) -> None:
    _shift_rows(joint, log_prior)
    for cell in range(len(cells)):
        cells[index(cell)] = exp_of_negative(cells[index(cell)])
    for row in range(joint.shape[0]):
        total = 0.0
        for c in range(joint.shape[1]):
            total += joint[row, c]
        scale = 1 / total
        for c in range(joint.shape[1]):
            joint[row, c] *= scale


@kernel
def _choose(joint: Floats, log_prior: Floats, best: Array) -> None:
    _shift_rows(joint, log_prior)
    for row in range(joint.shape[0]):
        first = 0
        for c in range(joint.shape[1] - 1, -1, -1):
            first = c if joint[row, c] == 0 else first
        best[row] = first
