"""Numbers and small formulas, each written at once as plain text and as LaTeX."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from tallybayes.printable import shortened

_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_SIGNS = {
    "·": r"\cdot", "−": "-", "×": r"\times", "∞": r"\infty", "√": r"\surd", "≤": r"\le", "≥": r"\ge", "μ": r"\mu",
    "σ": r"\sigma", "²": "^2", "λ": r"\lambda", "¬": r"\neg", "‹": "<", "›": ">", "…": r"\ldots",
    "←": r"\leftarrow", "→": r"\rightarrow", "|": "|", "<": "<", ">": ">",
}  # fmt: skip
# Spelt in words where that can be, since Markdown may take a backslash before punctuation for its own.
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "{}$&#%_"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "`": r"\textasciigrave{}"}
    | {sign: f"${command}$" for sign, command in _SIGNS.items()}
)
_EXPONENT = re.compile(r"e([-+])0*(\d+)$")
_LOG_10, _LOG_OF_LEAST_FLOAT = math.log(10), -700


class Formula(NamedTuple):
    text: str
    latex: str


def latex_text(text: str) -> str:
    """Text that LaTeX only prints."""
    return text.translate(_ESCAPES)


def filled(text: str, latex: str, *parts: Formula) -> Formula:
    """Two templates, with a `%s` for each part."""
    return Formula(text % tuple(part.text for part in parts), latex % tuple(part.latex for part in parts))


def joined(text: str, latex: str, parts: Iterable[Formula]) -> Formula:
    texts, latexes = zip(*parts, strict=True)
    return Formula(text.join(texts), latex.join(latexes))


def name(text: object) -> Formula:
    shown = shortened(text, 60)
    return Formula(shown, rf"\text{{{latex_text(shown)}}}")


def number(value: float, digits: int = 9) -> Formula:
    """A count or a statistic, with no needless zeros."""
    is_whole = abs(value) < 1e15 and value == int(value)
    return _numeral(str(int(value)) if is_whole else f"{value:.{digits}g}")


def chance(log: float, is_density: bool = False) -> Formula:
    """The exponential of `log`, however small. A chance has eight decimals, and a density ten significant digits."""
    if math.isinf(log):
        return number(0.0 if log < 0 else log)
    if abs(log) > -_LOG_OF_LEAST_FLOAT:
        exponent, rest = divmod(log / _LOG_10, 1)
        return _numeral(f"{10**rest:.6f}e{exponent:+.0f}" if abs(exponent) < 1e8 else f"1e{exponent:+.0f}")
    value = math.exp(log)
    if is_density or value > 1.5:
        return _numeral(f"{value:.10g}")
    return _numeral(f"{value:.8f}" if value >= 1e-4 else f"{value:.8e}")


def fraction(above: Formula, below: Formula) -> Formula:
    return filled("%s/%s", r"\frac{%s}{%s}", above, below)


def smoothed(count: float, extra: float) -> Formula:
    """`count + extra`, not added up."""
    return filled("(%s+%s)", "%s+%s", number(count), number(extra)) if extra else number(count)


def bracketed(inner: Formula) -> Formula:
    return filled("(%s)", r"\left(%s\right)", inner)


def power(base: Formula, exponent: float) -> Formula:
    if exponent == 1:
        return base
    spelt = number(exponent)
    raised = spelt.text.translate(_RAISED) if spelt.text.lstrip("-").isdigit() else f"^{spelt.text}"
    return filled("%s%s", "%s^{%s}", bracketed(base), spelt._replace(text=raised))


def product(factors: Iterable[Formula]) -> Formula:
    return joined(" · ", r" \cdot ", factors)


def total(terms: Iterable[Formula]) -> Formula:
    text, latex = joined(" + ", " + ", terms)
    return Formula(text.replace("+ -", "- "), latex.replace("+ -", "- "))


def probability(event: Formula, given: Formula | None = None) -> Formula:
    return filled("P(%s)", "P(%s)", event) if given is None else filled("P(%s | %s)", r"P(%s \mid %s)", event, given)


def _numeral(text: str) -> Formula:
    if text.endswith("inf"):
        return Formula(text.replace("inf", "∞"), text.replace("inf", r"\infty"))
    return Formula(text, _EXPONENT.sub(lambda found: rf" \times 10^{{{found[1].strip('+')}{found[2]}}}", text))
