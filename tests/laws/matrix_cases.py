from functools import partial

import numpy as np
from hypothesis import strategies as st
from scipy.sparse import csr_array

from tallybayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB, PoissonNB
from tests.laws.case import Case


def rows_of(*values):
    return st.lists(st.sampled_from(values), min_size=3, max_size=3)


def spread_out(rows):
    """The same cells among many empty columns, so that small batches take their own way."""
    wide = np.zeros((len(rows), 3000))
    wide[:, [0, 7, 2999]] = rows
    return csr_array(wide)


def sums(model):
    tally = model._fitted().counts.tally
    observed = np.broadcast_to(tally.observed(model.class_count_), tally.sums.shape)
    return [model.feature_count_, tally.totals, observed]


def moments(model):
    return list(model._fitted().counts.tally.summaries()[0])


def categories(model):
    return [[values.tolist() for values in model.categories_], model.category_count_, model.n_categories_]


COUNTS = rows_of(0.0, 0.0, 1.0, 3.0, 0.3, np.nan)
NUMBERS = rows_of(0.0, 1.0, -2.5, 0.1, 100.7, np.nan)

CASES = [
    *(
        Case(f"{new.kind} {form}", new, COUNTS, stack, tally=sums, tolerance=1e-12)
        for new in (MultinomialNB, ComplementNB, BernoulliNB, PoissonNB)
        for form, stack in (("dense", np.array), ("sparse", spread_out))
    ),
    Case("bernoulli unsmoothed", partial(BernoulliNB, alpha=0), COUNTS, np.array, tally=sums, tolerance=1e-12),
    Case("gaussian dense", GaussianNB, NUMBERS, np.array, tally=moments, tolerance=1e-10),
    Case("gaussian sparse", GaussianNB, NUMBERS, csr_array, tally=moments, tolerance=1e-10),
    Case("categorical codes", CategoricalNB, rows_of(0, 1, 4, np.nan), np.array, tally=categories, tolerance=1e-12),
    Case("categorical values", CategoricalNB, rows_of(0, 2, "a", 0.5, None), list, tally=categories, tolerance=1e-12),
]
