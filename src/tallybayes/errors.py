"""The errors that bad input raises. Each says what was wrong, where, and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class TallyError(Exception):
    """The base of every error that tallybayes raises on purpose. The model and its file are as they were.

    >>> from tallybayes import TallyError, TextNB
    >>> try:
    ...     TextNB().fit(["one text"], ["two", "labels"])
    ... except TallyError as error:
    ...     print(error)
    There are 1 rows but 2 labels (inconsistent numbers of samples). Pass one label for each row.
    """


class InputError(TallyError, ValueError):
    """The data or a setting cannot be used.

    >>> from tallybayes import TextNB
    >>> TextNB(alpha="one", method="bernoulli").fit(["good"], ["up"])
    Traceback (most recent call last):
    tallybayes.errors.InputError: alpha must be a number from 0 to 1e+100, not "one".
    """


class ForgetError(InputError):
    """The rows to forget cannot have been learnt.

    >>> from tallybayes import TextNB
    >>> TextNB().fit(["good"], ["up"]).forget(["slow"], ["up"])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    tallybayes.errors.ForgetError: Cannot forget these rows: class "up" has not learnt "slow" ...
    """


class ModelFileError(TallyError, ValueError):
    """A model file is cut, altered, foreign or too new, or the model cannot be written to one.

    >>> from tallybayes import load
    >>> from pathlib import Path
    >>> _ = Path("notes.txt").write_text("no model")
    >>> load("notes.txt")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    tallybayes.errors.ModelFileError: notes.txt is not a tallybayes model file...
    """


class NotFittedError(TallyError, ValueError, AttributeError):
    """The model has learnt nothing yet."""


class MissingExtraError(TallyError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f'{feature} needs the "{extra}" extra. In a checkout of tallybayes, run: pip install ".[{extra}]"'
        )


class TuningWarning(UserWarning):
    """`tune` was given no rows of some class, so the tuning and its estimate say nothing of that class.

    >>> import warnings
    >>> from tallybayes import TextNB
    >>> model = TextNB().fit(["good", "slow", "why?"], ["up", "down", "question"])
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = model.tune(["good", "slow"], ["up", "down"])
    >>> caught[0].category.__name__
    'TuningWarning'
    """


class DriftWarning(UserWarning):
    """A column is blank, unseen or out of range in far more of the rows being scored than in training.

    >>> import warnings
    >>> from tallybayes import TableNB
    >>> model = TableNB().fit({"plan": ["basic", "plus"] * 20}, ["left", "stayed"] * 20)
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = model.predict({"plan": ["starter", "premium"] * 20})
    >>> str(caught[0].message)[:78]
    'The column "plan" has a category that training never saw in 100% of these rows'
    """


class ReadingWarning(UserWarning):
    """Rows were skipped, or cells could not be read and count as missing."""


def quoted(value: object, most: int = 60) -> str:
    """A user's value as a message shows it: cut to length, text in quotes, and control characters spelt out."""
    text = str(value)
    text = text if len(text) <= most else text[:most] + "…"
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return f'"{text}"' if isinstance(value, str) else text


def listed(values: Iterable[object], most: int = 12) -> str:
    """The first few of a user's values, for a message."""
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def did_you_mean(name: object, choices: Iterable[object]) -> str:
    """A sentence, with a space before it, that suggests the choice nearest to a misspelt name. Empty if none is."""
    by_text = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_text, n=1)
    return f" Did you mean {quoted(by_text[nearest[0]])}?" if nearest else ""
