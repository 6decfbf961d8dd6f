"""How far to trust a result, judged without target labels."""

from typing import Any, NamedTuple

import numpy as np

from pda_jax.api import assessment, intake
from pda_jax.api.result import Result
from pda_jax.data.arrays import as_labels, as_matrix


class Diagnosis(NamedTuple):
    """A result's health. Each figure predicts errors on the suites of docs/results.md.

    Attributes:
        verdict: How far to trust the run, in a sentence.
        sure: The share of rows whose confidence is 0.9 or more.
        agreement: The share of rows that have the label of their nearest source class, unadapted.
        maybe: The classes that are judged absent but might be there, the likeliest first.
        confused: Pairs of a class that was found and one that its rows may really have.
        doubtful: The target's rows, the least confident first.
        novel: The rows that seem to be of a new class, if they are enough to suggest one.
    """

    verdict: str
    sure: float
    agreement: float
    maybe: list
    confused: list[tuple[Any, Any]]
    doubtful: np.ndarray
    novel: np.ndarray


def sample(count: int, most: int) -> np.ndarray:
    """Returns at most `most` row numbers, in order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


class Sample(NamedTuple):
    """Some rows of both domains as the model takes them, each with its class's position."""

    features: list[np.ndarray]
    classes: list[np.ndarray]
    rows: list[np.ndarray]


def sampled(result: Result, x_source: Any, y_source: Any, x_target: Any, most: int) -> Sample:
    """Returns up to `most` rows of each of the domains that `adapt` was given."""
    if isinstance(y_source, str):
        source = intake.resolved(x_source, y_source, x_target, result.reading)
        x_source, y_source, x_target = source[:3]
    domains = [as_matrix(intake.named_rows(x, result), "x") for x in (x_source, x_target)]
    rows = [sample(x.shape[0], most) for x in domains]
    places = {label: i for i, label in enumerate(result.classes.tolist())}
    labels = as_labels(y_source, "y_source", domains[0].shape[0])[rows[0]].tolist()
    classes = [np.array([places[label] for label in labels]), result.scores[rows[1]].argmax(axis=1)]
    features = [intake.rows(x[i], "x", result) for x, i in zip(domains, rows, strict=True)]
    return Sample(features, classes, rows)


def _verdict(accuracy: float) -> str:
    expected = f"about {min(round(20 * accuracy) * 5, 95)}% of the labels are expected to be right"
    if accuracy >= 0.9:
        return f"Trustworthy: {expected}{', or more' * (accuracy >= 0.975)}."
    if accuracy >= 0.7:
        return f"Use with care: {expected}. Rely on the sure rows."
    return f"Doubtful: {expected}, and whole classes may be wrong."


def diagnose(result: Result, x_source: Any, y_source: Any, x_target: Any) -> Diagnosis:
    """Diagnoses the result of `adapt` on these inputs."""
    (xs, xt), (ys, labels), _ = sampled(result, x_source, y_source, x_target, 8000)
    onehot = (ys[:, None] == np.arange(len(result.classes))).astype(np.float32)
    predicted, stray = result.scores.argmax(axis=1), result.judged().stray
    stray = np.zeros(len(predicted)) if stray is None else stray
    # Single rows are often a little novel. A class shows as several that are clearly so.
    suggests = np.sum(stray > 2 * assessment.NEW) >= max(5, len(stray) / 25)
    chances, names = result.probabilities, result.classes.tolist()
    floor = chances.min(axis=1, keepdims=True, where=result.possible, initial=1)
    chances = chances - floor * (len(names) > 2)
    # For each class as predicted, the mean chance of every other class beyond a plain guess.
    counts = np.bincount(predicted, minlength=len(names))
    totals = np.stack([np.bincount(predicted, c, len(names)) for c in chances.T], axis=1)
    leaks = totals / np.maximum(counts, 1)[:, None] * (1 - np.eye(len(names)))

    present = np.isin(result.classes, result.present_classes)
    leaks *= present[:, None] * result.possible
    pairs = np.argwhere(leaks > 0.15)[np.argsort(-leaks[leaks > 0.15], kind="stable")]
    likely = leaks.max(axis=0) * ~present
    return Diagnosis(
        _verdict(result.expected_accuracy),
        float(np.mean(result.confidence >= assessment.SURE)),
        assessment.Signs.of(assessment.centres(xs, onehot), xt, labels).agreement,
        [names[i] for i in np.argsort(-likely, kind="stable") if likely[i] > 0.1],
        [(names[i], names[j]) for i, j in pairs],
        np.argsort(result.confidence, kind="stable"),
        np.flatnonzero((stray > assessment.NEW) & suggests),
    )
