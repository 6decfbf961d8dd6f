"""The papers' figures. Each function returns a matplotlib `Figure`, and none needs a display."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pda_jax.api.result import Result
from pda_jax.api.task import encode
from pda_jax.diagnosis import sample
from pda_jax.host.stages import staged
from pda_jax.ops.preprocessing import KINDS, scale_domains
from pda_jax.report import layout
from pda_jax.sweeps.swept import Swept

BLUE, ORANGE, GREY = "#2563a8", "#e07b28", "#b8bcc4"
MOST_BARS = 70


def _panels(count: int, width: float = 10, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _ticks(axis: Any, names: Sequence[Any] | np.ndarray, room: int = 90) -> None:
    """Names the positions 0, 1, ... A `$` in a user's text must not start a formula."""
    texts = [text if len(text := str(name)) <= 20 else text[:19] + "…" for name in names]
    crowded = axis.axis_name == "x" and sum(map(len, texts)) + 2 * len(texts) > room
    step = -(-len(texts) // MOST_BARS)
    style = {"rotation": 90 * crowded, "fontsize": 7 if len(texts) > 25 else 9}
    axis.set_ticks(range(0, len(texts), step), texts[::step], parse_math=False, **style)


def _bars(panel: Axes, series: Mapping[str, Any], colors: Sequence[Any]) -> None:
    width = 0.8 / len(series)
    for i, (name, heights) in enumerate(series.items()):
        places = np.arange(len(heights)) + (i + 0.5) * width - 0.4
        panel.bar(places, heights, width, label=name, color=colors[i % len(colors)])
    panel.legend(frameon=False, ncols=4, loc="lower left", bbox_to_anchor=(0, 1))


def _present(result: Result) -> np.ndarray:
    return np.isin(result.classes, result.present_classes)


def class_weights(result: Result, y_target: Any = None) -> Figure:
    """Each class's estimated share of the target, beside the true one if known (DCDF Fig. 6)."""
    figure, [panel] = _panels(1)
    weights = result.class_weights
    shown = np.sort(np.argsort(-weights, kind="stable")[:MOST_BARS])
    present, places = _present(result)[shown], np.arange(len(shown))
    panel.bar(places[present], weights[shown][present], color=BLUE, label="judged present")
    if not present.all():
        panel.bar(places[~present], weights[shown][~present], color=GREY, label="judged absent")
    if y_target is not None:
        shares = (np.asarray(y_target)[:, None] == result.classes[shown]).mean(axis=0)
        panel.plot(places, shares, "D", color=ORANGE, markersize=4, label="true share")
    _ticks(panel.xaxis, result.classes[shown])
    panel.set_ylabel("share of the target")
    panel.yaxis.set_major_formatter(PercentFormatter(1, 0))
    panel.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def confidence(result: Result) -> Figure:
    """How many rows have each confidence."""
    figure, [panel] = _panels(1, height=2.4)
    panel.hist(result.confidence, 40, range=(0, 1), color=BLUE)
    panel.set(xlabel="confidence", ylabel="target rows", xlim=(0, 1))
    return figure


def per_class_accuracy(y_target: Any, predictions: Mapping[str, np.ndarray]) -> Figure:
    """Each method's accuracy on each class of the target (DCDF Fig. 7)."""
    figure, [panel] = _panels(1)
    truth = np.asarray(y_target)
    classes = np.unique(truth)[:MOST_BARS]
    series = {k: [np.mean(v[truth == c] == c) for c in classes] for k, v in predictions.items()}
    _bars(panel, series, (GREY, BLUE, ORANGE))
    _ticks(panel.xaxis, classes)
    panel.set(ylabel="accuracy", ylim=(0, 1))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _views(
    result: Result, x_source: Any, y_source: Any, x_target: Any, most: int
) -> tuple[dict[str, list[np.ndarray]], np.ndarray, np.ndarray]:
    """Samples both domains as unit rows, before and after, with each row's class number."""
    task = encode(x_source, y_source, x_target)
    rows = [sample(len(x), most) for x in (task.x_source, task.x_target)]
    before = [task.x_source[rows[0]], task.x_target[rows[1]]]
    if "source_embedding" in result.details:
        after = [
            result.details[f"{side}_embedding"][i]
            for side, i in zip(("source", "target"), rows, strict=True)
        ]
    else:
        kind = result.settings.get("preprocess")
        with staged():
            after = [*scale_domains(*before, kind=kind if kind in KINDS else "unit")[:2]]
    views = {
        name: [np.asarray(x) / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-30) for x in pair]
        for name, pair in (("Before", before), ("After", after))
    }
    return views, task.onehot[rows[0]].argmax(axis=1), result.scores[rows[1]].argmax(axis=1)


def tsne(result: Result, x_source: Any, y_source: Any, x_target: Any, rows: int = 250) -> Figure:
    """Up to `rows` of each domain, as given and as the method sees them (DCDF Fig. 4)."""
    views, source_class, target_class = _views(result, x_source, y_source, x_target, rows)
    present = np.flatnonzero(_present(result))
    palette = [c for i, c in enumerate(matplotlib.colormaps["tab10"](range(10))) if i != 7]
    colors = np.tile(matplotlib.colors.to_rgba(GREY), (len(result.classes), 1))
    colors[present] = np.resize([*palette, (0.1, 0.1, 0.1, 1)], (len(present), 4))

    figure, panels = _panels(2, height=4.8)
    for panel, (title, pair) in zip(panels, views.items(), strict=True):
        x = np.vstack(pair)
        with staged():
            source, target = np.split(np.asarray(layout.tsne(x @ x.T)), [len(pair[0])])
        panel.scatter(
            source[:, 0], source[:, 1], 24, facecolors="none", edgecolors=colors[source_class]
        )
        panel.scatter(
            target[:, 0], target[:, 1], 22, c=colors[target_class], marker="v", linewidths=0
        )
        panel.set(title=title)
        panel.set_axis_off()
    key = "○ source, by class      ▼ target, by predicted class      grey: judged absent"
    figure.supxlabel(key, fontsize=10)
    return figure


def class_similarity(result: Result, x_source: Any, y_source: Any, x_target: Any) -> Figure:
    """Mean cosines between source classes and the target's predicted ones (DCDF Fig. 5)."""
    views, *numbers = _views(result, x_source, y_source, x_target, 4000)
    present = np.flatnonzero(_present(result))
    classes = [np.unique(numbers[0]), np.intersect1d(numbers[1], present)]
    figure, panels = _panels(2, height=4.2)
    for panel, (title, pair) in zip(panels, views.items(), strict=True):
        source, target = (
            np.array([x[number == c].mean(axis=0) for c in shown]).reshape(-1, x.shape[1])
            for x, number, shown in zip(pair, numbers, classes, strict=True)
        )
        figure.colorbar(panel.imshow(target @ source.T, cmap="Blues", aspect="auto"), shrink=0.8)
        _ticks(panel.xaxis, result.classes[classes[0]], room=40)
        _ticks(panel.yaxis, result.classes[classes[1]])
        panel.set(title=title, xlabel="source class")
    panels[0].set_ylabel("predicted class")
    return figure


def convergence(result: Result, y_target: Any = None, rows: Any = slice(None)) -> Figure:
    """Labels changed in each round and, if `rows` are labelled, accuracy (DCDF Fig. 8a)."""
    history = result.details["label_history"]
    history = history[: int(result.details.get("rounds", len(history))) + 1]
    figure, panels = _panels(1 if y_target is None else 2, height=2.8)
    panels[0].plot(
        range(1, len(history)), (history[1:] != history[:-1]).mean(axis=1), "o-", color=BLUE
    )
    panels[0].set(ylabel="labels changed", ylim=(0, None))
    if y_target is not None:
        panels[1].plot(
            (result.classes[history[:, rows]] == y_target).mean(axis=1), "o-", color=BLUE
        )
        panels[1].set_ylabel("accuracy")
    for panel in panels:
        panel.set_xlabel("round")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.yaxis.set_major_formatter(PercentFormatter(1, 1))
    return figure


def _through_best(swept: Swept, values: np.ndarray, *names: str) -> np.ndarray:
    """Cuts grid-shaped values along the named axes, holding the others at the chosen point."""
    pairs = zip(swept.grid, swept.best_index, strict=True)
    return values[tuple(slice(None) if name in names else i for name, i in pairs)]


def _quantity(swept: Swept, accuracy: np.ndarray | None) -> tuple[str, np.ndarray]:
    if accuracy is None:
        return "label-free criterion", swept.criterion
    return "accuracy, %", 100 * accuracy


def sensitivity(swept: Swept, accuracy: np.ndarray | None = None) -> Figure:
    """Accuracy, or else the criterion, along each axis (IDSP Fig. 2, DCDF Fig. 8)."""
    label, values = _quantity(swept, accuracy)
    figure, panels = _panels(len(swept.grid), height=3)
    for panel, (name, ticks), chosen in zip(
        panels, swept.grid.items(), swept.best_index, strict=True
    ):
        curve = _through_best(swept, values, name)
        panel.plot(curve, "o-", color=BLUE, markersize=4)
        panel.plot(chosen, curve[chosen], "*", color=ORANGE, markersize=14)
        _ticks(panel.xaxis, ticks, room=110 // len(panels))
        panel.set_xlabel(name)
    panels[0].set_ylabel(label)
    return figure


def heat_maps(swept: Swept, accuracy: np.ndarray | None = None) -> Figure:
    """The same over pairs of the three longest axes. The grid needs two axes or more."""
    label, values = _quantity(swept, accuracy)
    longest = sorted(swept.grid, key=lambda name: -len(swept.grid[name]))[:3]
    pairs = list(itertools.combinations([name for name in swept.grid if name in longest], 2))
    chosen = dict(zip(swept.grid, swept.best_index, strict=True))
    figure, panels = _panels(len(pairs))
    for panel, (down, across) in zip(panels, pairs, strict=True):
        cut = _through_best(swept, values, down, across)
        image = panel.imshow(
            cut, origin="lower", aspect="auto", vmin=values.min(), vmax=values.max()
        )
        panel.plot(
            chosen[across], chosen[down], "*", color=ORANGE, markeredgecolor="k", markersize=14
        )
        _ticks(panel.xaxis, swept.grid[across], room=100 // len(panels))
        _ticks(panel.yaxis, swept.grid[down])
        panel.set(xlabel=across, ylabel=down)
    figure.colorbar(image, ax=panels, label=label)
    return figure


def ablation_bars(table: Mapping[str, Mapping[str, float]]) -> Figure:
    """Accuracies in percent, given by method and then by task (IDSP Fig. 3)."""
    figure, [panel] = _panels(1, height=4)
    series = {name: list(column.values()) for name, column in table.items()}
    _bars(panel, series, matplotlib.colormaps["tab10"](range(10)).tolist())
    _ticks(panel.xaxis, list(next(iter(table.values()))), room=130)
    panel.set(ylabel="accuracy, %", ylim=(0, 100))
    return figure
