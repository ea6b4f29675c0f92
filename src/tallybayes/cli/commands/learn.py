"""`tallybayes learn`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tallybayes.cli.models import say_classes
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import say
from tallybayes.core.model import Model
from tallybayes.pipeline.updates import changing
from tallybayes.printable import counted


def run(model: Path, data: Data) -> None:
    update(model, data, Model.partial_fit, "Learnt")


def update(path: Path, data: Data, step: Callable[[Model, Any], object], done: str) -> None:
    """Change the model in a file by the data, and say by how many rows."""
    with changing(path) as model:
        before = model._fitted().counts.classes.all_rows
        step(model, data.open())
    say(f"{done} {counted(abs(model._fitted().counts.classes.all_rows - before), 'row')}. {path} now holds:")
    say_classes(model)
