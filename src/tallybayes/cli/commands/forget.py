"""`tallybayes forget`."""

from pathlib import Path

from tallybayes.cli.commands.learn import update
from tallybayes.cli.options import Data


def run(model: Path, data: Data) -> None:
    update(model, data, lambda learner, X, y: learner.forget(X, y), "Forgetting", "Forgot")
