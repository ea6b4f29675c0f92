"""`train --scheduler`: the workers of a Dask cluster each read some of the files."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from tallybayes.errors import InputError, MissingExtraError, quoted
from tallybayes.jit.threads import even_bounds
from tallybayes.pipeline.log import note
from tallybayes.pipeline.rows import ModelRows
from tallybayes.printable import counted

try:
    from dask import delayed
    from distributed import Client, KilledWorker, warn

    from tallybayes.pipeline.fitting.partitions import fit_in_parts
except ImportError as error:
    raise MissingExtraError("Training on Dask", "dask") from error

_MOST_SHARES = 1000
_SECONDS_TO_CONNECT = 10


def fit_on_cluster(rows: ModelRows, scheduler: str) -> None:
    """Fit the model of these rows on the workers of a scheduler."""
    files = len(rows.source.origins)
    bounds = even_bounds(files, _MOST_SHARES)
    # Each task opens the data for itself, from this one description.
    reading = delayed(
        _Reading(replace(rows, source=rows.source.reopened(), model=copy.copy(rows.model))), traverse=False
    )
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {quoted(scheduler)}: {error}. Start one with: dask scheduler"
        ) from None
    with client:
        workers = len(client.nthreads())
        note(f"Sharing {counted(files, 'file')} among {counted(workers, 'worker')}." if workers else _WAITING)
        try:
            fit_in_parts(rows.model, [delayed(_Share)(reading, slice(*span)) for span in pairwise(bounds)])
        except KilledWorker as error:
            raise InputError(f"The same task stopped several workers, perhaps for want of memory. {error}") from None


_WAITING = "The scheduler has no workers. Waiting for one: start it with dask worker ADDRESS."


class _Reading:
    """What to read and how. It is no dataclass, which Dask would take apart."""

    def __init__(self, rows: ModelRows) -> None:
        self.rows = rows


@dataclass
class _Share:
    reading: _Reading
    files: slice

    def __iter__(self) -> Iterator[tuple[Any, Any, Any]]:
        source = self.reading.rows.source.reopened()
        source.share, source.warn = self.files, warn
        return replace(self.reading.rows, source=source).examples()
