"""Adding unlabelled documents to a text model that has just been fitted."""

from collections.abc import Iterable

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.bayes import posterior
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.state import FittedState
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.counts.unlabelled import UnlabelledCounts
from tallybayes.text.methods import auto
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.unlabelled import rounds


def counts_of(
    batches: Iterable[Documents], state: FittedState[TextTally], alpha: float, subwords: bool, n_jobs: int | None
) -> UnlabelledCounts | None:
    """The counts of a sample of the batches. The state must still hold the sample that it was tuned on."""
    classes, like = state.counts.classes, state.counts.tally
    assert state.counts.sample is not None
    documents, sample = rounds.sample_of(batches, len(classes)), state.counts.sample.within(auto.LIMITS, len(classes))
    # A labelled document that is also in the heap would be scored by its own words there.
    documents = documents.take(np.flatnonzero(~np.isin(documents.hashes(), sample.rows.hashes())))
    if len(classes) < 2 or not len(documents):
        return None

    def scores_without(places: Ints) -> Floats:
        kept = np.setdiff1d(np.arange(len(sample)), places)
        labels = Labels(classes.values, sample.codes[kept].astype(np.int32), sample.weights[kept])
        tally, left = TextTally.of(sample.rows.view(kept), labels, like.features, 1), Classes.of(labels)
        log_prior = np.where(left.rows > 0, np.log(np.maximum(classes.weight / classes.weight.sum(), 1e-300)), -np.inf)
        scorer = auto.scorer(tally, left, state.tuning, log_prior, log_prior, alpha, subwords)
        return posterior.scores(scorer.job(documents), posterior.Output.JOINT, 1)

    return rounds.shared_out(documents, sample, like, scores_without, n_jobs)
