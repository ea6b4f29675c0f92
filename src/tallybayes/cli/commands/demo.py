"""`tallybayes demo`: trains on the package's own sample, which a language model wrote and labelled."""

import csv
from importlib.resources import files

from tallybayes.cli import models  # noqa: F401 (importing it makes a first compile announce itself)
from tallybayes.cli.terminal import print_table
from tallybayes.core.model import Model
from tallybayes.pipeline.answers.decisions import decide_text
from tallybayes.text.model import TextModel

SAMPLE = files("tallybayes.cli") / "sample.csv"
_MESSAGES = [
    "You have won a free prize, click the link to claim it now!",
    "Can we move tomorrow's meeting to three?",
    "恭喜您获得现金大奖，点击链接立即领取",
    "明天下午的会议我会晚到十分钟",
]


def run() -> None:
    sample = list(csv.DictReader(SAMPLE.read_text(encoding="utf-8").splitlines()))
    model: Model = TextModel().fit([row["text"] for row in sample], [row["label"] for row in sample])
    print(f"Trained on {len(sample)} model-labelled English and Chinese messages. Here are some it has not seen:\n")
    verdicts = [(message, *decide_text(model, message, None)) for message in _MESSAGES]
    print_table(["text", "prediction", "probability"], [(*row, f"{p:.3f}") for *row, p in verdicts], keep=2)
    print(
        "\nNext, train on a file of your own (CSV, Excel, Parquet, a mailbox…), or on this sample:\n\n"
        f'  tallybayes train "{SAMPLE}" --label label -o messages.tally\n'
        '  tallybayes predict messages.tally --text "Claim your free gift today"\n'
        '  tallybayes explain messages.tally --text "Claim your free gift today"'
    )
