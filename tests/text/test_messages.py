"""A mail model's memory of its messages."""

import pickle
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tallybayes
from tallybayes import ForgetError, InputError, TextNB
from tallybayes.mail.message import read_message
from tallybayes.sources.formats import mailboxes
from tallybayes.text.counts.messages import NO_MESSAGES

RAW = [f"From: kim{n}@example.org\nSubject: note {n}\n\nSome words\nabout item{n}.\n".encode() for n in range(7)]
TEXTS = [read_message(raw).text for raw in RAW]


def trained(pairs=(), **more):
    texts, labels = zip(*[(5, "ham"), (6, "spam"), *pairs], strict=True)
    return TextNB(method="multinomial").fit([TEXTS[at] for at in texts], labels, **more)


def saved(model, folder):
    model.save(folder / "m.tally")
    return (folder / "m.tally").read_bytes()


pairs = st.lists(st.tuples(st.integers(0, 4), st.sampled_from(["ham", "spam", "news"])), min_size=1, max_size=4)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(pairs, st.lists(st.tuples(st.booleans(), pairs), max_size=5))
def test_the_model_is_that_of_the_messages_that_it_holds(tmp_path_factory, first, steps):
    model, held = trained(first), Counter(first)
    for learns, batch in steps:
        texts, labels = [TEXTS[at] for at, _ in batch], [label for _, label in batch]
        if learns:
            model.partial_fit(texts, labels)
            for at, label in dict(batch).items():
                held = Counter({pair: n for pair, n in held.items() if pair[0] != at}) + Counter(
                    {(at, label): held[at, label] or 1}
                )
        elif all(held[pair] for pair in batch):
            model.forget(texts, labels)
            held = Counter({pair: n for pair, n in held.items() if pair not in batch})
        else:
            with pytest.raises(ForgetError, match=r"never learnt|was learnt as"):
                model.forget(texts, labels)
        model = pickle.loads(pickle.dumps(model))
    folder = tmp_path_factory.mktemp("memory")
    assert saved(model, folder) == saved(trained(held.elements()), folder)


def test_a_message_is_known_however_it_was_stored(tmp_path):
    model = trained([(0, "ham")])
    for raw in RAW[0] + b"\n", RAW[0].replace(b"\n", b"\r\n"), b"X-Spam-Flag: YES\nStatus: RO\n" + RAW[0]:
        assert model.partial_fit([read_message(raw).text], ["ham"]).class_count_.tolist() == [2, 1]
    model.forget([read_message(RAW[0].replace(b"\n", b"\r\n")).text], ["ham"])
    assert saved(model, tmp_path) == saved(trained(), tmp_path)


@pytest.mark.parametrize("body", [b"", b"<p>words&nbsp;", b"&nbsp;"])
def test_a_message_counts_the_same_from_a_file_and_from_its_bytes(tmp_path, body):
    (tmp_path / "one.eml").write_bytes(raw := b"From: a@example.org\nSubject: hi\nContent-Type: text/html\n\n" + body)
    from_file = tallybayes.read(classes={"ham": tmp_path / "one.eml"})
    models = [TextNB().fit(TEXTS[:2], ["ham", "spam"]) for _ in range(2)]
    models[0].partial_fit(from_file), models[1].partial_fit([read_message(raw).text], ["ham"])
    assert saved(models[0], tmp_path) == saved(models[1], tmp_path)


def test_a_move_takes_the_weight_that_was_learnt():
    model = trained([(0, "ham")], sample_weight=[1, 1, 2.5]).partial_fit([TEXTS[0]], ["spam"])
    assert model.class_count_.tolist() == [1, 2]


def test_a_refused_move_changes_nothing(tmp_path):
    model = TextNB(method="multinomial").partial_fit(TEXTS[:2], ["ham", "spam"], classes=["ham", "spam"])
    before = saved(model, tmp_path)
    with pytest.raises(InputError, match="news"):
        model.partial_fit(TEXTS[:1], ["news"])
    assert saved(model, tmp_path) == before


def test_merged_models_remember_both():
    merged = trained([(0, "ham")]).merge(trained([(1, "a new class")]))
    assert merged.partial_fit(TEXTS[:2], ["ham", "spam"]).class_count_.tolist() == [3, 3]


def test_a_model_from_before_the_memory_forgets_its_old_messages():
    model = trained([(0, "ham"), (1, "ham")])
    model._fitted().counts.tally.messages = NO_MESSAGES
    model.partial_fit(TEXTS[:1], ["spam"]).forget(TEXTS[:2], ["ham", "ham"])
    assert model.class_count_.tolist() == [1, 2]
    with pytest.raises(ForgetError):
        model.forget(TEXTS[2:3], ["ham"])


def old_message(number, body):
    return read_message(f"Message-ID: <id{number}@example.org>\nSubject: offer\n\n{body}\n".encode()).text


@pytest.mark.parametrize("method", ["auto", "multinomial", "bernoulli"])
def test_an_old_model_forgets_a_message_that_it_read_differently(method):
    rest = "and then some more words about a rare walrus that nobody else has"
    then, now = old_message(0, f"f ree prize {rest}"), old_message(0, f"free prize {rest}")
    others = [old_message(1, "a prize"), old_message(2, "lunch")]
    model = TextNB(method).fit([then, *others], ["spam", "spam", "ham"])
    model._fitted().counts.tally.messages = NO_MESSAGES
    with pytest.raises(ForgetError):
        model.forget([old_message(3, f"free prize {rest}")], ["spam"])
    with pytest.raises(ForgetError):
        model.forget([now], ["ham"])
    with pytest.warns(UserWarning, match="as nearly as can be"):
        model.forget([now], ["spam"])
    tally = model._fitted().counts.tally
    left = {name for name in tally.names(tally.used_ids()) if " " not in name and ":" not in name}
    assert (left, model.class_count_.tolist()) == ({"f", "ree", "a", "prize", "lunch"}, [1, 1])
    with pytest.raises(ForgetError):
        model.forget([now], ["spam"])
    assert model.forget(others[:1], ["spam"]).classes_.tolist() == ["ham"]
    assert not model.forget(others[1:], ["ham"])._fitted().counts.tally.cell_count


@pytest.mark.parametrize("method", ["auto", "multinomial"])
def test_a_pruned_model_moves_a_message_that_held_dropped_words(method):
    model = TextNB(method).fit(TEXTS, ["ham"] * 4 + ["spam"] * 3).prune(min_count=7)
    tally = model._fitted().counts.tally
    kept, before = tally.names(tally.used_ids()), tally.tokens()
    model.forget(TEXTS[:1], ["ham"])
    tally = model._fitted().counts.tally
    assert sorted(tally.names(tally.used_ids())) == sorted(kept)
    assert tally.tokens() == pytest.approx(before * [3 / 4, 1])
    assert model.partial_fit(TEXTS[1:2], ["spam"]).class_count_.tolist() == [2, 4]


def test_a_mailbox_with_repeats_in_several_batches_is_learnt_once_and_forgotten(tmp_path, monkeypatch):
    monkeypatch.setattr(mailboxes, "BLOCK_BYTES", 1)
    (tmp_path / "junk.mbox").write_bytes(
        b"".join(b"From a Thu Jan  1 00:00:00 1970\n%b\n" % raw for raw in RAW[:2] * 2)
    )
    junk, model = tallybayes.read(classes={"spam": tmp_path / "junk.mbox"}), trained()
    assert model.partial_fit(junk).partial_fit(junk).class_count_.tolist() == [1, 3]
    assert model.forget(junk).class_count_.tolist() == [1, 1]


def test_other_text_still_counts_each_time():
    assert trained().partial_fit(["so good"] * 2, ["ham"] * 2).class_count_.tolist() == [3, 1]
