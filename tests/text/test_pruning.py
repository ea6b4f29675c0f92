from collections import Counter
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from tallybayes import TextNB, load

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
