"""A live model and its journal, against the commands and Python changing the same file."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tallybayes
from tallybayes import ModelFileError, TextNB
from tallybayes.pipeline.stored import live, updates
from tallybayes.pipeline.stored.journal import journal_path
from tallybayes.pipeline.stored.live import LiveModel


def new_model(labels=("up", "down")):
    return TextNB(method="multinomial").fit(["good", "slow"], labels)


@pytest.fixture
def path(tmp_path):
    new_model().save(tmp_path / "m.tally")
    return tmp_path / "m.tally"


def learn(server, text="word"):
    return server.change("learn", [text], ["up"], 60)


STEPS = ["first", "second", "command", "python", "crash", "torn line", "save", "crash in save"]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(STEPS), max_size=10))
def test_every_change_counts_once(tmp_path_factory, steps):
    path, expected = tmp_path_factory.mktemp("live") / "m.tally", new_model()
    expected.save(path)
    servers, journal = {name: LiveModel(path, True) for name in ("first", "second")}, journal_path(path)
    for number, step in enumerate(steps):
        text = f"word{number}"
        if step in servers:
            learn(servers[step], text)
        elif step == "command":
            with updates.changing(path) as model:
                model.partial_fit([text], ["up"])
        elif step == "python":
            model = tallybayes.load(path)
            learn(servers["second"], "meanwhile")
            expected.partial_fit(["meanwhile"], ["up"])
            model.partial_fit([text], ["up"]).save(path)
        elif step == "crash":
            servers["first"] = LiveModel(path, True)
        elif step == "save":
            servers["first"].save(60)
        elif journal.exists() and step == "torn line":
            journal.write_bytes(journal.read_bytes() + b'["learn",["never acknowle')
        elif journal.exists():
            left = journal.read_bytes()
            servers["first"].refresh()
            servers["first"].save(60)
            journal.write_bytes(left)
        if step in STEPS[:4]:
            expected.partial_fit([text], ["up"])
    for server in servers.values():
        server.refresh()
    for model in tallybayes.load(path), *(server.model for server in servers.values()):
        assert (model.class_count_.tolist(), model.vocabulary_) == (
            expected.class_count_.tolist(),
            expected.vocabulary_,
        )


def test_a_server_and_commands_learn_at_once(path, monkeypatch):
    monkeypatch.setattr(live, "_MOST_BYTES", 300)
    server = LiveModel(path, True)

    def command():
        for _ in range(15):
            with updates.changing(path) as model:
                model.partial_fit(["slow"], ["down"])

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(command)
        for _ in range(60):
            learn(server)
            server.refresh()
        done.result()
    assert tallybayes.load(path).class_count_.tolist() == [16, 61]


def test_a_model_trained_anew_gets_the_journal_unless_it_is_of_something_else(path, caplog):
    learn(server := LiveModel(path, True))
    updates.save(new_model(), path)
    server.refresh()
    assert "word" in server.model.vocabulary_
    updates.save(new_model(["cat", "dog"]), path)
    server.refresh()
    assert server.model.classes_.tolist() == ["cat", "dog"]
    assert "Left out 1 change" in caplog.text
    server.change("learn", ["purr"], ["cat"], 60)
    assert tallybayes.load(path).class_count_.tolist() == [2, 1]
    path.unlink()
    updates.save(new_model(["cat", "dog"]), path)
    assert tallybayes.load(path).class_count_.tolist() == [1, 1]


def test_a_merge_holds_the_journals_of_both(path):
    learn(LiveModel(path, True))
    new_model().merge(tallybayes.load(path)).save(path)
    assert tallybayes.load(path).class_count_.tolist() == [2, 3]


def test_a_damaged_file_is_not_taken_up(path, caplog):
    server, whole = LiveModel(path, False), shutil.copy(path, path.with_name("copy"))
    path.write_bytes(path.read_bytes()[:-9])
    server.refresh()
    server.refresh()
    assert (server.model.predict(["good"]).tolist(), caplog.text.count("is damaged")) == (["up"], 1)
    tallybayes.load(whole).partial_fit(["good"], ["up"]).save(path)
    server.refresh()
    assert server.model.class_count_.tolist() == [1, 2]


def test_a_damaged_journal_is_named(path):
    learn(LiveModel(path, True))
    journal_path(path).write_bytes(journal_path(path).read_bytes() + b"[1]\n")
    with pytest.raises(ModelFileError, match=r"journal .* line 3"):
        tallybayes.load(path)


def test_a_change_that_does_not_reach_the_disk_is_undone(path, monkeypatch):
    learn(server := LiveModel(path, True))

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="No space"):
            learn(server, "lost")
    assert "lost" not in server.model.vocabulary_ + tallybayes.load(path).vocabulary_


def test_a_change_waits_only_so_long_for_a_command(path):
    server = LiveModel(path, True)
    with updates.locked(path), ThreadPoolExecutor(1) as pool, pytest.raises(TimeoutError):
        pool.submit(server.change, "learn", ["word"], ["up"], 0.01).result()
    assert server.model.class_count_.tolist() == [1, 1]


@pytest.mark.parametrize(("mode", "private"), [(0o644, 0o600), (0o664, 0o660)])
def test_only_those_who_may_write_the_model_may_read_its_journal(path, mode, private):
    path.chmod(mode)
    learn(LiveModel(path, True))
    assert journal_path(path).stat().st_mode & 0o777 == private


def test_a_model_with_the_longest_name_opens(tmp_path):
    new_model().save(path := tmp_path / ("长" * 85))
    assert tallybayes.load(path).class_count_.tolist() == [1, 1]
