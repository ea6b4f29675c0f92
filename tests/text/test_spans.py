from hypothesis import given, settings
from hypothesis import strategies as st

from tallybayes.text.tokenize.documents import read_documents
from tallybayes.text.tokenize.encoder import EncoderOptions, encode_all
from tallybayes.text.tokenize.spans import readable, spans_of
from tallybayes.text.tokenize.vocabulary import Vocabulary

AWKWARD = "aZ9 \n.:好é\u0301\u0327\u00ad\u200d\ufe0f👍ｶﾞﬁ½㈱İßΣ\u1100\u1161\u11a8काีก\ud800\0"
TEXTS = st.text(st.sampled_from(AWKWARD) | st.characters(exclude_characters="\ufdd0"), max_size=20)


def tokens_of(text):
    vocabulary = Vocabulary()
    ids = encode_all(read_documents([text]), EncoderOptions(), vocabulary, grow=True).ids
    return [token for (token,) in vocabulary.tokens_of(ids)]


@settings(max_examples=500)
@given(TEXTS)
def test_each_span_holds_the_kernels_token(text):
    tokens = tokens_of(text)
    spans = spans_of(tokens, text)
    assert spans == sorted(spans)
    for token, (start, stop) in zip(tokens, spans, strict=True):
        assert token in "".join(tokens_of(text[start:stop]))


def test_spans_are_of_the_text_as_it_was_written():
    text = " Cafe\u0301，好 ＦＲＥＥ in\u00adside ｶﾞ"
    written = [text[start:stop] for start, stop in spans_of(tokens_of(text), text)]
    assert written == ["Cafe\u0301", "，", "好", "ＦＲＥＥ", "in\u00adside", "ｶﾞ"]


def test_a_token_that_is_not_in_the_text_gets_an_empty_span():
    assert spans_of(["good", "be", "food"], "good, is food") == [(0, 4), (4, 4), (9, 13)]


def test_only_scripts_that_have_spaces_get_them():
    assert [readable(tokens) for tokens in (("好", "看"), ("so", "good"), ("กี", "ก"))] == ["好看", "so good", "กีก"]
