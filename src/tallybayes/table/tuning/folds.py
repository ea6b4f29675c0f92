"""Tuning a table's model, with an estimate from rows that were held out of every choice.

A table has many weights, so the rows that they were fitted to flatter them. Leaving each row out of its own evidence
does not cure that: a column of noise that happens to fit the labels does so for the other rows too. So a fold of the
rows is taken out of the counts themselves, everything is chosen without it, and only then is it scored.
"""

from dataclasses import replace

import numpy as np

from tallybayes.core.classes import Classes
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.table.methods.text_column import text_names
from tallybayes.table.tally import TableTally
from tallybayes.table.tuning.search import search, without_idle_texts
from tallybayes.table.tuning.validation import validation_set

_FOLDS = 4
_ROWS_TO_SCORE = 1000  # No more folds are held out than it takes to score this many rows.
_ROUNDS = 2


def tune(tally: TableTally, classes: Classes, lesson: Lesson, n_jobs: int | None) -> Tuning:
    sample, learnt, memory = lesson
    texts = text_names(tally)
    counts, rows = validation_set(tally, classes, sample, learnt, list(texts), n_jobs)
    rows = without_idle_texts(counts, rows, [name for name, is_sure in texts.items() if not is_sure], memory)
    observations = rows.outcomes.observations.sum()
    # Rows that add little to the memory are all one fold: the memory alone chooses how they are scored.
    folds = _FOLDS if observations > memory.mass else 1
    scored = min(folds, int(np.ceil(_ROWS_TO_SCORE * folds / observations))) if len(rows) else 0
    probabilities, outcomes = [], []
    for fold in range(scored):
        held, others = rows.split(fold, folds)
        trial = search(counts.without(held), others, memory, _ROUNDS, n_jobs)
        probabilities.append(trial.fit.probabilities(trial.layout.evidence(counts, held), held.outcomes))
        outcomes.append(held.outcomes)
    if scored == 1 < folds:  # Most of the work is done, and the one fold has only to be added.
        best = search(counts, held, trial.fit.memory, 1, n_jobs)
    else:
        best = search(counts, rows, memory, _ROUNDS, n_jobs)
    tuning = best.fit.tuning(probabilities, outcomes, is_fresh=not memory.labels)
    choices = best.layout.weights(tuning.weights, len(tally.groups)).to_record()
    return replace(tuning, choices=choices, memory=best.layout.unshared(tuning.memory))
