import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tallybayes.schema.missing import NO_CATEGORY, NO_VALUE
from tallybayes.schema.spelling import Spelling

marks = st.sampled_from(sorted({*NO_CATEGORY, *NO_VALUE, "NoNe", "gone", "nAT"}))
cells = st.none() | marks | st.text("naNA \t\xa0\u3000é\x1f", max_size=3)


@given(st.lists(cells, max_size=4), st.sampled_from(["number", "category", "code", "label"]))
def test_a_long_column_has_the_same_gaps_as_a_short_one(some, kind):
    present = Spelling(kind, ("gone",)).present
    long = present(pa.array([*some, *["x"] * 2048, *some]))
    short = present(pa.array(some, pa.string())).to_pylist()
    assert long.to_pylist() == [*short, *["x"] * 2048, *short]
