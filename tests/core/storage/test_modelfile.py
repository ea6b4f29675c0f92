import errno
import os
import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID

import numpy as np
import pytest
import safetensors.numpy

from tallybayes import InputError, ModelFileError, TextNB, load
from tallybayes.core.storage import modelfile


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.tally"
    TextNB("multinomial", ngrams=2).fit(["good extraordinary food", "slow food"], ["up", "down"]).save(path)
    return path


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-1, 2**70],
        [0.5, float("inf")],
        ["", "好\0\ud800"],
        [b"\xff", b"a\0"],
        [(1, "a"), (2, None)],
        [1, "one"],
        [date(2020, 1, 2), date(2021, 1, 1)],
        [datetime(2020, 1, 2, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC)],
        [timedelta(1), timedelta(2, 3, 4)],
        [Decimal("0.10"), Decimal(2)],
        [UUID(int=1), UUID(int=2)],
        np.array([1, 2], np.uint8),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
    ],
    ids=ascii,
)
def test_labels_keep_their_type(labels, tmp_path):
    model = TextNB(class_prior=dict.fromkeys(labels, 0.5)).fit(["a", "b"], labels)
    model.save(tmp_path / "m")
    for answers in (model.predict(["a", "b"]), load(tmp_path / "m").predict(["a", "b"])):
        answers = answers.tolist() if isinstance(labels, list) else answers
        assert [(label, type(label)) for label in answers] == [(label, type(label)) for label in labels]


def test_a_label_that_needs_code_is_refused_and_the_old_file_stays(saved):
    before, mood = saved.read_bytes(), Enum("Mood", "UP DOWN")
    with pytest.raises(ModelFileError, match="of type Mood"):
        TextNB().fit(["a", "b"], list(mood)).save(saved)
    assert saved.read_bytes() == before


def test_a_file_cut_anywhere_or_with_any_byte_altered_is_refused(saved):
    whole = saved.read_bytes()
    for at in range(len(whole)):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            saved.write_bytes(content)
            with pytest.raises(ModelFileError, match=r"damaged|not a tallybayes|from a newer"):
                load(saved)


@pytest.mark.parametrize("content", [b"", b"label,text\n", pickle.dumps({}), safetensors.numpy.save({"a": np.ones(2)})])
def test_a_foreign_file_is_called_foreign(content, saved):
    saved.write_bytes(content)
    with pytest.raises(ModelFileError, match="is not a tallybayes model file"):
        load(saved)


def test_a_newer_file_asks_for_an_upgrade(saved, monkeypatch):
    with monkeypatch.context() as later:
        model = load(saved)
        later.setattr(modelfile, "VERSION", modelfile.VERSION + 1)
        model.save(saved)
    with pytest.raises(ModelFileError, match=r"newer tallybayes.*Upgrade"):
        load(saved)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda record: record["tally"]["codes"].fill(2),
        lambda record: record["tally"]["units"].fill(-1),
        lambda record: record["tally"]["units"].fill(2**62),
        lambda record: record["tally"]["sizes"].fill(2**30),
        lambda record: record["tally"]["sequences"][0].fill(99),
        lambda record: record["tally"]["sequences"][0].fill(1),
        lambda record: record["tally"]["tokens"].fill(0xF8),
        lambda record: record["tally"]["features"].update(ngrams=99),
        lambda record: record["classes"]["weight"].fill(np.nan),
        lambda record: record["classes"]["values"].fill("up"),
        lambda record: record["settings"].update(alpha=-1),
        lambda record: record.update(tuning=0),
        lambda record: record.pop("tally"),
    ],
)
def test_impossible_contents_are_refused_even_with_a_right_checksum(spoil, saved):
    record = modelfile.read_record(saved)
    spoil(record)
    modelfile.write_record(saved, record)
    with pytest.raises(ModelFileError, match=r"model\.tally"):
        load(saved)


def test_a_full_disk_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, model = saved.read_bytes(), TextNB().fit(["a"], [0])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model\.tally"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_keeps_permissions_links_and_notes(saved):
    link, model = saved.with_name("link"), load(saved)
    link.symlink_to(saved)
    saved.chmod(0o600)
    model.notes["source"] = ["reviews.csv"]
    model.save(link)
    assert link.is_symlink()
    assert saved.stat().st_mode & 0o777 == 0o600
    assert load(saved).notes == {"source": ["reviews.csv"]}


def test_an_unknown_setting_is_named(saved):
    with pytest.raises(InputError, match='no setting "alfa"'):
        load(saved, alfa=1)
