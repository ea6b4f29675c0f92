"""What the commands say of a model. Importing this also makes a first compile announce itself."""

from functools import cache
from typing import Any, cast

from tallybayes.cli.terminal import say
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import listed, quoted
from tallybayes.explain.description import TuningEstimate, left_out_of_tuning
from tallybayes.jit import on_compile
from tallybayes.jit.cache import skip_extensions
from tallybayes.pipeline.log import note_lookalikes
from tallybayes.pipeline.stored.journal import open_model
from tallybayes.printable import counted, percent

__all__ = ["open_model", "say_classes", "say_columns", "say_tuning"]

_CLASSES_SHOWN = 8


@cache
def _say_compiling() -> None:
    say("Compiling for this machine, which takes a few seconds. The result is kept for later runs.")


on_compile.append(lambda _: _say_compiling())
skip_extensions()


def say_columns(model: Model) -> None:
    """Say what each column of a table is taken for."""
    by_kind: dict[str, list[str]] = {}
    for column, kind in getattr(model, "columns_", {}).items():
        by_kind.setdefault(kind, []).append(column)
    for kind, columns in by_kind.items():
        say(f"  {kind + ':':<10}{listed(columns, 60)}")


def say_classes(model: Model) -> None:
    """Say how many rows each class has."""
    rows = model._strata(model._fitted().counts).weight.sum()
    if not rows:
        say("No rows.")
        return
    classes = sorted(zip(as_list(model.classes_), model.class_count_.tolist(), strict=True), key=lambda pair: -pair[1])
    shown = [f"{quoted(label, 30)} {rows:,.0f}" for label, rows in classes[:_CLASSES_SHOWN]]
    more = ", …" if len(classes) > _CLASSES_SHOWN else "."
    total = counted(round(rows), "row")
    held = (
        f"with {counted(len(classes), 'label')}"
        if model.kind == "multilabel"
        else f"in {counted(len(classes), 'class')}"
    )
    say(f"{total} {held}: {', '.join(shown) or 'none yet'}{more}")
    if len(classes) > max(20, model.class_count_.sum() / 2):
        say("Most rows are a class of their own. Check that the labels come from the right column (--label).")
    note_lookalikes([label for label, _ in classes], "labels")


def say_tuning(model: Model) -> None:
    if model.kind == "multilabel":
        say(cast(Any, model)._explainer().overview().spelt_tuning())
    elif (tuning := getattr(model, "tuning_", None)) and tuning.estimate:
        accuracy = percent(tuning.accuracy) + TuningEstimate(tuning.rows, *tuning.estimate).spelt_margin()
        how = "Held-out" if model.settings["method"] == "nbsvm" else "Leave-one-out"
        if rare := tuning.estimate.rare:
            say(rare.sentence() + " To catch more, see tallybayes cutoff." * (rare.recall < 0.5 and not model.cutoff_))
        without = left_out_of_tuning(model.settings, model.cutoff_)
        say(f"{how} accuracy: {accuracy}. Always guessing the largest class: {percent(tuning.baseline)}.{without}")
