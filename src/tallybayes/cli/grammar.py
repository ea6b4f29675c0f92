"""Every verb's arguments and help. Nothing heavy is imported, so that `--help` is instant."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tallybayes import __version__
from tallybayes.cli.options import add_data_arguments, add_unit_argument, take_data, typed_text
from tallybayes.errors import TallyError, did_you_mean, quoted
from tallybayes.sources.writers import OUTPUT_FORMATS

Argument = Callable[[ArgumentParser], object]


class Verb(NamedTuple):
    summary: str
    arguments: list[Argument]
    examples: list[str]


def argument(*names: str, **settings: Any) -> Argument:
    return lambda parser: parser.add_argument(*names, **settings)


def probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def costs(text: str) -> tuple[float, float]:
    try:
        false_positive, false_negative = map(float, text.split(","))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not two numbers FP,FN, such as 1,20") from None
    return false_positive, false_negative


def class_share(text: str) -> tuple[str, float]:
    label, _, share = typed_text(text).rpartition("=")
    if not label:
        raise ArgumentTypeError(f"{text!r} is not of the form CLASS=P, such as fraud=0.005")
    return label, probability(share)


def cell(text: str) -> tuple[str, str]:
    column, equals, value = typed_text(text).partition("=")
    if not (column and equals):
        raise ArgumentTypeError(f"{text!r} is not of the form COL=VALUE, such as customer=7590")
    return column, value


def add_target(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the target (give one)").add_mutually_exclusive_group(required=True).add_argument
    add("--precision", type=probability, metavar="P", help="at least this share of the flagged rows are of the class")
    add("--recall", type=probability, metavar="R", help="at least this share of the class is flagged")
    add("--false-positive-rate", type=probability, metavar="F", help="at most this share of other rows is flagged")
    add("--costs", type=costs, metavar="FP,FN", help="the costs of a false positive and of a false negative")
    add("--at", type=probability, metavar="P", help="the probability itself; DATA is then optional")
    add("--remove", action="store_true", help="go back to the likeliest class")


def output(metavar: str, about: str, required: bool = True) -> Argument:
    return argument("-o", "--output", type=Path, required=required, metavar=metavar, help=about)


def min_confidence(default: str = "") -> Argument:
    about = "answer unsure below this probability" + (f" (default: {default})" if default else "")
    return argument("--min-confidence", type=probability, metavar="P", help=about)


MODEL = argument("model", type=Path, metavar="MODEL", help="a model file")
DATA = add_data_arguments
TEXT = argument("--text", type=typed_text, help="one text, in place of DATA")
JSON = argument("--json", dest="as_json", action="store_true", help="print JSON")
PROBABILITIES = argument("--probabilities", action="store_true", help="add a column for each class's probability")
WHOLE = argument("--all", dest="whole", action="store_true", help="cut no list short")
PAGE_FORMAT = argument("--format", choices=("text", "markdown", "latex", "html"), default="text", help="default: text")
WEIGHTS = argument("--weights", metavar="COL", help="the column that says how many rows each row counts as")
METHOD = argument(
    "--method",
    default="auto",
    metavar="M",
    help="auto (default); for text also nbsvm, multinomial, bernoulli, complement; for tables also naive",
)
PRIORS = [
    argument(
        "--class-prior", action="append", type=class_share, metavar="CLASS=P", help="a class's share of future rows"
    ),
    argument("--no-fit-prior", dest="fit_prior", action="store_false", help="give the classes equal priors"),
    argument("--prior-alpha", type=float, default=0.0, metavar="A", help="add this many rows to each class's prior"),
]
LEARNT = argument("--learnt", action=BooleanOptionalAction, help="whether the model has learnt DATA (default: judged)")
ROWS_OUT = [
    argument("--format", choices=OUTPUT_FORMATS, help="default: by the name of OUT, or else csv"),
    argument("--bom", action="store_true", help="mark CSV as UTF-8, which Excel needs to show Chinese"),
    output("OUT", "the file to write, in place of standard output", required=False),
]

VERBS = {
    "demo": Verb("Train on a small built-in sample and classify a few messages.", [], ["demo"]),
    "train": Verb(
        "Train a model on labelled text, tables or mail.",
        [
            DATA,
            output("MODEL", "the model file to write"),
            METHOD,
            WEIGHTS,
            *PRIORS,
            argument("--unlabelled", action="append", default=[], metavar="PATH", help="more text, without labels"),
            argument("--like", type=Path, metavar="MODEL", help="use this table model's bins, so as to merge with it"),
            argument("--min-count", type=count, metavar="N", help="drop text features that fewer documents have"),
            argument("--max-features", type=count, metavar="N", help="keep only the commonest text features"),
            argument("--scheduler", metavar="ADDRESS", help="let the workers of a Dask cluster read the files"),
        ],
        [
            "train reviews.csv --label sentiment -o reviews.tally",
            "train --class ham=inbox.mbox --class spam=junk.mbox -o mail.tally",
        ],
    ),
    "predict": Verb(
        "Classify rows, messages or one text.",
        [
            MODEL,
            DATA,
            TEXT,
            min_confidence(),
            argument("--top", type=count, default=0, metavar="K", help="give each row's K likeliest classes"),
            PROBABILITIES,
            argument("--reasons", type=count, default=0, metavar="N", help="give each row's N strongest terms"),
            argument("--rank", type=typed_text, metavar="CLASS", help="sort the rows by their probability of a class"),
            argument(
                "--worth-labelling",
                type=count,
                metavar="N",
                help="give only the N rows of which the model is least sure",
            ),
            *ROWS_OUT,
        ],
        ['predict reviews.tally --text "Cold, and an hour late"', "predict reviews.tally new.csv -o predictions.csv"],
    ),
    "evaluate": Verb("Measure a model on labelled data.", [MODEL, DATA, JSON], ["evaluate reviews.tally test.csv"]),
    "crossval": Verb(
        "Measure by cross-validation the model that train would make.",
        [
            DATA,
            argument("--folds", type=count, default=5, metavar="K", help="default: 5"),
            argument("--group", metavar="COL", help="keep the rows with one value of this column in one fold"),
            argument("--time", metavar="COL", help="score each fold by a model of earlier rows alone"),
            METHOD,
            WEIGHTS,
            *PRIORS,
            JSON,
        ],
        ["crossval customers.csv --label churn", "crossval orders.csv --label fraud --time day"],
    ),
    "cutoff": Verb(
        "Set the probability from which a row is given one class, so as to meet a target.",
        [
            MODEL,
            DATA,
            argument("--positive", type=typed_text, metavar="CLASS", help="the class to flag"),
            add_target,
            LEARNT,
            WEIGHTS,
            JSON,
        ],
        ["cutoff churn.tally customers.csv --positive Yes --recall 0.8"],
    ),
    "audit": Verb(
        "List labelled rows from the one whose label is most likely wrong.",
        [MODEL, DATA, WEIGHTS, LEARNT, *ROWS_OUT],
        ["audit reviews.tally reviews.csv -o audit.csv"],
    ),
    "learn": Verb(
        "Add labelled data to a model.", [MODEL, DATA, WEIGHTS], ["learn mail.tally --class spam=missed.eml"]
    ),
    "forget": Verb(
        "Remove from a model data that it has learnt.",
        [MODEL, DATA, WEIGHTS],
        ["forget mail.tally --class ham=mistake.eml"],
    ),
    "tune": Verb(
        "Refit a model's probabilities on labelled data, leaving its counts as they are.",
        [MODEL, DATA, WEIGHTS, LEARNT],
        ["tune reviews.tally reviews.csv"],
    ),
    "merge": Verb(
        "Add models together.",
        [
            argument("models", nargs="+", type=Path, metavar="MODEL", help="models of one kind"),
            output("MODEL", "the model file to write"),
        ],
        ["merge january.tally february.tally -o both.tally"],
    ),
    "explain": Verb(
        "Show why a row or a text gets its class.",
        [
            MODEL,
            DATA,
            TEXT,
            argument("--row", type=count, metavar="N", help="the row of DATA, from 1"),
            argument("--where", type=cell, metavar="COL=VALUE", help="the row of DATA that has this value"),
            argument("--work", action="store_true", help="show the arithmetic"),
            argument(
                "--against", type=typed_text, metavar="CLASS", help="the class to compare (default: the runner-up)"
            ),
            WHOLE,
            PAGE_FORMAT,
            JSON,
        ],
        ['explain reviews.tally --text "Cold, and an hour late"', "explain churn.tally customers.csv --row 7"],
    ),
    "describe": Verb(
        "Show what a model has learnt.",
        [
            MODEL,
            argument(
                "--top", type=count, default=10, metavar="N", help="telling features for each class (default: 10)"
            ),
            WHOLE,
            PAGE_FORMAT,
            JSON,
        ],
        ["describe reviews.tally"],
    ),
    "report": Verb(
        "Write an HTML report on a model, and on its results for labelled data.",
        [MODEL, DATA, output("FILE", "the HTML file to write")],
        ["report reviews.tally test.csv -o report.html"],
    ),
    "filter": Verb(
        "Copy one message from standard input to standard output, adding an X-Tallybayes header.",
        [MODEL, min_confidence("0.95, or none if the model has a cutoff")],
        ["filter mail.tally < message.eml"],
    ),
    "serve": Verb(
        "Answer over HTTP, or as SpamAssassin's spamd, until stopped.",
        [
            MODEL,
            argument("--http", metavar="HOST:PORT", help="where to serve HTTP (with no --spamd: 127.0.0.1:8000)"),
            argument("--spamd", metavar="HOST:PORT|SOCKET", help="where to serve spamc, Exim and the milters"),
            argument("--allow-learn", action="store_true", help="let clients learn and forget"),
            argument("--token-file", type=Path, metavar="PATH", help="a file with the token that HTTP clients need"),
            argument(
                "--allow-peer",
                action="append",
                default=[],
                metavar="ADDRESS",
                help="a host or network that may use spamd",
            ),
            argument("--spam-class", type=typed_text, metavar="CLASS", help="default: the class named spam or junk"),
        ],
        ["serve reviews.tally", "serve mail.tally --spamd 127.0.0.1:7830 --allow-learn"],
    ),
    "export": Verb(
        "Print a table model as one SQL query.",
        [
            MODEL,
            argument("--sql", required=True, metavar="DIALECT", help="sqlite, duckdb or postgres"),
            argument("--table", required=True, metavar="NAME", help="the table to select from"),
            PROBABILITIES,
            lambda parser: add_unit_argument(parser.add_argument),
        ],
        ["export churn.tally --sql postgres --table customers"],
    ),
    "compile": Verb("Compile the kernels now, so that no later command or program waits for them.", [], ["compile"]),
}


def parse(arguments: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The verb and the arguments of its `run`. Raises SystemExit after printing help or a mistake."""
    if not arguments or arguments[0] not in VERBS:
        overview = _overview()
        if arguments and not arguments[0].startswith("-"):
            overview.error(f"There is no command {quoted(arguments[0])}.{did_you_mean(arguments[0], VERBS)}")
        overview.parse_args(arguments)
        overview.print_help(sys.stderr)
        raise SystemExit(2)
    name, verb = arguments[0], VERBS[arguments[0]]
    parser = _Parser(f"tallybayes {name}", verb.summary, verb.examples)
    for add in verb.arguments:
        add(parser)
    values = vars(parser.parse_intermixed_args(arguments[1:]))
    if DATA in verb.arguments:
        try:
            values["data"] = take_data(values)
        except TallyError as error:
            parser.error(str(error))
    return name, values


class _Parser(ArgumentParser):
    def __init__(self, prog: str, about: str, examples: list[str], usage: str | None = None) -> None:
        epilog = "example:\n" + "\n".join(f"  tallybayes {example}" for example in examples)
        super().__init__(prog, usage, about, epilog, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False)

    def error(self, message: str) -> Any:
        self.exit(2, f"{self.prog}: {message}\nSee {self.prog} --help.\n")


def _overview() -> ArgumentParser:
    verbs = "\n".join(f"  {name:<10}{verb.summary}" for name, verb in VERBS.items())
    about = f"Naive Bayes for text, tables and mail. Each command has its own --help.\n\ncommands:\n{verbs}"
    examples = ["demo", VERBS["train"].examples[0], VERBS["predict"].examples[0]]
    parser = _Parser("tallybayes", about, examples, "tallybayes COMMAND ...")
    parser.add_argument("--version", action="version", version=f"tallybayes {__version__}")
    return parser
