"""`predict MODEL -` answers each line before it is sent the next."""

import json
import select
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def predicting(*arguments):
    command = [sys.executable, "-m", "tallybayes", "predict", *arguments]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def answer(process, line):
    process.stdin.write(line.encode())
    assert select.select([process.stdout], [], [], 200)[0]
    return process.stdout.readline().decode()


def test_lines_get_the_answers_of_a_file(run, reviews):
    lines = ["\n", "tasty, and quick\n", "\n", "é\r\n", "送餐太慢了\n", "slow " * 3000 + "\n"]
    expected = run("predict", reviews, "-", "--format", "jsonl", stdin="".join(lines).encode()).out.splitlines()
    with predicting(reviews, "-", "--format", "jsonl") as process:
        for line, row in zip(lines, expected, strict=True):
            assert json.loads(answer(process, line)) == pytest.approx(json.loads(row))
        assert process.communicate(timeout=60) == (b"", None)
        assert process.returncode == 0


def test_json_lines_get_the_answers_of_a_file(run, orders):
    rows = [{"price": None, "colour": "red", "day": None}, {"price": 1700, "colour": None, "day": "2024-01-09"}]
    lines = [json.dumps(row) + "\n" for row in rows * 2]
    expected = run("predict", orders, "-", "--format", "jsonl", stdin="".join(lines).encode()).out.splitlines()
    with predicting(orders, "-", "--format", "jsonl") as process:
        for line, row in zip(lines, expected, strict=True):
            assert json.loads(answer(process, line)) == pytest.approx(json.loads(row))


def test_a_table_that_pauses_after_its_header_is_still_a_table(run, reviews):
    with predicting(reviews, "-") as process:
        process.stdin.write(b"id,review\n")
        assert not select.select([process.stdout], [], [], 2)[0]
        out, _ = process.communicate(b'7,"slow,\nand cold"\n', timeout=200)
    assert out.startswith(b'id,review,prediction,probability\n7,"slow,\nand cold",bad,')
