"""One object for each `method` of the text model: what it counts, and how it tunes and scores."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from tallybayes.arrays import Floats
from tallybayes.core.classes import Classes
from tallybayes.core.decisions import held_out
from tallybayes.core.decisions.folds import Indexed
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.state import FittedState
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.errors import InputError
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import auto, nbsvm, textbook
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.features import FeatureOptions


class TextMethod:
    features = FeatureOptions()  # What is counted, unless the settings say otherwise.
    alpha = 1.0  # The default smoothing.
    least_alpha = 1e-10
    is_tuned = False  # It tunes itself as it learns.
    is_a_tally = True  # Whether its scores follow from the counts and a few weights.
    needs_prior = True  # If not, a prior is used only where the settings ask for one.

    def check_can(self, change: str) -> None:
        """Refuse a change to the counts, such as "forget", if the method rules it out."""

    def sample(self, documents: Documents, labels: Labels) -> Sample | None:
        """The documents to tune on, if the method tunes itself."""
        return None

    def tuning(
        self, tally: TextTally, classes: Classes, lesson: Lesson, alpha: float, n_jobs: int | None
    ) -> Tuning | None:
        return None

    def held_out(self, model: Any, rows: Indexed, labels: Labels, place: int, learnt: bool | None) -> Floats:
        """Each document's probability of the class at this place, as if the model had not learnt the document."""
        return held_out.by_folds(model, rows, labels, place, learnt)

    @abstractmethod
    def scorer(self, state: FittedState[TextTally], alpha: float, log_prior: Floats, start: Floats) -> TextScorer:
        """`start` is the score of a document before its features are added."""


class MultinomialText(TextMethod):
    least_alpha = 0

    def scorer(self, state: FittedState[TextTally], alpha: float, log_prior: Floats, start: Floats) -> TextScorer:
        return textbook.multinomial(state.counts.tally, alpha, log_prior, start)


class ComplementText(TextMethod):
    needs_prior = False

    def scorer(self, state: FittedState[TextTally], alpha: float, log_prior: Floats, start: Floats) -> TextScorer:
        return textbook.complement(state.counts.tally, alpha, log_prior, start)


class BernoulliText(TextMethod):
    features, least_alpha = FeatureOptions(once=True), 0

    def scorer(self, state: FittedState[TextTally], alpha: float, log_prior: Floats, start: Floats) -> TextScorer:
        return textbook.bernoulli(state.counts.tally, alpha, log_prior, start, state.counts.classes.weight)


@dataclass
class AutoText(TextMethod):
    subwords: bool = True
    features, alpha, is_tuned = auto.FEATURES, auto.ALPHA, True

    def sample(self, documents: Documents, labels: Labels) -> Sample:
        return auto.draw_sample(documents, labels)

    def tuning(self, tally: TextTally, classes: Classes, lesson: Lesson, alpha: float, n_jobs: int | None) -> Tuning:
        return auto.tuning(tally, classes, lesson, alpha, n_jobs, self.subwords)

    def held_out(self, model: Any, rows: Indexed, labels: Labels, place: int, learnt: bool | None) -> Floats:
        if learnt is False or model._fitted().tuning is None:
            return super().held_out(model, rows, labels, place, learnt)
        return held_out.one_by_one(model, rows, labels, place, learnt)

    def scorer(self, state: FittedState[TextTally], alpha: float, log_prior: Floats, start: Floats) -> TextScorer:
        return auto.scorer(
            state.counts.tally, state.counts.classes, state.tuning, log_prior, start, alpha, self.subwords
        )


@dataclass
class NbsvmText(TextMethod):
    subwords: bool = True
    features, alpha = FeatureOptions(ngrams=2, once=True, scaled=True), auto.ALPHA
    is_a_tally = False

    def check_can(self, change: str) -> None:
        raise InputError(
            f'A model with method="nbsvm" cannot {change}: its weights come from passes over all the rows at once, '
            'and are no tally that can be added to. Fit it again on all the rows, or use method="auto".'
        )

    def sample(self, documents: Documents, labels: Labels) -> Sample:
        return auto.draw_sample(documents, labels, nbsvm.EVERY_ROW)

    def tuning(self, tally: TextTally, classes: Classes, lesson: Lesson, alpha: float, n_jobs: int | None) -> Tuning:
        assert lesson.sample is not None
        return nbsvm.tuning(tally, classes, lesson.sample, alpha, n_jobs, self.subwords)

    def held_out(self, model: Any, rows: Indexed, labels: Labels, place: int, learnt: bool | None) -> Floats:
        if learnt or (learnt is None and held_out.holds(model, rows, labels, None)):
            raise InputError(
                'A model with method="nbsvm" cannot leave out rows that it has learnt, as these seem to be. Set its '
                'cutoff on rows that are new to it, or use method="auto".'
            )
        return super().held_out(model, rows, labels, place, False)

    def scorer(self, state: FittedState[TextTally], alpha: float, log_prior: Floats, start: Floats) -> TextScorer:
        return nbsvm.scorer(state.counts.tally, state.counts.classes, state.tuning, log_prior, alpha, self.subwords)


METHODS: dict[str, TextMethod] = {
    "auto": AutoText(),
    "nbsvm": NbsvmText(),
    "multinomial": MultinomialText(),
    "bernoulli": BernoulliText(),
    "complement": ComplementText(),
}
WHOLE_WORD_METHODS = METHODS | {"auto": AutoText(subwords=False), "nbsvm": NbsvmText(subwords=False)}
