"""`tallybayes learn`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tallybayes.cli.models import changing, say_classes
from tallybayes.cli.options import Data
from tallybayes.cli.rows import rows_for
from tallybayes.cli.terminal import say
from tallybayes.core.model import Model
from tallybayes.printable import counted


def run(model: Path, data: Data) -> None:
    update(model, data, lambda learner, X, y: learner.partial_fit(X, y), "Learning", "Learnt")


def update(path: Path, data: Data, step: Callable[[Model, Any, Any], object], doing: str, done: str) -> None:
    """Apply a step to every batch, and save the model only if all of them succeed."""
    rows = 0
    with changing(path) as model:
        for X, y in rows_for(model, data, labelled=True).examples(doing):
            step(model, X, y)
            rows += len(y)
    say(f"{done} {counted(rows, 'row')}. {path} now holds:")
    say_classes(model)
