from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallybayes import InputError, TextNB, load

documents = st.lists(st.lists(st.sampled_from("abcdef"), max_size=9).map(" ".join), min_size=1, max_size=8)


def test_a_word_in_enough_documents_stays_however_long_they_are():
    texts = [
        " ".join([f"w{row}x{word}" for word in range(12)] + ["refund" if row < 4 else f"z{row}"]) for row in range(8)
    ]
    assert TextNB().fit(texts, [0, 1] * 4).prune(min_count=2).vocabulary_ == ["refund"]


@given(documents, documents, documents, st.integers(1, 4))
def test_documents_are_counted_through_learning_merging_and_forgetting(first, second, gone, least):
    model = TextNB(ngrams=1).fit(first + gone, [0] * len(first + gone))
    model = model.merge(TextNB(ngrams=1).partial_fit(second[:1], [1]).partial_fit(second, [1] * len(second)))
    model.forget(gone, [0] * len(gone))
    counts = Counter(word for text in first + second[:1] + second for word in set(text.split()))
    assert model.prune(least).vocabulary_ == sorted(word for word in counts if counts[word] >= least)


def test_a_model_of_the_first_format_estimates_its_documents():
    model = load(Path(__file__).parents[1] / "formats" / "version-1-more" / "text.tally")
    kept = set(model.prune(min_count=2).vocabulary_)
    assert {"late", "29"} <= kept
    assert not {"100", "order 57"} & kept


def test_a_pruned_model_that_has_learnt_more_leaves_no_rows_out(tmp_path):
    texts, labels = [f"common w{n % 7} rare{n}" for n in range(90)], [n % 2 for n in range(90)]
    model = TextNB().fit(texts[:30], labels[:30]).prune(min_count=2).tune(texts[:30], labels[:30])
    model.partial_fit(texts[30:60], labels[30:60]).save(tmp_path / "m.tally")
    model = load(tmp_path / "m.tally")
    for learnt in None, True:
        for call in model.tune, model.audit:
            with pytest.raises(InputError, match="since it was pruned"):
                call(texts[:30], labels[:30], learnt=learnt)
    assert len(model.tune(texts[60:], labels[60:], learnt=False).audit(texts[60:], labels[60:], learnt=False)) == 30
