"""Naive Bayes for raw text, tables and mail. Names load on first use, so that importing the package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from tallybayes.errors import DriftWarning, ForgetError, InputError, ModelFileError, TallyError, TuningWarning
    from tallybayes.estimators.loading import load
    from tallybayes.estimators.matrix import (
        BernoulliNB,
        CategoricalNB,
        ComplementNB,
        GaussianNB,
        MultinomialNB,
        PoissonNB,
    )
    from tallybayes.estimators.multilabel import MultiLabelNB
    from tallybayes.estimators.table import TableNB
    from tallybayes.estimators.text import TextNB
    from tallybayes.estimators.training import train
    from tallybayes.pipeline.dataset import read
    from tallybayes.pipeline.evaluation import evaluate
    from tallybayes.pipeline.fitting.validation import crossval
    from tallybayes.schema.record import Schema

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "DriftWarning",
    "ForgetError",
    "GaussianNB",
    "InputError",
    "ModelFileError",
    "MultiLabelNB",
    "MultinomialNB",
    "PoissonNB",
    "Schema",
    "TableNB",
    "TallyError",
    "TextNB",
    "TuningWarning",
    "crossval",
    "evaluate",
    "load",
    "read",
    "train",
]

_HOMES = {
    "errors": ("DriftWarning", "ForgetError", "InputError", "ModelFileError", "TallyError", "TuningWarning"),
    "estimators.loading": ("load",),
    "estimators.matrix": ("BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB", "PoissonNB"),
    "estimators.multilabel": ("MultiLabelNB",),
    "estimators.table": ("TableNB",),
    "estimators.text": ("TextNB",),
    "estimators.training": ("train",),
    "pipeline.dataset": ("read",),
    "pipeline.evaluation": ("evaluate",),
    "pipeline.fitting.validation": ("crossval",),
    "schema.record": ("Schema",),
}

if not TYPE_CHECKING:  # Hidden from type checkers, which would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name == "dask":
            return import_module(f"{__name__}.dask")
        for home, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
