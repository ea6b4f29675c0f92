import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tuning.sample import Limits, Sample
from tallybayes.text.tokenize.documents import read_documents

CLASSES = 3


def draw(rows, limits):
    documents = read_documents([text for text, _ in rows])
    labels = Labels(np.arange(CLASSES), np.array([label for _, label in rows], np.int32))
    return Sample.draw(documents.take, documents.hashes(), labels, limits, documents.sizes)


def entries(sample):
    return [(sample.rows.text(i), sample.codes[i], sample.copies[i]) for i in range(len(sample))]


def reference(rows, limits):
    kept = []
    for label in range(CLASSES):
        texts = sorted({text for text, y in rows if y == label}, key=lambda text: read_documents([text]).hashes()[0])
        for place, text in enumerate(texts[: limits.rows_a_class(CLASSES)]):
            if sum(map(len, texts[:place])) < limits.size / CLASSES:
                kept.append((text, label, rows.count((text, label))))
    return kept


@given(st.lists(st.tuples(st.text("ab", max_size=6), st.integers(0, CLASSES - 1)), max_size=60), st.data())
def test_the_sample_of_samples_is_the_sample_of_all(rows, data):
    limits = Limits(rows=12, cells=1000, size=data.draw(st.sampled_from([20, np.inf])))
    cut = data.draw(st.integers(0, len(rows)))
    joined = draw(rows[cut:], limits).plus(draw(rows[:cut], limits), CLASSES)
    assert entries(joined) == entries(draw(rows, limits)) == reference(rows, limits)


def test_a_rare_class_is_kept_and_copies_take_one_place():
    rows = [(str(i), 0) for i in range(3000)] + [(str(i % 40), 1) for i in range(3000)] + [("rare", 2)]
    limits = Limits(rows=90, cells=1000)
    assert entries(draw(rows, limits)) == reference(rows, limits)
    assert np.bincount(draw(rows, limits).codes).tolist() == [30, 30, 1]
