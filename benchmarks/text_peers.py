"""The text sets, and the peers set up to make the same tokens as tallybayes."""

import re
import tempfile
from functools import cache
from itertools import groupby
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.timing import DATA
from tallybayes.text.tokenize.characters import MARK, SPACE, WORD, fold, role_of


def text_set(name, folder="text"):
    """Training texts and labels, then test texts and labels, as lists."""
    rows = pq.read_table(DATA / folder / f"{name}.parquet").to_pandas()
    return [rows[rows.split == split][column].tolist() for split in ("train", "test") for column in ("text", "label")]


@cache
def token_pattern():
    """Our tokens as a regular expression. It keeps to the first plane, where `re` tests a character in one step."""

    def characters(*roles):
        runs = groupby(range(0x10000), lambda point: role_of(chr(point)) in roles)
        spans = [list(points) for wanted, points in runs if wanted]
        return "".join(f"\\u{span[0]:04x}-\\u{span[-1]:04x}" for span in spans)

    return f"[{characters(WORD, MARK)}]+|[^{characters(SPACE)}][{characters(MARK)}]*"


def vectorizer(kind, ngrams, **settings):
    return kind(preprocessor=fold, token_pattern=token_pattern(), ngram_range=(1, ngrams), **settings)


class FastText:
    """fastText needs its text split for it. `split` is not timed, so that fastText is seen at its fastest."""

    def __init__(self, texts, labels, ngrams=2, epochs=25, **settings):
        import fasttext

        self.classes = sorted(set(labels))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "train.txt"
            lines = [f"__label__{self.classes.index(y)} {x}\n" for x, y in zip(self.split(texts), labels, strict=True)]
            path.write_text("".join(sorted(lines, key=hash)), encoding="utf-8")
            self.model = fasttext.train_supervised(
                str(path), epoch=epochs, lr=0.5, wordNgrams=ngrams, thread=2, verbose=0, **settings
            )

    @staticmethod
    def split(texts):
        find = re.compile(token_pattern()).findall
        return [" ".join(find(fold(text))) for text in texts]

    def predict(self, lines):
        return [self.classes[int(best[0].removeprefix("__label__"))] for best in self.model.predict(lines)[0]]

    def predict_raw(self, texts):
        return self.predict(self.split(texts))
