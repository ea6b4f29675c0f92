"""Why pandas, Polars and Arrow frames are read by their own methods: `python -m benchmarks.frames`.

It prints the processor time of getting a frame's numbers, and of getting its columns, by the package's adapter and by
Narwhals alone.
"""

import time
import timeit

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from tallybayes.core.inputs.frames import open_frame

COLUMNS = 30


def microseconds(work, frame, calls):
    return min(timeit.repeat(lambda: work(frame), number=calls, repeat=5, timer=time.process_time)) / calls * 1e6


WAYS = {
    "numbers, ours": lambda frame: open_frame(frame).array(may_copy=True),
    "numbers, Narwhals": lambda frame: nw.from_native(frame).to_numpy(),
    "columns, ours": lambda frame: list(map(open_frame(frame).column, range(COLUMNS))),
    "columns, Narwhals": lambda frame: [column.to_arrow() for column in nw.from_native(frame).iter_columns()],
}

if __name__ == "__main__":
    print(f"| frame | rows | {' | '.join(f'{name}, µs' for name in WAYS)} |\n|---|{'---:|' * (len(WAYS) + 1)}")
    for rows, calls in (1, 100), (30_000, 5):
        columns = {f"x{at}": np.random.default_rng(at).random(rows) for at in range(COLUMNS)}
        for name, new in ("pandas", pd.DataFrame), ("Polars", pl.DataFrame), ("Arrow", pa.table):
            times = (f"{microseconds(work, new(columns), calls):,.0f}" for work in WAYS.values())
            print(f"| {name} | {rows:,} | {' | '.join(times)} |")
