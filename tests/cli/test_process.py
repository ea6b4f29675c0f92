"""What only whole processes show: imports, pipes, locks and signals."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tallybayes.cli.grammar import VERBS, parse
from tallybayes.registry import open_model


def start(*arguments, flags=(), **streams):
    return subprocess.Popen([sys.executable, *flags, "-m", "tallybayes", *arguments], **streams)


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_an_example_that_parses(run, verb):
    assert f"example:\n  tallybayes {verb}" in run(verb, "--help").out
    assert verb in run("--help").out
    for example in VERBS[verb].examples:
        assert parse(shlex.split(example.partition(" < ")[0]))[0] == verb


def test_a_misspelt_verb(run):
    assert 'Did you mean "train"?' in run("trian", status=2).err


def test_demo(run):
    verdicts = [line.split()[-2] for line in run("demo").out.splitlines() if line[-5:-3] in ("0.", "1.")]
    assert verdicts == ["spam", "ham", "spam", "ham"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "rich"}),
        (["predict", "reviews.tally", "--text", "slow"], {"pyarrow", "sklearn", "pandas.core"}),
        (["train", "reviews.csv", "-o", "a.tally"], {"sklearn", "pandas.core"}),
        (["train", "orders.csv", "-o", "a.tally"], {"sklearn", "pandas.core"}),
        (["predict", "orders.tally", "orders.csv"], {"sklearn", "pandas.core"}),
    ],
)
def test_heavy_libraries_stay_unloaded(reviews, orders, arguments, unwanted):
    with start(*arguments, flags=["-X", "importtime"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        loaded = {line.split("|")[-1].strip() for line in process.communicate()[1].decode().splitlines()}
    assert process.returncode == 0
    assert "argparse" in loaded
    assert not loaded & unwanted


def test_a_closed_pipe_ends_quietly(reviews):
    Path("many.txt").write_text("slow and cold\n" * 50_000)
    with start("predict", reviews, "many.txt", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"rror" not in process.stderr.read()
    assert process.returncode == 0


def test_two_learns_at_once_both_count(reviews):
    processes = [start("learn", reviews, "reviews.csv", stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert open_model(reviews).class_count_.sum() == 18


def test_a_killed_learn_leaves_the_old_model_and_no_lock(run, reviews):
    with start("learn", reviews, "-", stdin=subprocess.PIPE) as process:
        process.stdin.write(b"mood,review\n" + b"bad,slow\n" * 100_000)  # Returns once the command is reading.
        process.stdin.flush()
        process.kill()
    run("learn", reviews, "reviews.csv")
    assert open_model(reviews).class_count_.sum() == 12
