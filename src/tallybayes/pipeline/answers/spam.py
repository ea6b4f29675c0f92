"""A mail model's answer in SpamAssassin's terms: a score, of which 5 or more means spam."""

import math
from typing import Any, NamedTuple

from tallybayes.core.model import Model
from tallybayes.errors import InputError, listed
from tallybayes.mail.stamp import stamped
from tallybayes.pipeline.answers.decisions import MAIL_CONFIDENCE, UNSURE, Wanted, answer_columns, decide_message

THRESHOLD = 5.0
_SPAM_NAMES, _HAM_NAMES = ("spam", "junk", "1", "true"), ("ham",)
_SUREST = 1e-12
_MOST_STARS = 50
_REASONS, _LONGEST_REASONED = 5, 1 << 16


class SpamVerdict(NamedTuple):
    answer: str
    probability: float
    """As `tallybayes filter` gives them."""
    is_spam: bool
    score: float

    @property
    def symbol(self) -> str:
        """The name of the one rule that the message hit."""
        return f"TALLYBAYES_{'SPAM' if self.is_spam else 'UNSURE' if self.answer == UNSURE else 'HAM'}"


def check_model(model: Model, spam_class: str | None) -> None:
    """Refuse a model that cannot tell spam."""
    if model.kind != "text":
        raise InputError(
            f"--spamd needs a model of mail or text with one class for each message, not a {model.kind} one."
        )
    label(model, True, spam_class)


def label(model: Model, is_spam: bool, spam_class: str | None) -> Any:
    """The model's class for spam, or for ham."""
    classes = model._fitted().counts.classes
    if spam_class is not None:
        spam = [*classes.places][classes.place_of(spam_class)]
    elif (spam := _named(classes.places, _SPAM_NAMES)) is None:
        raise InputError(f"Say with --spam-class which of the model's classes is spam: {listed(classes.places)}.")
    if is_spam:
        return spam
    others = [other for other in classes.places if other != spam] or ["ham"]
    if (ham := others[0] if len(others) == 1 else _named(others, _HAM_NAMES)) is None:
        raise InputError(f"No class is named ham, and several could be: {listed(others)}. Learn it over HTTP.")
    return ham


def verdict(model: Model, text: str, spam_class: str | None) -> SpamVerdict:
    """The filter's verdict. Its score is the log odds of spam, shifted so that the filter's cutoff is at 5."""
    spam, places = label(model, True, spam_class), model._fitted().counts.classes.places
    answer, probability = decide_message(model, text)
    is_spam = bool(answer == spam)
    if is_spam or (len(places) == 2 and answer in places):
        chance = probability if is_spam else 1 - probability
    else:
        chance = model.predict_proba([text])[0, places[spam]]
    least = MAIL_CONFIDENCE
    if (cutoff := model.cutoff_) is not None:
        least = cutoff.probability if cutoff.positive == spam else 1 - cutoff.probability
    score = round(THRESHOLD + _log_odds(chance) - _log_odds(least), 1) + 0.0  # Adding 0 makes -0.0 plain.
    # Clients compare the score as it is printed, so it must not be rounded across the threshold.
    return SpamVerdict(
        str(answer), probability, is_spam, max(score, THRESHOLD) if is_spam else min(score, THRESHOLD - 0.1)
    )


def with_verdict(message: bytes, found: SpamVerdict, version: str) -> bytes:
    """The message with the headers that SpamAssassin adds, and without any such that came with it."""
    status = (
        f"{'Yes' if found.is_spam else 'No'}, score={found.score:.1f} required={THRESHOLD:.1f} tests={found.symbol}"
    )
    lines = [
        f"X-Spam-Checker-Version: tallybayes {version}",
        *["X-Spam-Flag: YES"] * found.is_spam,
        f"X-Spam-Level: {'*' * min(int(found.score), _MOST_STARS)}",
        f"X-Spam-Status: {status} autolearn=disabled version={version}",
    ]
    return stamped(message, found.answer, found.probability, lines)


def report(model: Model, text: str, found: SpamVerdict) -> str:
    """The score and the strongest evidence for the verdict, in ASCII, since mail servers put it into a header."""
    lines = [
        f"Content analysis details: ({found.score:.1f} points, {THRESHOLD:.1f} required)",
        f"{found.score:.1f} {found.symbol} {found.answer}, with probability {found.probability:.4f}",
    ]
    if len(text) <= _LONGEST_REASONED:
        [row] = answer_columns(model, [text], Wanted(reasons=_REASONS)).rows()
        lines += [f"    {reason}"[:76] for name, reason in row.items() if name.startswith("reason") and reason]
    return "".join(f"{line.encode('unicode_escape').decode()}\n" for line in lines)


def _named(classes: Any, names: tuple[str, ...]) -> Any:
    by_name = {str(one).casefold(): one for one in classes}
    return next((by_name[name] for name in names if name in by_name), None)


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, _SUREST), 1 - _SUREST)
    return math.log(bounded / (1 - bounded))
