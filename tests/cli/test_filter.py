import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tallybayes.cli.commands import filter as command

SEPARATOR = b"From someone@example.org Thu Jan  1 00:00:00 1970\n"
HAM = b"From: kim@example.org\nSubject: lunch %d\n\nShall we meet at noon?\n"
SPAM = b"From: prizes@example.com\nSubject: winner %d\n\nClaim your free prize \xff now\n"


@pytest.fixture
def mail(run):
    for name, message in [("ham", HAM), ("spam", SPAM)]:
        Path(name).write_bytes(b"".join(SEPARATOR + message % number + b"\n" for number in range(20)))
    run("train", "--class", "ham=ham", "--class", "spam=spam", "-o", "mail.tally")
    return "mail.tally"


def test_the_message_gains_one_header_and_loses_a_forged_one(run, mail):
    header, rest = run("filter", mail, stdin=b"X-Tallybayes: ham\n" + SPAM % 99).raw.split(b"\n", 1)
    assert re.fullmatch(rb"X-Tallybayes: spam; probability=[01]\.\d{4}", header)
    assert rest == SPAM % 99


def test_unsure(run, mail):
    assert run("filter", mail, stdin=b"\nzebra\n").raw.startswith(b"X-Tallybayes: unsure; probability=")


@pytest.mark.parametrize("arguments", [["absent.tally"], ["ham"], [], ["mail.tally", "--min-confidence", "2"]])
def test_on_any_failure_the_message_goes_through(run, mail, arguments):
    assert run("filter", *arguments, stdin=SPAM % 1, status=2).raw == SPAM % 1


def test_predict_does_a_whole_mailbox(run, mail):
    rows = run("predict", mail, "spam").rows
    assert list(rows[0]) == ["file", "message", "from", "subject", "prediction", "probability"]
    assert [(row["subject"], row["prediction"]) for row in rows] == [(f"winner {i}", "spam") for i in range(20)]


def test_a_message_learnt_from_an_mbox_can_be_forgotten_from_a_pipe_after_filtering(run, mail):
    filtered = run("filter", mail, stdin=SPAM % 3).raw
    assert '"ham" 20, "spam" 19' in run("forget", mail, "--class", "spam=-", stdin=filtered).err


def test_for_a_model_of_mail_one_header_makes_a_message(run, mail):
    assert "Learnt 1 row." in run("learn", mail, "--class", "ham=-", stdin=b"Subject: hi\n\none\ntwo\n").err


@pytest.mark.parametrize("stop", [lambda *_: os.kill(os.getpid(), 9), lambda *_: os._exit(1)], ids=["killed", "exit"])
def test_the_message_outlives_the_classifier(run, monkeypatch, stop):
    monkeypatch.setattr(command, "_classify", stop)
    result = run("filter", "mail.tally", stdin=b"X-Tallybayes: ham\n" + SPAM % 1, status=2)
    assert result.raw == SPAM % 1
    assert "without a verdict" in result.err


def test_a_message_over_the_limit_is_written_whole(run, mail, monkeypatch):
    monkeypatch.setattr(command, "MOST_MESSAGE_BYTES", 50)
    assert run("filter", mail, stdin=SPAM % 1).raw.split(b"\n", 1)[1] == SPAM % 1


def in_a_shell(line, stdin=b""):
    return subprocess.run(["sh", "-c", line, sys.executable], input=stdin, capture_output=True, check=False).stdout


@pytest.mark.parametrize("stderr", ["2>&-", "2</dev/null"], ids=["closed", "unwritable"])
def test_notes_never_land_in_the_output(run, mail, stderr):
    assert in_a_shell(f'"$0" -m tallybayes filter absent.tally {stderr}', SPAM % 1) == SPAM % 1
    Path("broken").write_bytes(b"To: a\nContent-Type: multipart/mixed\n\nwords")
    noted = run("predict", mail, "broken")
    assert noted.err
    assert in_a_shell(f'"$0" -m tallybayes predict {mail} broken {stderr}') == noted.raw


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits address space")
def test_a_verdict_within_a_gigabyte(mail):
    line = f'ulimit -v 1048576; OPENBLAS_NUM_THREADS=32 "$0" -m tallybayes filter {mail}'
    assert in_a_shell(line, SPAM % 1).startswith(b"X-Tallybayes: spam")
