"""Figures of a result. Each function returns a matplotlib `Figure`, and none needs a display."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pda_jax.api.assessment import NEW, SURE
from pda_jax.api.result import Result
from pda_jax.diagnosis import sample, sampled
from pda_jax.host.stages import staged
from pda_jax.ops.preprocessing import KINDS, scale_domains
from pda_jax.report import layout
from pda_jax.report.drawing import (
    BLUE,
    GREY,
    MOST_BARS,
    ORANGE,
    draw_bars,
    name_ticks,
    new_figure,
    shortened,
)
from pda_jax.report.grids import ablation_bars, class_curve, heat_maps, sensitivity

__all__ = [
    "ablation_bars",
    "class_curve",
    "class_similarity",
    "class_weights",
    "confidence",
    "convergence",
    "heat_maps",
    "per_class_accuracy",
    "sensitivity",
    "target_map",
    "tsne",
]

PALETTE = matplotlib.colormaps["tab20"]([0, 2, 4, 6, 8, 10, 12, 16, 18, 1, 3, 5, 7, 9, 11, 13, 17])
Names = Mapping[Any, str]  # What to call each label, if not by its value.
_VALUES: Names = {}


def _named(result: Result, names: Names) -> np.ndarray:
    return np.array([str(names.get(label, label)) for label in result.classes.tolist()])


def _present(result: Result) -> np.ndarray:
    return np.isin(result.classes, result.present_classes)


def class_weights(result: Result, y_target: Any = None, names: Names = _VALUES) -> Figure:
    """Each class's estimated share of the target, beside the true one if known (DCDF Fig. 6)."""
    figure, [panel] = new_figure(1)
    weights = result.class_weights
    shown = np.sort(np.argsort(-weights, kind="stable")[:MOST_BARS])
    present, places = _present(result)[shown], np.arange(len(shown))
    panel.bar(places[present], weights[shown][present], color=BLUE, label="judged present")
    if not present.all():
        panel.bar(places[~present], weights[shown][~present], color=GREY, label="judged absent")
    if y_target is not None:
        shares = (np.asarray(y_target)[:, None] == result.classes[shown]).mean(axis=0)
        panel.plot(places, shares, "D", color=ORANGE, markersize=4, label="true share")
    name_ticks(panel.xaxis, _named(result, names)[shown])
    panel.set_ylabel("share of the target")
    panel.yaxis.set_major_formatter(PercentFormatter(1, 0))
    panel.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def confidence(result: Result) -> Figure:
    """How many rows have each confidence."""
    figure, [panel] = new_figure(1, height=2.4)
    panel.hist(result.confidence, 40, range=(0, 1), color=BLUE)
    panel.set(xlabel="confidence", ylabel="target rows", xlim=(0, 1))
    return figure


def per_class_accuracy(
    y_target: Any, predictions: Mapping[str, np.ndarray], names: Names = _VALUES
) -> Figure:
    """Each method's accuracy on each class of the target (DCDF Fig. 7)."""
    figure, [panel] = new_figure(1)
    truth = np.asarray(y_target)
    classes = np.unique(truth)[:MOST_BARS]
    series = {k: [np.mean(v[truth == c] == c) for c in classes] for k, v in predictions.items()}
    draw_bars(panel, series, (GREY, BLUE, ORANGE))
    name_ticks(panel.xaxis, [names.get(label, label) for label in classes.tolist()])
    panel.set(ylabel="accuracy", ylim=(0, 1))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _unit(x: np.ndarray) -> np.ndarray:
    return np.asarray(x) / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-30)


def _places(x: np.ndarray) -> np.ndarray:
    with staged():
        return np.asarray(layout.tsne(x @ x.T))


def _colors(result: Result, names: Names) -> tuple[np.ndarray, list[Line2D]]:
    """Returns each class's colour and a legend. The largest found classes have their own."""
    largest = np.argsort(-result.class_weights, kind="stable")
    shown = np.sort(largest[_present(result)[largest]][: len(PALETTE)])
    colors = np.tile(matplotlib.colors.to_rgba(GREY), (len(result.classes), 1))
    colors[shown] = PALETTE[: len(shown)]
    keys = [_key(_named(result, names)[i], "o", colors[i]) for i in shown]
    return colors, keys + [_key("other classes", "o", GREY)] * (len(shown) < len(colors))


def _key(name: Any, marker: str, color: Any, **style: Any) -> Line2D:
    return Line2D([], [], linestyle="", marker=marker, color=color, label=shortened(name), **style)


def _legend(figure: Figure, keys: list[Line2D]) -> None:
    # Given apart, a name that starts with an underscore is not hidden.
    names = [str(key.get_label()) for key in keys]
    legend = figure.legend(keys, names, loc="outside right center", frameon=False, fontsize=9)
    for text in legend.get_texts():
        text.set_parse_math(False)


def target_map(
    result: Result, to_check: Any = (), names: Names = _VALUES, rows: int = 500
) -> Figure:
    """The target by label, with its novel rows, its checked ones and those `to_check`.

    No label shapes this map, so a cluster of two colours, or a colour in two, is a warning.
    """
    if (survey := result.judged().survey) is None:
        raise ValueError("A model of format version 1 has no map: fit it again.")
    marked = np.flatnonzero(np.isin(survey.rows, [*to_check, *result.known_rows[: rows // 4]]))
    shown = np.union1d(marked, sample(len(survey.rows), rows - len(marked)))
    x, y = _places(_unit(np.asarray(survey.places)[shown].reshape(len(shown), -1))).T
    shown, (colors, keys) = survey.rows[shown], _colors(result, names)
    own = colors[result.scores[shown].argmax(axis=1)]
    own[:, 3] = 0.4 + 0.6 * (result.confidence[shown] >= SURE)
    novel, known = result.novelty[shown] > NEW, np.isin(shown, result.known_rows)

    figure, [panel] = new_figure(1, height=6)
    panel.scatter(x, y, 40, own, linewidths=0)
    panel.scatter(x[novel], y[novel], 14, "k", marker="x", linewidths=0.7)
    panel.scatter(x[known], y[known], 260, own[known], marker="*", edgecolors="k")
    for rank, row in enumerate(to_check, 1):
        box = {"boxstyle": "square,pad=0.15", "facecolor": "white", "linewidth": 0.7}
        for i in np.flatnonzero(shown == row):
            panel.text(x[i], y[i], str(rank), ha="center", va="center", fontsize=8, bbox=box)
    keys += [_key("pale: not sure", "o", "k", alpha=0.25, markeredgewidth=0)]
    keys += [_key("novel", "x", "k")] * bool(novel.any())
    keys += [_key("checked", "*", "k", markersize=12, fillstyle="none")] * bool(known.any())
    keys += [_key("to check", "s", "k", markersize=9, fillstyle="none")] * bool(len(to_check))
    _legend(figure, keys)
    panel.set_axis_off()
    return figure


def tsne(result: Result, x_source: Any, y_source: Any, x_target: Any, rows: int = 250) -> Figure:
    """Up to `rows` of each domain, as given and as the method sees them (DCDF Fig. 4)."""
    before, classes, shown = sampled(result, x_source, y_source, x_target, rows)
    sides = [result.details.get(f"{side}_embedding") for side in ("source", "target")]
    if sides[0] is not None and np.all(result.possible):  # Else it has fewer source rows.
        after = [np.asarray(x)[i] for x, i in zip(sides, shown, strict=True)]
    else:
        kind = result.settings.get("preprocess")
        with staged():
            after = [*scale_domains(*before, kind=kind if kind in KINDS else "unit")[:2]]
    (figure, panels), (colors, keys) = new_figure(2, height=4.8), _colors(result, {})
    for panel, title, pair in zip(panels, ("Before", "After"), (before, after), strict=True):
        source, target = np.split(_places(_unit(np.vstack(pair))), [len(pair[0])])
        panel.scatter(
            source[:, 0], source[:, 1], 24, facecolors="none", edgecolors=colors[classes[0]]
        )
        panel.scatter(
            target[:, 0], target[:, 1], 22, c=colors[classes[1]], marker="v", linewidths=0
        )
        panel.set(title=title)
        panel.set_axis_off()
    _legend(figure, [*keys, _key("source", "o", "k", fillstyle="none"), _key("target", "v", "k")])
    return figure


def class_similarity(
    result: Result, x_source: Any, y_source: Any, x_target: Any, names: Names = _VALUES
) -> Figure:
    """Cosines between source classes and the target's predicted ones, unadapted (DCDF Fig. 5)."""
    features, numbers, _ = sampled(result, x_source, y_source, x_target, 4000)
    centre, spread = (f(np.vstack(features), axis=0) for f in (np.mean, np.std))
    classes = [np.unique(numbers[0]), np.intersect1d(numbers[1], np.flatnonzero(_present(result)))]
    source, target = (
        _unit(
            (np.reshape([x[number == c].mean(axis=0) for c in shown], (-1, len(centre))) - centre)
            / (spread + 1e-20)
        )
        for x, number, shown in zip(features, numbers, classes, strict=True)
    )
    figure, [panel] = new_figure(1, height=min(2.2 + len(target) / 6, 8))
    figure.colorbar(panel.imshow(target @ source.T, cmap="Blues", aspect="auto", vmin=0, vmax=1))
    name_ticks(panel.xaxis, _named(result, names)[classes[0]])
    name_ticks(panel.yaxis, _named(result, names)[classes[1]])
    panel.set(xlabel="source class", ylabel="predicted class")
    return figure


def convergence(result: Result, y_target: Any = None, rows: Any = slice(None)) -> Figure:
    """Labels changed in each round and, if `rows` are labelled, accuracy (DCDF Fig. 8a)."""
    history = result.details["label_history"]
    history = history[: int(result.details.get("rounds", len(history))) + 1]
    figure, panels = new_figure(1 if y_target is None else 2, height=2.8)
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
