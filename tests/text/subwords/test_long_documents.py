import numpy as np

from tallybayes import TextNB
from tests.text.subwords.test_evidence import names


def test_in_long_documents_only_rare_words_are_split():
    words, labels = names(4000, 0)
    texts = [" ".join(["common", *np.array(words)[labels == row % 3][row * 30 :][:80]]) for row in range(39)]
    model = TextNB().fit(texts, np.arange(39) % 3)
    pieces = model._scorer().subwords
    ids = pieces.encoded(["common", texts[0].split()[1]]).ids
    assert pieces.by_channel(ids).any(axis=(1, 2)).tolist() == [False, True]
    assert model.score(*names(200, 1)) > 0.95
