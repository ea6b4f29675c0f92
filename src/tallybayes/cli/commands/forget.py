"""`tallybayes forget`."""

from pathlib import Path

from tallybayes.cli.commands.learn import update
from tallybayes.cli.options import Data
from tallybayes.core.model import Model


def run(model: Path, data: Data) -> None:
    update(model, data, Model.forget, "Forgot")
