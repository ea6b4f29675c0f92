"""The laws that every model obeys. To add a model, add a case."""

import copy
import pickle
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallybayes import ForgetError, InputError, load
from tests.laws.case import assert_same

CASES = [
    case
    for file in sorted(Path(__file__).parent.glob("*_cases.py"))
    for case in import_module(f"tests.laws.{file.stem}").CASES
]
pytestmark = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def draw_examples(data, case, least=1):
    example = st.tuples(case.rows, case.labels, st.sampled_from([1.0, 1.0, 0.1, 2.5]))
    return data.draw(st.lists(example, min_size=least, max_size=10))


def batch(case, examples):
    rows, labels, weights = zip(*examples, strict=True)
    return {"X": case.stack(list(rows)), "y": list(labels), "sample_weight": list(weights)}


def draw_parts(data, examples):
    shuffled = data.draw(st.permutations(examples))
    cuts = sorted(data.draw(st.sets(st.integers(1, len(shuffled) - 1), min_size=1, max_size=3)))
    return [shuffled[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(shuffled)], strict=True)]


def assert_same_model(case, left, right, X, same_tuning=False):
    assert left.classes_.tolist() == right.classes_.tolist()
    np.testing.assert_allclose(left.class_count_, right.class_count_, rtol=1e-12)
    assert_same(case.tally(left), case.tally(right), case.tolerance)
    if same_tuning or not case.tuned:
        np.testing.assert_allclose(left.predict_proba(X), right.predict_proba(X), rtol=0, atol=1e4 * case.tolerance)


@given(st.data())
def test_any_batches_in_any_order_give_the_same_model(case, data):
    examples = draw_examples(data, case, least=2)
    whole = case.new().fit(**batch(case, examples))
    model = case.empty(whole)
    for part in draw_parts(data, examples):
        model.partial_fit(**batch(case, part))
        model.predict(batch(case, part)["X"])  # A scorer that is left over must not outlive the change.
    assert_same_model(case, model, whole, batch(case, examples)["X"])


@given(st.data())
def test_the_order_of_rows_does_not_matter(case, data):
    examples = draw_examples(data, case)
    shuffled = data.draw(st.permutations(examples))
    left, right = case.new().fit(**batch(case, examples)), case.new().fit(**batch(case, shuffled))
    assert_same_model(case, left, right, batch(case, examples)["X"], same_tuning=True)


@given(st.data())
def test_merging_parts_gives_the_whole_and_leaves_them_alone(case, data):
    examples = draw_examples(data, case, least=2)
    whole, X = case.new().fit(**batch(case, examples)), batch(case, examples)["X"]
    parts = [case.empty(whole).partial_fit(**batch(case, part)) for part in draw_parts(data, examples)]
    before = copy.deepcopy(parts)
    merged = parts[0]
    for part in parts[1:]:
        merged = merged.merge(part)
    assert_same_model(case, merged, whole, X)
    merged.forget(**batch(case, examples))
    for part, original in zip(parts, before, strict=True):
        assert_same_model(case, part, original, X, same_tuning=True)


@given(st.data())
def test_forgetting_a_batch_restores_the_model(case, data):
    kept, passing = draw_examples(data, case), draw_examples(data, case)
    model = case.new().fit(**batch(case, kept))
    before, X = copy.deepcopy(model), batch(case, kept + passing)["X"]
    model.partial_fit(**batch(case, passing)).predict(X)
    for example in passing:
        model.forget(**batch(case, [example]))
    assert_same_model(case, model, before, X, same_tuning=True)


@given(st.data())
def test_saving_pickling_and_copying_change_nothing(case, tmp_path, data):
    examples, more = draw_examples(data, case), draw_examples(data, case)
    model, X = case.new().fit(**batch(case, examples)), batch(case, examples + more)["X"]
    model.save(tmp_path / "model.tally")
    twins = [load(tmp_path / "model.tally"), pickle.loads(pickle.dumps(model)), copy.copy(model)]
    for twin in twins:
        assert type(twin) is type(model)
        assert_same_model(case, twin, model, X, same_tuning=True)
    model.partial_fit(**batch(case, more))
    for twin in twins:
        assert_same_model(case, twin.partial_fit(**batch(case, more)), model, X, same_tuning=True)


@given(st.data())
def test_what_is_refused_changes_nothing(case, data):
    examples = draw_examples(data, case)
    good = batch(case, examples)
    model = case.new().fit(**good)
    before = copy.deepcopy(model)
    with pytest.raises(ForgetError):
        model.forget(**batch(case, examples + examples))
    for change in (model.fit, model.partial_fit, model.forget):
        for fault in ({"y": [*good["y"], "new"]}, {"y": [None] * len(examples)}, {"sample_weight": -1}):
            with pytest.raises(InputError):
                change(**good | fault)
    assert_same_model(case, model, before, good["X"], same_tuning=True)


@given(st.data())
def test_the_four_kinds_of_prediction_agree(case, data):
    if not case.one_class:
        pytest.skip("Each label has a probability of its own: see tests/text/multilabel.")
    examples, others = draw_examples(data, case), draw_examples(data, case)
    model, X = case.new().fit(**batch(case, examples)), batch(case, examples + others)["X"]
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-12)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), probabilities, atol=1e-12)
    chosen = probabilities[np.arange(len(probabilities)), np.searchsorted(model.classes_, model.predict(X))]
    np.testing.assert_allclose(chosen, probabilities.max(axis=1), atol=1e-12)
    assert [label is None for label in model.predict(X, min_confidence=0.7)] == (chosen < 0.7).tolist()
