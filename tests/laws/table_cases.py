from dataclasses import replace
from datetime import date
from functools import partial

from hypothesis import strategies as st

from tallybayes import TableNB
from tests.laws.case import Case

CELLS = {
    "size": st.sampled_from([None, -1.5, 0, 2, 2.25, 1e4]),
    "count": st.sampled_from([None, 0, 1, 7]),
    "colour": st.sampled_from([None, "red", "blue", "", 1, "1"]),
    "member": st.none() | st.booleans(),
    "day": st.sampled_from([None, date(2024, 1, 31), date(1960, 7, 4)]),
    "note": st.sampled_from([None, "so good", "so slow", "好看"]),
}
KINDS = {"size": "number", "count": "poisson", "colour": "category", "member": "boolean", "day": "date", "note": "text"}


def planned():
    """A model with bins and groups of columns, to which a first fit adds its rows."""
    rows = [{"a": at % 7, "b": "xyz"[at % 3], "c": at % 2 == 0, "d": at / 8} for at in range(120)]
    template = TableNB().fit(rows, ["ab"[(at % 3 == 1) ^ (at % 2)] for at in range(120)])
    model = TableNB()
    model._plan = Plan(template.blank()._state)
    return model


class Plan:
    def __init__(self, state):
        self.state = state

    def __call__(self, survey):
        survey.sample = replace(survey.sample, rows=survey.sample.rows.frame())
        return self.state


def tally(model):
    record = model._to_record()["tally"]
    if record["moments"]:
        record["moments"] = list(model._state.counts.tally.moments.summaries()[0][:2])
    return record


def case(name, new, cells, tuned):
    return Case(
        f"table {name}",
        new,
        st.tuples(*cells.values()).map(lambda row: dict(zip(cells, row, strict=True))),
        list,
        TableNB.blank,
        tally,
        1e-10,
        tuned,
    )


PLANNED = {
    "a": st.none() | st.integers(-1, 8),
    "b": st.sampled_from([None, "x", "y", "new"]),
    "c": st.none() | st.booleans(),
    "d": st.integers(-5, 200).map(lambda eighths: eighths / 8),
}
CASES = [
    case("auto", partial(TableNB, columns=KINDS), CELLS, True),
    case("auto with groups", planned, PLANNED, True),
    case("naive", partial(TableNB, "naive", columns=KINDS), CELLS, False),
    case("naive kernel", partial(TableNB, "naive", columns=KINDS | {"size": "kernel"}, alpha=0), CELLS, False),
]
