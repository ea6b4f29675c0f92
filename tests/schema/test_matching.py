import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallybayes.schema.matching import Matcher, canonical, match_labels


@pytest.mark.parametrize(
    ("known", "cell", "found"),
    [
        (["a", "A"], "A", "A"),
        (["ab", "Ab"], "AB", None),
        (["1.1", "1.10"], "1.10", "1.10"),
        (["10", "1"], "1.00", "1"),
        (["0", "x"], ".", None),
        (["Yes", "No", "No phone"], False, "No"),
        (["y", "n"], "true", "y"),
        (["y", "n", "w"], "true", None),
        (["F", "M"], "no", None),
        ([1, 2.5], "2.50", 2.5),
    ],
)
def test_a_cell_matches_the_one_value_that_fits(known, cell, found):
    assert Matcher(known).match(cell) == found


@given(st.lists(st.text("aA 1.0é", min_size=1).filter(str.strip), min_size=1))
def test_a_known_value_matches_itself_in_any_order(values):
    assert [Matcher(values).match(value) for value in values] == values
    assert all(Matcher([value]).match(canonical(value), loosely=False) == value for value in values)


@pytest.mark.parametrize(
    ("labels", "classes", "loosely", "matched"),
    [
        ([1, 2], ["0", "1"], False, ["1", "2"]),
        (["1.0", "2", "x"], [0, 1], False, [1, 2, "x"]),
        (["SPAM"], ["ham", "spam"], True, ["spam"]),
        (["A"], ["a", "b"], False, ["A"]),
    ],
)
def test_labels_take_the_spelling_and_type_of_the_classes(labels, classes, loosely, matched):
    assert match_labels(labels, classes, loosely) == matched
