"""What the figures share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2563a8", "#e07b28", "#b8bcc4"
MOST_BARS = 70


def new_figure(count: int, width: float = 10, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def shortened(name: Any, longest: int = 20) -> str:
    return text if len(text := str(name)) <= longest else text[: longest - 1] + "…"


def name_ticks(
    axis: Any, names: Sequence[Any] | np.ndarray, room: int = 90, longest: int = 20
) -> None:
    """Names the positions 0, 1, ... A `$` in a user's text must not start a formula."""
    texts = [shortened(name, longest) for name in names]
    crowded = axis.axis_name == "x" and sum(map(len, texts)) + 2 * len(texts) > room
    step = -(-len(texts) // MOST_BARS)
    style = {"rotation": 90 * crowded, "fontsize": 7 if len(texts) > 25 else 9}
    axis.set_ticks(range(0, len(texts), step), texts[::step], parse_math=False, **style)


def draw_bars(
    panel: Axes,
    series: Mapping[str, Any],
    colors: Sequence[Any],
    errors: Mapping[str, Any] | None = None,
) -> None:
    width = 0.8 / len(series)
    for i, (name, heights) in enumerate(series.items()):
        places = np.arange(len(heights)) + (i + 0.5) * width - 0.4
        whiskers: Any = {"yerr": (errors or {}).get(name), "error_kw": {"linewidth": 0.6}}
        panel.bar(
            places, heights, width, label=name.replace("$", r"\$"), color=colors[i], **whiskers
        )
    panel.legend(frameon=False, ncols=4, loc="lower left", bbox_to_anchor=(0, 1))
