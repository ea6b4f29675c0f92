"""From joint log scores to answers, block by block, so that each block is finished while it is still in the cache."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.bayes.softmax import choose, softmax
from tallybayes.jit.threads import share, thread_count

_BLOCK_CELLS = 1 << 16
_TILE_ROWS = 32
_NANOSECONDS_A_CELL = 2


class Output(IntEnum):
    JOINT = 0
    LOG_PROBABILITY = 1
    PROBABILITY = 2


_JOINT, _LOGS = Output.JOINT, Output.LOG_PROBABILITY  # Looking up a member is slow beside scoring one row.


class Job(NamedTuple):
    """Rows that are ready to be scored.

    `fill(start, stop, out)` writes the joint log scores of those rows, prior included, to the C-ordered `out`. Several
    threads may call it at once. It may write minus infinity, but never NaN or plus infinity.
    """

    rows: int
    nanoseconds: float  # Roughly what one thread needs for all the rows.
    fill: Callable[[int, int, Floats], None]
    log_prior: Floats  # The answer where every class is impossible.
    shared: Callable[[int, int], Floats] | None = None  # What `fill` leaves out, being the same for a row's classes.


def scores(job: Job, output: Output, n_jobs: int | None) -> Floats:
    """A score for each row and class."""
    out = np.empty((job.rows, len(job.log_prior)))
    if job.rows == 1 and out.size:
        _score_block(job, output, 0, 1, out)
    else:
        by_blocks(job, lambda start, stop: _score_block(job, output, start, stop, out[start:stop]), n_jobs)
    return out


def _score_block(job: Job, output: Output, start: int, stop: int, block: Floats) -> None:
    job.fill(start, stop, block)
    if output is not _JOINT:
        softmax(block, job.log_prior, output is _LOGS)
    elif job.shared is not None:
        block += job.shared(start, stop)[:, None]


def decisions(
    job: Job, min_confidence: float | None, n_jobs: int | None, pick: Callable[[Floats], Ints] | None = None
) -> Ints:
    """The index of each row's class, or -1 where its probability is under `min_confidence`.

    That is the likeliest class, or the one that `pick` gives for the row's probabilities.
    """
    best = np.empty(job.rows, np.int64)

    def work(start: int, stop: int) -> None:
        block = np.empty((stop - start, len(job.log_prior)))
        job.fill(start, stop, block)
        if pick is None:
            choose(block, job.log_prior, best[start:stop])
        if pick is not None or min_confidence is not None:
            softmax(block, job.log_prior)
        if pick is not None:
            best[start:stop] = pick(block)
        if min_confidence is not None:
            best[start:stop][block[np.arange(len(block)), best[start:stop]] < min_confidence] = -1

    by_blocks(job, work, n_jobs)
    return best


def by_blocks(job: Job, work: Callable[[int, int], None], n_jobs: int | None) -> None:
    """Call `work(start, stop)` for each block of the job's rows, on as many threads as it is worth."""
    cells = job.rows * len(job.log_prior)
    threads = thread_count(n_jobs, job.nanoseconds + _NANOSECONDS_A_CELL * cells) if job.rows > 1 else 1
    if threads > 1 or cells > _BLOCK_CELLS:
        blocks = max(cells // _BLOCK_CELLS + 1, 4 * threads)
        # Kernels read a large model once for each tile of rows, however few it holds, so blocks are whole tiles.
        height = min(-(-job.rows // (blocks * _TILE_ROWS)) * _TILE_ROWS, -(-job.rows // threads))
        share(work, [*range(0, job.rows, height), job.rows], threads)
    elif cells:
        work(0, job.rows)
