"""`tallybayes tune`."""

from pathlib import Path

from tallybayes.cli.models import say_tuning
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import say
from tallybayes.core.tuned import TunedModel
from tallybayes.errors import InputError
from tallybayes.pipeline.stored.updates import changing


def run(model: Path, data: Data, learnt: bool | None) -> None:
    with changing(model) as tuned:
        if not isinstance(tuned, TunedModel):
            raise InputError(f"{model} holds a {tuned.kind} model, which has no tuning. Text and table models do.")
        tuned.tune(data.open(), learnt=learnt)
    say_tuning(tuned)
    say(f"Saved {model}.")
