"""A table that starts from one row gets groups of columns, and its counts stay exact."""

import pickle

import numpy as np
import pytest

from tallybayes import TableNB, load
from tests.core.test_tuned import assert_as_good, at, table


def grown(data, batches=30):
    model = TableNB().fit(*at(data, [0]))
    for batch in np.array_split(np.arange(1, len(data[1])), batches):
        model.partial_fit(*at(data, batch))
    return model


def counts_of(model):
    record = model._to_record()["tally"]
    return [record["sketch"], record["groups"]["counts"], *(feature["counts"] for feature in record["features"])]


@pytest.mark.parametrize(("rows", "batches"), [(300, 30), (1000, 30), (3200, 1)])
def test_it_ends_near_one_fit(rows, batches, tmp_path):
    data, fresh = table(rows), table(4000, seed=1)
    model = grown(data, batches)
    assert_as_good(model, TableNB().fit(*data), fresh)
    model.save(tmp_path / "model")
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin._state.backlog is None
        np.testing.assert_allclose(twin.predict_proba(fresh[0]), model.predict_proba(fresh[0]), atol=1e-12)
    assert bool(model._state.backlog.history) == (rows < 3200)


def test_its_first_rows_can_be_forgotten_exactly():
    data = table(300)
    model = grown(data)
    rest = model.blank().partial_fit(*at(data, np.arange(100, 300)))
    np.testing.assert_equal(counts_of(model.forget(*at(data, np.arange(100)))), counts_of(rest))


def test_two_such_models_merge_without_their_groups():
    data = table(300)
    first, second = (grown(at(data, half)) for half in np.split(np.arange(300), 2))
    before, merged = counts_of(first), first.merge(second)
    whole = TableNB().fit(*at(data, [0])).blank().partial_fit(*data)
    np.testing.assert_equal(counts_of(merged), counts_of(whole))
    np.testing.assert_equal(counts_of(first), before)
    assert merged.score(*data) > 0.6
