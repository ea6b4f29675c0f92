"""Tuning a table's model, with an estimate from rows that were held out of every choice.

A table has many weights, so the rows that they were fitted to flatter them. Leaving each row out of its own evidence
does not cure that: a column of noise that happens to fit the labels does so for the other rows too. So a fold of the
rows is taken out of the counts themselves, everything is chosen without it, and only then is it scored.
"""

from dataclasses import replace

import numpy as np

from tallybayes.arrays import Array
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.memory import Memory
from tallybayes.table.methods.text_column import text_names
from tallybayes.table.tally import TableTally
from tallybayes.table.tuning.familiarity import doubting
from tallybayes.table.tuning.search import search, without_idle_texts
from tallybayes.table.tuning.validation import ValidationSet, validation_set

_FOLDS = 4
_FEW_ROWS = 1500  # With more, two folds are enough: half of the rows choose nearly as well as all.
_MANY_CELLS = 25_000  # With more rows times classes, one fold is enough to score.
_ROUNDS = 2


def _folds(rows: ValidationSet, classes: Classes, memory: Memory) -> tuple[int, int]:
    """How many folds the rows are split into, and how many of those are held out and scored."""
    # If they add little, the memory alone can choose for them, and the other counts can score them.
    if rows.outcomes.observations.sum() <= min(memory.mass, classes.all_rows / 2):
        return 1, min(len(rows), 1)
    if len(rows) <= _FEW_ROWS:
        return _FOLDS, _FOLDS
    return (2, 2) if len(rows) * len(classes) <= _MANY_CELLS else (_FOLDS, 1)


def _under_unsure_prior(probabilities: Array, classes: Classes, seed: int) -> Array:
    """The probabilities, with each row's prior as far off as if a random fold had been taken from it.

    The folds all have the same mix of classes. So a class that is the largest by luck would be trusted in each.
    """
    error = np.sqrt(1 / (_FOLDS - 1) / np.maximum(classes.rows, 1))[:, None]
    shaken: Array = probabilities * np.random.default_rng(seed).lognormal(0, error, probabilities.shape)
    shaken /= shaken.sum(axis=0)
    return shaken


def tune(tally: TableTally, classes: Classes, lesson: Lesson, estimates: bool, n_jobs: int | None) -> Tuning:
    sample, learnt, memory = lesson
    texts, is_later = text_names(tally), bool(memory.labels)
    counts, rows = validation_set(tally, classes, sample, learnt, list(texts), n_jobs, is_later)
    if is_later:
        are_doubted, memory = doubting(memory, counts, rows)
        rows = rows.part(np.zeros(len(rows))) if are_doubted else rows
    rows = without_idle_texts(counts, rows, [name for name, is_sure in texts.items() if not is_sure], memory)
    folds, scored = _folds(rows, classes, memory)
    probabilities, outcomes = [], []
    for fold in range(scored if estimates or scored == 1 else 0):
        held, others = rows.split(fold, folds)
        trial = search(
            replace(counts.without(held), searches=len(rows) > _FEW_ROWS), others, memory, _ROUNDS, n_jobs, is_later
        )
        chances = trial.fit.probabilities(trial.layout.evidence(counts, held), held.outcomes)
        probabilities.append(_under_unsure_prior(chances, classes, fold) if scored == _FOLDS else chances)
        outcomes.append(held.outcomes)
    if scored == 1 < folds:  # Most of the work is done, and the one fold has only to be added.
        best = search(counts, held, trial.fit.memory, 1, n_jobs, is_later)
    else:
        best = search(counts, rows, memory, _ROUNDS, n_jobs, is_later)
    tuning = best.fit.tuning(probabilities, outcomes, is_fresh=not is_later)
    choices = best.layout.weights(tuning.weights, len(tally.groups)).to_record()
    return replace(tuning, choices=choices, memory=best.layout.unshared(tuning.memory))
