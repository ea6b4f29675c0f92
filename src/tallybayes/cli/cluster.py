"""`train --scheduler`: the workers of a Dask cluster each read some of the files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from glob import glob
from itertools import pairwise
from pathlib import Path
from typing import Any

from tallybayes.cli.columns import open_source
from tallybayes.cli.options import Data
from tallybayes.cli.rows import Rows
from tallybayes.cli.terminal import say
from tallybayes.core.model import Model
from tallybayes.dask import fit_parts
from tallybayes.errors import InputError, quoted
from tallybayes.jit.threads import even_bounds
from tallybayes.printable import counted

_MOST_SHARES = 1000
_SECONDS_TO_CONNECT = 10


def shared_files(data: Data) -> Data:
    """The data with patterns expanded, and with paths that mean the same in a worker's own folder."""
    inputs = []
    for pattern, label in data.inputs:
        path = Path(pattern)
        if pattern == "-" or (path.exists() and not (path.is_file() or path.is_dir())):
            raise InputError("With --scheduler the workers read the data, so it must be in files, not in a pipe.")
        matches = [] if path.exists() else sorted(glob(pattern, recursive=True))  # noqa: PTH207
        inputs += [(str(Path(match).absolute()), label) for match in matches or [pattern]]
    return replace(data, inputs=inputs)


def fit_on_cluster(model: Model, rows: Rows, data: Data, scheduler: str) -> None:
    from dask import delayed
    from distributed import Client, KilledWorker

    files = len(rows.source.origins)
    bounds = even_bounds(files, _MOST_SHARES)
    # Each task opens the data for itself, from this one description.
    reading = delayed(_Reading(data, replace(rows, source=None)), traverse=False)  # type: ignore[arg-type]
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {quoted(scheduler)}: {error}. Start one with: dask scheduler"
        ) from None
    with client:
        workers = len(client.nthreads())
        say(f"Sharing {counted(files, 'file')} among {counted(workers, 'worker')}." if workers else _WAITING)
        try:
            fit_parts(model, [delayed(_Share)(reading, slice(*span)) for span in pairwise(bounds)])
        except KilledWorker as error:
            raise InputError(f"The same task stopped several workers, perhaps for want of memory. {error}") from None


_WAITING = "The scheduler has no workers. Waiting for one: start it with dask worker ADDRESS."


class _Reading:
    """What to read and how. It is no dataclass, which Dask would take apart."""

    def __init__(self, data: Data, rows: Rows) -> None:
        self.data, self.rows = data, rows


@dataclass
class _Share:
    reading: _Reading
    files: slice

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        from distributed import warn

        source = open_source(self.reading.data)
        source.share, source.warn = self.files, warn
        return replace(self.reading.rows, source=source).examples()
