import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallybayes.text.tokenize.characters import TABLED
from tallybayes.text.tokenize.documents import read_documents
from tallybayes.text.tokenize.encoder import EncoderOptions, encode_all
from tallybayes.text.tokenize.fields import FIELD_MARK, marked, plain
from tallybayes.text.tokenize.keys import LONG
from tallybayes.text.tokenize.vocabulary import Vocabulary
from tests.text import reference

AWKWARD = "aZ9 _-.\n\0éeßİıǰͅΣﬁ…½ｶﾞＦ好，ไม่ำािक़ொ\u09bc\u09be\u09c7각ᅡᆨ👍🏽"
AWKWARD += "\u200d\ufe0f\u0301\u0323\u0338<\u0651\u064eأ\ud800\xad"
CHARACTERS = st.sampled_from(AWKWARD) | st.characters(exclude_characters=FIELD_MARK)
PIECES = st.text(CHARACTERS, max_size=6) | st.text("abXY01 .", max_size=70) | st.text("abc", min_size=7, max_size=80)
PIECES |= st.text("电影好看，。", max_size=9)


def tokenize(texts):
    vocabulary = Vocabulary()
    block = encode_all(read_documents(texts), EncoderOptions(), vocabulary, grow=True)
    spelt = [tokens[0] for tokens in vocabulary.tokens_of(block.ids)]
    return [spelt[start:end] for start, end in zip([0, *block.ends], block.ends, strict=False)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't e-mail ME_2!", "don ' t e - mail me _ 2 !"),
        ("送餐太慢了，iPhone15很好", "送 餐 太 慢 了 , iphone15 很 好"),
        ("ｶﾞｲﾄﾞを読む", "ガ イ ド を 読 む"),
        ("ไม่ดี", "ไ ม่ ดี"),
        ("काम कीमा", "काम कीमा"),
        ("한국어 \u1112\u1161\u11ab", "한국어 한"),
        ("ＦＲＥＥ Straße ﬁn", "free strasse fin"),
        ("cafe\u0301 café", "café café"),
        ("ok👍👎 ❤\ufe0f", "ok 👍 👎 ❤"),
        ("soft\xadhyphen zero\u200bwidth", "softhyphen zero width"),
        ("a\0b\ud800c", "a b c"),
        (marked("Subject", "Free 好\nmoney") + "free", "subject:free subject:好 subject:money free"),
        (plain(marked("subject", "free")), "subject : free"),
    ],
    ids=ascii,
)
def test_known_tokens(text, expected):
    assert tokenize([text, text + " " * 100]) == [expected.split()] * 2


@settings(max_examples=300)
@given(st.lists(st.lists(PIECES, max_size=6).map("".join), min_size=1, max_size=4))
def test_tokens_are_those_of_the_reference(texts):
    assert tokenize(texts) == [reference.tokens(text) for text in texts]


def test_every_character_is_folded_as_the_reference_folds_it():
    characters = [chr(point) for point in [*range(0x20000), TABLED, 0xE0101, 0x10FFFF] if chr(point) != FIELD_MARK]
    texts = [f"a{character}好{character}" for character in characters]
    assert tokenize(texts) == [reference.tokens(text) for text in texts]


def test_a_document_larger_than_the_workspace_is_read_whole():
    texts = ["short", "a b " * 200_000 + "x" * 1_000_000 + " 好" * 100_000 + " e\u0301", "after"]
    assert tokenize(texts) == [reference.tokens(text) for text in texts]


def test_a_million_marks_out_of_order_are_one_token():
    ((first, second),) = tokenize(["a" + "\u0301\u0323" * 500_000 + " b"])
    assert (len(first), second) == (1_000_000, "b")


def test_long_tokens_with_one_hash_stay_apart():
    # The hash ignores the length and chains words of eight bytes, so a second word can cancel a change in the first.
    def scramble(word):
        product = word * 0x9E3779B97F4A7C15
        return (product ^ product >> 64) & (2**64 - 1)

    first, second, other = 0x6161616161616161, 0x6262626262626262, 0x6363636363636363
    spellings = np.array([16, first, second, 16, other, second ^ scramble(first) ^ scramble(other)], np.uint64)
    keys = np.array([LONG << 56, LONG << 56 | 24, LONG << 56])
    assert Vocabulary().ids_of(keys, True, spellings.view(np.uint8)).tolist() == [1, 2, 1]
