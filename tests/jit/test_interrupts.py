import signal

import pytest

from tallybayes import TextNB
from tallybayes.text.counts.tally import TextTally


@pytest.fixture
def handler():
    """Python's own handler of Ctrl-C, which a process that was started in the background lacks."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield signal.default_int_handler
    signal.signal(signal.SIGINT, before)


def interrupting(method):
    def interrupted(*arguments):
        result = method(*arguments)
        signal.raise_signal(signal.SIGINT)
        return result

    return interrupted


@pytest.mark.parametrize(
    ("step", "change", "weight", "words", "rows"),
    [
        ("of", "partial_fit", 2, 1, 1),
        ("add", "partial_fit", 2, 2, 3),
        ("add_in_place", "partial_fit", None, 2, 2),
        ("subtract", "forget", 1, 1, 1),
    ],
)
def test_ctrl_c_leaves_the_old_model_or_the_new_one(step, change, weight, words, rows, handler, monkeypatch):
    model = TextNB("multinomial").fit(["old"], [0])
    if change == "forget":
        model.partial_fit(["new"], [0])
    monkeypatch.setattr(TextTally, step, interrupting(getattr(TextTally, step)))
    with pytest.raises(KeyboardInterrupt):
        getattr(model, change)(["new"], [0], sample_weight=weight)
    assert (model.vocabulary_size_, model.class_count_.tolist()) == (words, [rows])
    assert signal.getsignal(signal.SIGINT) is handler
