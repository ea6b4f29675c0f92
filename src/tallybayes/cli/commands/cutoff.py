"""`tallybayes cutoff`."""

from pathlib import Path
from typing import Any

from tallybayes.cli.options import Data
from tallybayes.cli.terminal import print_json, print_table, say
from tallybayes.core.decisions.cutoffs import CutoffEstimate, interval
from tallybayes.core.model import Model
from tallybayes.errors import InputError, quoted
from tallybayes.pipeline.stored.updates import changing
from tallybayes.printable import counted, percent, plain, probability_text

from tallybayes.cli import models  # isort: skip  # noqa: F401 (importing it makes a first compile announce itself)


def run(model: Path, data: Data, positive: str | None, remove: bool, as_json: bool, **options: Any) -> None:
    if remove == (positive is not None) or (remove and data):
        raise InputError("Name a class with --positive and give its target, or give --remove alone.")
    with changing(model) as changed:
        if remove:
            changed.remove_cutoff()
        else:
            changed.tune_cutoff(data.open() if data or options["at"] is None else None, positive=positive, **options)
    if as_json:
        print_json(_as_json(changed))
    elif cutoff := changed.cutoff_:
        name = quoted(cutoff.positive)
        print(plain(f"A row is called {name} when its probability of that is at least {probability_text(cutoff[1])}."))
        if estimate := changed.cutoff_estimate_:
            _print(estimate, name, options["costs"])
    say(f"Saved {model}{', with no cutoff' * remove}.")


def _print(estimate: CutoffEstimate, name: str, costs: tuple[float, float] | None) -> None:
    caught, missed, alarms, cleared = estimate
    print(f"\nOf {counted(sum(estimate), 'row')}, each scored as if it were new:")
    print(plain(f"  it catches {caught:,} of the {caught + missed:,} that are {name}, and misses {missed:,};"))
    print(f"  it wrongly flags {alarms:,} of the {alarms + cleared:,} others.")
    if costs:
        total, nobody, everybody = (
            costs[0] * a + costs[1] * m for a, m in ((alarms, missed), (0, caught + missed), (alarms + cleared, 0))
        )
        print(
            f"  Its errors cost {total:,.12g}, against {nobody:,.12g} for flagging none and {everybody:,.12g} for all."
        )
    print()
    table = [
        [ratio.replace("_", "-", 1).replace("_", " "), percent(part / whole), *map(percent, interval(part, whole))]
        for ratio, (part, whole) in estimate.ratios.items()
        if whole
    ]
    print_table(["", "expected", "95% from", "to"], table)


def _as_json(model: Model) -> dict[str, Any]:
    found = model.cutoff_._asdict() if model.cutoff_ else {}
    return found | (model.cutoff_estimate_.figures if model.cutoff_estimate_ else {})
