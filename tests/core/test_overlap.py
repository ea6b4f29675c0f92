import re

import numpy as np
import pytest

from tallybayes import GaussianNB, InputError, MultinomialNB, TableNB, TextNB, evaluate


def rows(kind, count, seed):
    random = np.random.default_rng(seed)
    numbers, y = random.zipf(1.5, (count, 8)).clip(0, 5000), np.arange(count) % 2
    return [" ".join(f"w{n}" for n in row) for row in numbers] if kind is TextNB else numbers, y


@pytest.mark.parametrize(
    "model",
    [TextNB(), TextNB("nbsvm"), TextNB("bernoulli"), TableNB(), TableNB("naive"), GaussianNB(), MultinomialNB()],
)
def test_evaluating_on_the_training_rows_says_so(model):
    X, y = rows(type(model), 400, 0)
    model.fit(X, y)
    assert "has learnt these rows" in evaluate(model, X[::-1], y[::-1]).caveats[0]
    for count in (1, 30, 400):
        assert not evaluate(model, *rows(type(model), count, 1)).caveats
    assert model.class_count_.tolist() == [200, 200]


@pytest.mark.parametrize("kind", [TextNB, TableNB])
def test_so_does_evaluating_on_some_of_them(kind):
    X, y = rows(kind, 400, 0)
    assert evaluate(kind().fit(X, y).partial_fit(*rows(kind, 200, 1)), X[:100], y[:100]).caveats


@pytest.mark.parametrize("kind", [TextNB, TableNB])
@pytest.mark.parametrize("learnt", [120, 300])
def test_and_on_a_mix_of_learnt_and_new_rows(kind, learnt):
    X, y = rows(kind, 800, 0)
    model, mixed = kind().fit(X[:400], y[:400]), slice(400 - learnt, 750 - learnt)
    said = re.search(r"at least (\d+)% of", *evaluate(model, X[mixed], y[mixed]).caveats)
    assert 0.25 * learnt <= int(said[1]) / 100 * 350 <= learnt
    if kind is TableNB:
        with pytest.raises(InputError, match="seem to mix"):
            model.tune_cutoff(X[mixed], y[mixed], positive=1, recall=0.5)


@pytest.mark.parametrize("kind", [TextNB, TableNB])
def test_new_rows_of_repetitive_data_are_not_called_learnt(kind):
    numbers, y = np.random.default_rng(0).integers(3, size=(1000, 5)), np.arange(1000) % 2
    X = [" ".join(f"w{n}" for n in row) for row in numbers] if kind is TextNB else numbers
    assert not evaluate(kind().fit(X[:500], y[:500]), X[500:], y[500:]).caveats


def test_a_pruned_model_still_knows_its_rows():
    X, y = rows(TextNB, 400, 0)
    model = TextNB().fit(X, y).prune(min_count=2)
    assert evaluate(model, X, y).caveats
    assert not evaluate(model, *rows(TextNB, 400, 1)).caveats


def test_the_commands_say_so(run, write_csv):
    write_csv("rows.csv", [("text", "label"), *zip(*rows(TextNB, 100, 0), strict=True)])
    run("train", "rows.csv", "-o", "m.tally")
    result = run("evaluate", "m.tally", "rows.csv")
    assert "has learnt these rows" in result.err + result.out


@pytest.mark.parametrize("kind", [TextNB, TableNB])
def test_a_model_that_learnt_with_weights_knows_its_rows(kind):
    X, y = rows(kind, 400, 0)
    model = kind().fit(X, y, np.linspace(0.2, 3, 400))
    assert evaluate(model, X, y).caveats
    assert not evaluate(model, *rows(kind, 400, 1)).caveats


@pytest.mark.parametrize("kind", [TextNB, TableNB])
def test_weighted_rows_are_left_out_only_with_their_weights(kind):
    (X, y), weights = rows(kind, 400, 0), np.linspace(0.2, 3, 400)
    model = kind().fit(X, y, weights)
    for call in model.tune, model.audit:
        with pytest.raises(InputError, match="with weights"):
            call(X, y)
    assert len(model.tune(X, y, weights).audit(*rows(kind, 400, 1))) == 400
