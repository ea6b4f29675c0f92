import csv
import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tallybayes import cli

REVIEWS = [
    ("good", "tasty food and quick delivery"),
    ("good", "quick, friendly and tasty"),
    ("good", "很好吃，送餐很快"),
    ("bad", "cold food and slow delivery"),
    ("bad", "slow, rude and cold"),
    ("bad", "送餐太慢了，菜都凉了"),
]


class Result(NamedTuple):
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """Run a command in this process, in a temporary folder. It must exit with `status`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b"", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsysbinary.readouterr()
        ended = cli.run([str(argument) for argument in arguments])
        out, err = capsysbinary.readouterr()
        assert ended == status, err.decode()
        return Result(ended, out, err.decode())

    return run


@pytest.fixture
def write_csv(run):
    def write(name, rows, **dialect):
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
        return name

    return write


@pytest.fixture
def reviews(run, write_csv):
    """A text model, trained on `reviews.csv`."""
    run("train", write_csv("reviews.csv", [("mood", "review"), *REVIEWS]), "--label", "mood", "-o", "reviews.tally")
    return "reviews.tally"


@pytest.fixture
def order_rows():
    """A small table with its header, in which dear orders are returned."""
    rows = [
        (f"{i:05}", 1000 + 12.5 * i, ["red", "blue", ""][i % 3], f"2024-01-{i % 28 + 1:02}", "yes" if i >= 30 else "no")
        for i in range(60)
    ]
    return [("id", "price", "colour", "day", "returned"), *rows]


@pytest.fixture
def orders(run, write_csv, order_rows):
    """A table model, trained on `orders.csv`."""
    run("train", write_csv("orders.csv", order_rows), "--label", "returned", "-o", "orders.tally")
    return "orders.tally"
