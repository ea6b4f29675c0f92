"""Zero-width spaces. One parts two words, as Unicode means it to, unless it only hides a known word from the model."""

import re

import numpy as np

from tallybayes.arrays import Fields
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncoderOptions, encode_all
from tallybayes.text.tokenize.tokenizer import RAW
from tallybayes.text.tokenize.unknown import is_known
from tallybayes.text.tokenize.vocabulary import Vocabulary

_SPACE = "\u200b"
_ENCODED = re.compile(_SPACE.encode())
_CUT_WORD = re.compile(rf"(?<![^\W_])[^\W_]++(?:{_SPACE}++[^\W_]++)++")


def rejoined(documents: Documents, vocabulary: Vocabulary, lexicon: Fields) -> Documents:
    """The documents, with each word made whole that the `Lexicon` knows once its zero-width spaces are gone."""
    if documents.form != RAW or not _ENCODED.search(documents.data.data):
        return documents
    spaces = np.array([found.start() for found in _ENCODED.finditer(documents.data.data)])
    places = np.flatnonzero(np.searchsorted(spaces, documents.stops) > np.searchsorted(spaces, documents.starts))
    texts = list(map(documents.text, places.tolist()))
    joined = {cut: cut.replace(_SPACE, "") for text in texts for cut in _CUT_WORD.findall(text)}
    block = encode_all(_documents(list(joined.values())), EncoderOptions(), vocabulary, lexicon=lexicon)
    found = zip(joined.items(), block.lengths.tolist(), block.sizes().tolist(), block.ends.tolist(), strict=True)
    wholes = {
        cut: whole
        for (cut, whole), tokens, ids, end in found
        if tokens == ids == 1 and is_known(lexicon[0], block.ids[end - 1])
    }
    if not wholes:
        return documents
    mended = _documents([_CUT_WORD.sub(lambda cut: wholes.get(cut[0], cut[0]), text) for text in texts])
    order = np.arange(len(documents))
    order[places] = len(documents) + np.arange(len(places))
    return documents.followed_by(mended).view(order)


def _documents(texts: list[str]) -> Documents:
    return Documents.of([text.encode(errors="surrogatepass") for text in texts])
