from hypothesis import strategies as st

from tallybayes import MultiLabelNB
from tests.laws.case import Case
from tests.laws.text_cases import DOCUMENTS

CASES = [
    Case(
        "multi-label",
        MultiLabelNB,
        DOCUMENTS,
        list,
        tuned=True,
        labels=st.lists(st.sampled_from("abcd"), max_size=3),
        one_class=False,
    )
]
