"""`tallybayes filter`. Whatever goes wrong, the message is still written out."""

import sys
from pathlib import Path

from tallybayes.mail.stamp import stamped, unstamped


def run(model: Path, min_confidence: float) -> None:
    message = sys.stdin.buffer.read()
    try:
        verdict, probability = _classify(model, message, min_confidence)
        result = stamped(message, str(verdict), probability)
    except BaseException:
        _write(unstamped(message))
        raise
    _write(result)


def pass_through() -> None:
    """Deliver the message although the command's own arguments are wrong."""
    if not sys.stdin.isatty():
        _write(unstamped(sys.stdin.buffer.read()))


def _classify(path: Path, message: bytes, min_confidence: float) -> tuple[object, float]:
    # Imported here, so that even a broken installation loses no mail.
    from tallybayes.cli.models import open_model
    from tallybayes.mail.message import read_message
    from tallybayes.pipeline.decisions import decide_text

    return decide_text(open_model(path), read_message(message).text, min_confidence)


def _write(message: bytes) -> None:
    sys.stdout.buffer.write(message)
    sys.stdout.buffer.flush()
