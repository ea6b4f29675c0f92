"""Opening a model file as the right kind of model, loading only that kind's code."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

from tallybayes.core.model import Model
from tallybayes.core.storage.modelfile import damaged, read_record
from tallybayes.errors import InputError, ModelFileError, quoted

KINDS = {
    "text": ("text.model", "TextModel"),
    "multilabel": ("text.multilabel.model", "MultiLabelModel"),
    "table": ("table.model", "TableModel"),
    "multinomial": ("matrix.models.multinomial", "MultinomialModel"),
    "complement": ("matrix.models.complement", "ComplementModel"),
    "bernoulli": ("matrix.models.bernoulli", "BernoulliModel"),
    "poisson": ("matrix.models.poisson", "PoissonModel"),
    "gaussian": ("matrix.models.gaussian", "GaussianModel"),
    "categorical": ("matrix.models.categorical", "CategoricalModel"),
}


def plain_class(kind: str) -> type[Model]:
    """The class for a kind of model, without its scikit-learn face."""
    module, name = KINDS[kind]
    found: type[Model] = getattr(import_module(f"tallybayes.{module}"), name)
    return found


def open_model(
    path: str | os.PathLike[str], class_for: Callable[[str], type[Model]] = plain_class, **settings: Any
) -> Model:
    """The model in a file. `settings` take the place of those that were saved."""
    record = read_record(path)
    kind = record.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise ModelFileError(f"{path} holds an unknown kind of model, {quoted(kind)}. Upgrade tallybayes.")
    model_class = class_for(kind)
    if unknown := sorted(settings.keys() - model_class().settings.keys()):
        raise InputError(f"{path} holds a {kind} model, which has no setting {quoted(unknown[0])}.")
    try:
        return model_class._from_record(record, **settings)
    except InputError as error:
        raise ModelFileError(f"Cannot open {path}: {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise damaged(path, f"{type(error).__name__}: {error}") from None
