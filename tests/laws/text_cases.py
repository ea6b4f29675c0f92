from functools import partial

from hypothesis import strategies as st

from tallybayes import TextNB
from tests.laws.case import Case

WORDS = [
    "a",
    "the",
    "plan",
    "Plan",
    "internationalization",
    "internationalisation",
    "好",
    "看",
    "👍",
    "cafe\u0301",
    "!",
]
DOCUMENTS = st.none() | st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)

SETTINGS = {
    "auto": {},
    "multinomial": {"method": "multinomial"},
    "multinomial triples": {"method": "multinomial", "ngrams": 3, "stop_words": ["the", "好看"]},
    "bernoulli": {"method": "bernoulli", "ngrams": 2},
    "bernoulli listed": {"method": "bernoulli", "alpha": 0, "vocabulary": ["plan", "a plan", "好", "unseen"]},
    "complement": {"method": "complement"},
}

CASES = [
    Case(f"text {name}", partial(TextNB, **settings), DOCUMENTS, list, tuned=name == "auto")
    for name, settings in SETTINGS.items()
]
