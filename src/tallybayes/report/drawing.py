"""What the plots share: axes, colours, labels that stay text, and SVG for the page."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import PercentFormatter

from tallybayes.arrays import Floats
from tallybayes.printable import shortened

BLUE, ORANGE, GREY = "#2f7ed8", "#e8702a", "#8a919c"
INK, GREEN, PURPLE = "#39424e", "#2a9d6f", "#a35bc4"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, "#c9a227", "#5b6472")

_CJK_FAMILY = re.compile("Noto Sans CJK|Source Han Sans|PingFang|Hiragino Sans|Microsoft YaHei|SimHei|WenQuanYi")
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "tallybayes", "font.size": 9, "axes.edgecolor": GREY}
_GROUP_ID = re.compile(r'<g id="[^"]*"')


def axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """The caller's axes, or those of a new figure of this size, with no frame to the top and right."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


@cache
def as_text() -> dict[str, Any]:
    """Properties for a user's text: `$` starts no formula, and Chinese gets a font if the machine has one."""
    chinese = sorted({font.name for font in fontManager.ttflist if _CJK_FAMILY.match(font.name)})
    return {"parse_math": False, "usetex": False, "fontfamily": ["sans-serif", *chinese[:1]]}


def labelled(axis: Any, names: Iterable[Any], most: int = 28, **properties: Any) -> None:
    """Put names at 0, 1, 2 and so on."""
    labels = [shortened(name, most) for name in names]
    axis.set_ticks(range(len(labels)), labels, **as_text(), **properties)
    axis.set_tick_params(length=0)


def slanted(names: Iterable[Any], room: int) -> dict[str, Any]:
    """Properties for names along an axis that has room for about this many characters."""
    widths = [len(shortened(name, 28).encode("gb18030", "replace")) + 1 for name in names]
    fits = max(widths, default=0) * len(widths) <= room
    return {} if fits else {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}


def in_percent(*both: Any) -> None:
    for axis in both:
        axis.set_major_formatter(PercentFormatter(1))


def legend(ax: Axes, handles: list[Any], names: Iterable[Any]) -> None:
    box = ax.legend(
        handles, [""] * len(handles), frameon=False, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=shortened(name, 20), **as_text())


def cells(ax: Axes, strength: Floats, colours: Any = BLUE) -> None:
    """A grid, shaded from 0 to 1. Only cells above 0 are drawn, which keeps a large grid's SVG small."""
    rows, columns = np.nonzero(strength > 0)
    corners = np.stack([columns, rows], axis=1)[:, None] + np.array(
        [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
    )
    faces = to_rgba_array(np.broadcast_to(colours, strength.shape)[rows, columns].tolist())
    faces[:, 3] = strength[rows, columns]
    ax.add_collection(PolyCollection(list(corners), facecolors=faces, edgecolors="white", linewidths=0.5))
    ax.set(xlim=(-0.5, strength.shape[1] - 0.5), ylim=(len(strength) - 0.5, -0.5))


def svg(draw: Callable[[Axes], object], size: tuple[float, float]) -> str:
    """A plot on axes of this size, with its labels around them. Text stays text, for the browser's fonts to show."""
    with style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, out = Figure(size), io.StringIO()
        draw(figure.add_axes((0, 0, 1, 1)))
        figure.savefig(
            out, format="svg", bbox_inches="tight", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return _GROUP_ID.sub("<g", out.getvalue()[out.getvalue().index("<svg") :])
