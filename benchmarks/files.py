"""`train` and `predict` as whole processes, beside Polars only reading and writing the same files.

    python -m benchmarks.files [table] [text] [bank] [short] [wide] [--scale SHARE] [--rounds N]

`table` is `adult`, `bank` is `bank_marketing` and `short` is the Chinese reviews of `waimai_10k`, each repeated to 1.1
million rows. `text` is 20 Newsgroups repeated to 110,000 documents, less the few that are too long for a workbook.
Workbooks hold a twentieth as many rows. `wide` is 60 rows of many columns. Each time is the best of the rounds.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.command_line import PROGRAM, measured
from benchmarks.timing import DATA, duration, header, row

SETS = {
    "table": ("tables/adult", 1_100_000),
    "text": ("text/20newsgroups", 110_000),
    "bank": ("tables/bank_marketing", 1_100_000),
    "short": ("text/waimai_10k", 1_100_000),
}
FORMATS = {"csv": "CSV", "jsonl": "JSON Lines", "parquet": "Parquet", "xlsx": "xlsx"}
PAIRS = [("csv", "csv"), ("csv", "jsonl"), ("jsonl", "jsonl"), ("parquet", "parquet"), ("xlsx", "xlsx")]

POLARS = """
import sys
import polars

NAMES = {"csv": "csv", "jsonl": "ndjson", "parquet": "parquet", "xlsx": "excel"}
source, *outputs = sys.argv[1:]
frame = getattr(polars, "read_" + NAMES[source.rpartition(".")[2]])(source)
for output in outputs:
    getattr(frame, "write_" + NAMES[output.rpartition(".")[2]])(output)
"""

MAKE = r"""
import sys
import polars

source, rows, stem = sys.argv[1], int(sys.argv[2]), sys.argv[3]
frame = polars.read_parquet(source).drop("split")
if "text" in frame.columns:
    frame = frame.filter(polars.col("text").str.len_chars() < 30_000)
frame = frame.sample(rows, with_replacement=True, seed=0)
frame.write_csv(stem + ".csv")
frame.write_ndjson(stem + ".jsonl")
frame.write_parquet(stem + ".parquet")
frame.head(rows // 20).write_excel(stem + ".xlsx")
"""


def against_polars(name, folder, scale, rounds):
    source, rows = SETS[name]
    measured(sys.executable, "-c", MAKE, DATA / f"{source}.parquet", int(rows * scale), folder / "data")
    model = folder / "model"
    header(name, "input", "tallybayes", "Polars", "ratio", "ratio of processor time", "peak memory")

    def compare(work, data, ours, outputs):
        mine = min(measured(*PROGRAM, *ours) for _ in range(rounds))
        theirs = min(measured(sys.executable, "-c", POLARS, data, *outputs) for _ in range(rounds))
        ratios = [f"{mine[place] / theirs[place]:.1f}×" for place in (0, 1)]
        size = f"{data.stat().st_size / 1e6:.0f} MB"
        row(work, size, duration(mine[0]), duration(theirs[0]), *ratios, f"{mine[2]:.0f} MB")

    for format in reversed(FORMATS):
        data = folder / f"data.{format}"
        compare(f"`train` from {FORMATS[format]}", data, ["train", data, "-o", model], [])
    for first, second in PAIRS:
        data, output = folder / f"data.{first}", folder / f"out.{second}"
        work = f"`predict`, {FORMATS[first]} to {FORMATS[second]}"
        compare(work, data, ["predict", model, data, "-o", output], [output])


def wide(folder, scale):
    header("columns", "`train`", "processor time", "peak memory")
    for columns in (int(2_000 * scale), int(20_000 * scale)):
        with (folder / "wide.csv").open("w") as file:
            print(*(f"c{place}" for place in range(1, columns)), "label", sep=",", file=file)
            for number in range(60):
                cells = (hash((number, place)) % 1000 / 10 for place in range(1, columns))
                print(*cells, "ab"[number % 2], sep=",", file=file)
        *times, memory = measured(*PROGRAM, "train", folder / "wide.csv", "-o", folder / "model")
        row(f"{columns:,}", *map(duration, times), f"{memory:.0f} MB")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(SETS))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    measured(*PROGRAM, "compile")
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            if name == "wide":
                wide(Path(folder), options.scale)
            else:
                against_polars(name, Path(folder), options.scale, options.rounds)
        print()


if __name__ == "__main__":
    main()
