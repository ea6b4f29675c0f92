"""`tallybayes learn`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tallybayes.cli.models import say_classes
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import say
from tallybayes.core.model import Model
from tallybayes.pipeline.stored.updates import changing
from tallybayes.printable import counted
from tallybayes.text.messages import remembered


def run(model: Path, data: Data) -> None:
    update(model, data, Model.partial_fit, "Learnt")


def update(path: Path, data: Data, step: Callable[[Model, Any], object], done: str) -> None:
    """Change the model in a file by the data, and say by how many rows."""
    with changing(path) as model:
        before, messages = model._strata(model._fitted().counts).all_rows, remembered(model)
        step(model, data.open())
    rows = abs(model._strata(model._fitted().counts).all_rows - before)
    known = {hash for hash, _ in messages}
    if moved := sum(hash in known for hash, _ in remembered(model) - messages):
        say(f"Moved {counted(moved, 'message')} from another class.")
    elif messages and not rows:
        say("The model had already learnt this mail.")
    say(f"{done} {counted(rows, 'row')}. {path} now holds:")
    say_classes(model)
