"""The four methods by which every model shows its working. What they need is imported on first use."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from tallybayes.core.settings import check_number
from tallybayes.jit.threads import lock_for

if TYPE_CHECKING:
    from tallybayes.core.explainer import Explainer
    from tallybayes.explain.derivation import Derivation
    from tallybayes.explain.description import Description
    from tallybayes.explain.explanation import Explanation
    from tallybayes.explain.ranking import TopFeatures


class ShowsWorking(ABC):
    def explain(self, x: Any, against: Any = None) -> "Explanation":
        """Why one document or row gets its class, and not the runner-up or the class `against`.

        >>> from tallybayes import TextNB
        >>> model = TextNB(method="multinomial").fit(["good food", "slow food"], ["up", "down"])
        >>> explanation = model.explain("such good food")
        >>> explanation.prediction, [term.feature for term in explanation.terms], explanation.unknown
        ('up', ['good', 'food'], ['such'])
        """
        with lock_for(self):
            return self._explainer().explanation(x, against)

    def show_work(self, x: Any, most: int | None = 30, most_classes: int | None = 5) -> "Derivation":
        """The arithmetic behind one answer, as a textbook sets it out.

        The `most` strongest features and the `most_classes` likeliest classes are written out, and the others are
        taken together. None writes out all.

        >>> from tallybayes import TextNB
        >>> work = TextNB(method="multinomial").fit(["plan a", "plan b"], [0, 1]).show_work("b")
        >>> "P(b | 1) = (1+1)/(2+3) = 2/5" in str(work)
        True
        """
        for name, value in ("most", most), ("most_classes", most_classes):
            if value is not None:
                check_number(name, value, least=1, whole=True)
        with lock_for(self):
            return self._explainer().derivation(x, most, most_classes)

    def top_features(self, n: int = 10) -> "TopFeatures":
        """For each class, up to `n` of its most telling words or values, as `(feature, score)` pairs.

        >>> from tallybayes import TextNB
        >>> model = TextNB(method="multinomial").fit(["good food", "slow food"], ["up", "down"])
        >>> [feature for feature, score in model.top_features()["up"]]
        ['good']
        """
        check_number("n", n, least=1, whole=True)
        with lock_for(self):
            return self._explainer().top_features(n)

    def describe(self) -> "Description":
        """The classes, the settings, and each column by class and overall.

        >>> from tallybayes import GaussianNB
        >>> column = GaussianNB().fit([[0], [2], [4], [6]], [0, 0, 1, 1]).describe().to_dict()["columns"][0]
        >>> column["overall"]["mean"], [summary["mean"] for summary in column["by_class"]]
        (3.0, [1.0, 5.0])
        """
        with lock_for(self):
            return self._explainer().description()

    @abstractmethod
    def _explainer(self) -> "Explainer":
        """This kind of model's adapter. It is made and used under the model's lock."""
