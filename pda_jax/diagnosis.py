"""How far to trust a result, judged without target labels."""

from typing import Any, NamedTuple

import numpy as np

from pda_jax.api import assessment
from pda_jax.api.result import Result
from pda_jax.api.task import encode


class Diagnosis(NamedTuple):
    """A result's health. Each figure predicts errors on the suites of docs/results.md.

    Attributes:
        verdict: How far to trust the run, in a sentence.
        sure: The share of rows whose confidence is 0.9 or more.
        agreement: The share of rows that have the label of their nearest source class, unadapted.
        maybe: The classes that are judged absent but might be there, the likeliest first.
        confused: Pairs of a class that was found and one that its rows may really have.
        doubtful: The target's rows, the one to check first at the front.
    """

    verdict: str
    sure: float
    agreement: float
    maybe: list
    confused: list[tuple[Any, Any]]
    doubtful: np.ndarray


def sample(count: int, most: int) -> np.ndarray:
    """Returns at most `most` row numbers, in order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _verdict(accuracy: float) -> str:
    expected = f"about {min(round(20 * accuracy) * 5, 95)}% of the labels are expected to be right"
    if accuracy >= 0.9:
        return f"Trustworthy: {expected}{', or more' * (accuracy >= 0.975)}."
    if accuracy >= 0.7:
        return f"Use with care: {expected}. Rely on the sure rows, and check the others."
    return f"Doubtful: {expected}, and whole classes may be wrong. Check some rows of each."


def diagnose(result: Result, x_source: Any, y_source: Any, x_target: Any) -> Diagnosis:
    """Diagnoses the result of `adapt` on these inputs."""
    task, predicted = encode(x_source, y_source, x_target), result.scores.argmax(axis=1)
    chances, names = result.probabilities, result.classes.tolist()
    chances = chances - chances.min(axis=1, keepdims=True) * (len(names) > 2)
    # For each class as predicted, the mean chance of every other class beyond a plain guess.
    counts = np.bincount(predicted, minlength=len(names))
    totals = np.stack([np.bincount(predicted, c, len(names)) for c in chances.T], axis=1)
    leaks = totals / np.maximum(counts, 1)[:, None] * (1 - np.eye(len(names)))

    present = np.isin(result.classes, result.present_classes)
    leaks *= present[:, None]
    pairs = np.argwhere(leaks > 0.15)[np.argsort(-leaks[leaks > 0.15], kind="stable")]
    likely = leaks.max(axis=0) * ~present
    return Diagnosis(
        _verdict(result.expected_accuracy),
        float(np.mean(result.confidence >= assessment.SURE)),
        assessment.Signs.of(assessment.centres(*task[:2]), task.x_target, predicted).agreement,
        [names[i] for i in np.argsort(-likely, kind="stable") if likely[i] > 0.1],
        [(names[i], names[j]) for i, j in pairs],
        np.argsort(result.confidence, kind="stable"),
    )
