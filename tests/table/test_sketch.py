import numpy as np
import pytest

from tallybayes import TableNB
from tallybayes.table.features.sketch import COUNTERS, times_learnt


def test_a_row_has_the_same_counters_alone_and_among_others():
    rows = [{"size": at / 4 or None, "plan": "abc"[at % 3], "member": at % 2 == 0} for at in range(60)]
    labels = [at % 2 for at in range(60)]
    whole = TableNB().fit(rows, labels)
    singly = whole.blank()
    for row, label in zip(rows, labels, strict=True):
        singly.partial_fit([dict(reversed(row.items()))], [label])
    np.testing.assert_array_equal(singly._state.counts.tally.sketch, whole._state.counts.tally.sketch)
    assert whole._state.counts.tally.sketch.sum() == 3 * 60


@pytest.mark.parametrize("rows", [2000, 100_000])
@pytest.mark.parametrize("times", [1, 2, 3])
def test_copies_are_counted_however_full_the_sketch_is(rows, times):
    counters = np.random.default_rng(0).integers(COUNTERS, size=(3, rows))
    learnt = np.hstack([counters, np.tile(counters[:, :1000], times - 1)])
    sketch = np.bincount(learnt.ravel(), minlength=COUNTERS).astype(np.uint8)
    assert times_learnt(sketch, counters[:, :1000], learnt.shape[1]).mean() == pytest.approx(times, abs=0.2)
