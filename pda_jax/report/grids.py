"""Figures of sweeps and of benchmarks."""

import itertools
from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from pda_jax.report.drawing import BLUE, ORANGE, draw_bars, name_ticks, new_figure
from pda_jax.sweeps.swept import Swept

Figures = Mapping[str, Mapping[str, float]]
_RING: dict = {"marker": "o", "linestyle": "", "color": "k", "fillstyle": "none", "markersize": 16}


def _through_best(swept: Swept, values: np.ndarray, *names: str) -> np.ndarray:
    """Cuts grid-shaped values along the named axes, holding the others at the chosen point."""
    pairs = zip(swept.grid, swept.best_index, strict=True)
    return values[tuple(slice(None) if name in names else i for name, i in pairs)]


def _quantity(swept: Swept, accuracy: np.ndarray | None) -> tuple[str, np.ndarray]:
    if accuracy is None:
        return "label-free criterion", swept.criterion
    return "accuracy, %", 100 * accuracy


def _default_place(swept: Swept, name: str) -> float:
    """Returns where the method's default lies along an axis, or NaN if it is outside."""
    ticks, default = swept.grid[name], swept.defaults.get(name)
    if default in ticks:
        return ticks.index(default)
    if not all(isinstance(value, int | float) for value in (*ticks, default)):
        return np.nan
    order = np.argsort(ticks)
    return float(np.interp(float(default), np.array(ticks)[order], order, np.nan, np.nan))  # type: ignore[arg-type]


def sensitivity(swept: Swept, accuracy: np.ndarray | None = None) -> Figure:
    """Accuracy, or else the criterion, along each axis (IDSP Fig. 2, DCDF Fig. 8)."""
    label, values = _quantity(swept, accuracy)
    figure, panels = new_figure(len(swept.grid), height=3)
    for panel, (name, ticks), chosen in zip(
        panels, swept.grid.items(), swept.best_index, strict=True
    ):
        curve = _through_best(swept, values, name)
        panel.plot(curve, "o-", color=BLUE, markersize=4)
        panel.plot(chosen, curve[chosen], "*", color=ORANGE, markersize=14, label="chosen")
        usual = _default_place(swept, name)
        panel.plot(usual, np.interp(usual, range(len(curve)), curve), label="default", **_RING)
        name_ticks(panel.xaxis, ticks, room=110 // len(panels))
        panel.set_xlabel(name)
    panels[0].set_ylabel(label)
    figure.legend(handles=panels[0].lines[1:], loc="outside upper right", ncols=2, frameon=False)
    return figure


def heat_maps(swept: Swept, accuracy: np.ndarray | None = None) -> Figure:
    """The same over pairs of the three longest axes. The grid needs two axes or more."""
    label, values = _quantity(swept, accuracy)
    longest = sorted(swept.grid, key=lambda name: -len(swept.grid[name]))[:3]
    pairs = list(itertools.combinations([name for name in swept.grid if name in longest], 2))
    chosen = dict(zip(swept.grid, swept.best_index, strict=True))
    figure, panels = new_figure(len(pairs))
    for panel, (down, across) in zip(panels, pairs, strict=True):
        cut = _through_best(swept, values, down, across)
        image = panel.imshow(
            cut, origin="lower", aspect="auto", vmin=values.min(), vmax=values.max()
        )
        panel.plot(
            chosen[across], chosen[down], "*", color=ORANGE, markeredgecolor="k", markersize=14
        )
        panel.plot(_default_place(swept, across), _default_place(swept, down), **_RING)
        name_ticks(panel.xaxis, swept.grid[across], room=100 // len(panels))
        name_ticks(panel.yaxis, swept.grid[down])
        panel.set(xlabel=across, ylabel=down)
    figure.colorbar(image, ax=panels, label=label)
    return figure


def _colors(count: int) -> list:
    pairs = matplotlib.colormaps["tab20"](range(20)).tolist()
    return [(pairs[::2] + pairs[1::2])[i % 20] for i in range(count)]


def class_curve(means: Figures, intervals: Figures, label: str = "accuracy, %") -> Figure:
    """Figures by method and then by the number of target classes, as in both papers."""
    figure, [panel] = new_figure(1, height=4)
    for (name, curve), color in zip(means.items(), _colors(len(means)), strict=True):
        points = [(int(k), curve[k], intervals[name][k]) for k in curve if k != "mean"]
        counts, values, errors = np.transpose(points)
        panel.plot(counts, values, "o-", color=color, label=name.replace("$", r"\$"))
        low, high = np.clip([values - errors, values + errors], 0, 100)
        panel.fill_between(counts, low, high, color=color, alpha=0.12, linewidth=0)
    panel.set(xlabel="target classes", ylabel=label, xticks=counts)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def ablation_bars(
    table: Figures, intervals: Figures | None = None, label: str = "accuracy, %"
) -> Figure:
    """Figures in per cent, by method and then by task (IDSP Fig. 3)."""
    figure, [panel] = new_figure(1, height=5)
    series = {name: [*column.values()] for name, column in table.items()}
    errors = {name: [*column.values()] for name, column in (intervals or {}).items()}
    draw_bars(panel, series, _colors(len(series)), errors)
    name_ticks(panel.xaxis, [*next(iter(table.values()))], room=130, longest=30)
    panel.set(ylabel=label, ylim=(0, 100))
    return figure
