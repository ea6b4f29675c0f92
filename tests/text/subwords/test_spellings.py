import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallybayes import TextNB, load

OTHER_SPELLINGS = {
    "iyi": ["İyi", "IYI"],
    "kırık": ["KIRIK", "kirik"],
    "ممتاز": ["ممتـــاز", "مُمْتَاز"],
    "أفضل كتاب": ["افضل کتاب"],
    "שלום": ["שָׁלוֹם"],
    "满意": ["滿意"],
    "發票": ["发票"],
    "prize": ["ᴘʀɪᴢᴇ", "pr\u200bize", "p\u200br\u200b\u200bɪze", "рrіzе", "p̶r̶i̶z̶e̶", "pri\u3164ze"],
    "bank": ["ВАNК"],
    "café crème": ["cafe creme", "cafè creme"],
    "resume": ["résumé"],
    "łódź cœur được": ["lodz coeur duoc"],
    "don't 12": ["don’t ١٢"],
    "internationalisé": ["internationalise"],
}


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
@pytest.mark.parametrize("known", OTHER_SPELLINGS)
def test_another_spelling_counts_as_the_known_word_and_in_its_pairs(method, known):
    model, queries = TextNB(method).fit([known, "why"], [0, 1]), OTHER_SPELLINGS[known]
    expected = model.predict_proba([known])[0, 0]
    assert expected > 0.6
    for copies in (1, 1000):
        np.testing.assert_allclose(model.predict_proba(queries * copies)[:, 0], expected)


@pytest.mark.parametrize(("known", "other"), [("만족해요", "만족합니다"), ("Rechnung", "Stromrechnung")])
def test_a_word_speaks_for_those_that_share_its_stem(known, other):
    assert TextNB().fit([known, "why"], [0, 1]).predict_proba([other])[0, 0] > 0.55


@pytest.mark.parametrize("spellings", [("满意", "滿意"), ("familia", "família"), ("prize", "ᴘʀɪᴢᴇ")])
def test_known_spellings_stay_apart(spellings):
    assert TextNB().fit(spellings, [0, 1]).predict(spellings).tolist() == [0, 1]


@pytest.mark.parametrize(("known", "other"), [("か", "が"), ("ก", "ก่"), ("क", "का")])
def test_marks_that_make_another_word_are_kept(known, other):
    assert TextNB().fit([known, "x"], [0, 1]).explain(other).unknown == [other]


def test_a_zero_width_space_between_words_still_parts_them():
    model = TextNB().fit(["good food", "slow"], [0, 1])
    np.testing.assert_array_equal(*model.predict_proba(["good\u200bfood", "good food"]))


@given(st.lists(st.sampled_from(["é", "è", "ê", "ë"]), min_size=1, max_size=8), st.data())
def test_the_commonest_spelling_stands_for_the_rest_however_it_came_to_be(learnt, data):
    def stand_in(model):
        return [term.feature for term in model.explain("e").terms if term.through]

    model, forgotten = TextNB().fit(["x", "y"] * 9, [0, 1] * 9), data.draw(st.integers(0, len(learnt)))
    for word in learnt:
        model.partial_fit([word], [0])
    if forgotten:
        model.forget(learnt[:forgotten], [0] * forgotten)
    left = learnt[forgotten:]
    assert stand_in(model) == stand_in(TextNB().fit([*left, "y"], [0] * len(left) + [1]))
    assert list(map(left.count, stand_in(model))) == ([max(map(left.count, left))] if left else [])


def test_stop_words_have_no_pieces():
    model = TextNB(stop_words=["there"]).fit(["therein", "zzz"], [0, 1])
    np.testing.assert_allclose(model.predict_proba(["there"]), 0.5)


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
def test_no_spelling_is_borrowed_where_spellings_tell_the_classes_apart(method, tmp_path):
    TextNB(method).fit([*"满电话买卖东车马鸟鱼门", *"滿電話買賣東車馬鳥魚"], [0] * 11 + [1] * 10).save(
        tmp_path / "model"
    )
    assert load(tmp_path / "model").explain("門").unknown == ["門"]
    alike = TextNB(method).fit([*"满电话买卖滿電話買賣门", *"东车马鸟鱼東車馬鳥魚"], [0] * 11 + [1] * 10)
    assert [term.through for term in alike.explain("門").terms if term.through] == ["as 门"]
