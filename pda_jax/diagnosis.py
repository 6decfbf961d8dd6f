"""How far to trust a result, judged without target labels."""

from typing import Any, NamedTuple

import numpy as np

from pda_jax import methods
from pda_jax.api.adaptation import adapt
from pda_jax.api.result import Result
from pda_jax.api.task import encode

SAMPLE_ROWS = 4000  # Of each domain. Larger inputs are diagnosed on a sample.
FACTOR = 2.0


class Diagnosis(NamedTuple):
    """A result's health.

    Attributes:
        shift: The distance from a target row to its nearest source row, over that from a source
            row to its nearest other, on average. It is about 1 if there is no shift.
        setting: The hyperparameter that was halved and doubled, if the method has one.
        changed: The share of the target's labels that either change altered.
        doubtful: The target's rows, the one to check first at the front.
    """

    shift: float
    setting: str
    changed: float
    doubtful: np.ndarray


def sample(count: int, most: int) -> np.ndarray:
    """Returns at most `most` row numbers, in order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def shift(x_source: np.ndarray, x_target: np.ndarray) -> float:
    """Returns `Diagnosis.shift`, with columns scaled to equal variance."""
    pooled = np.vstack([x_source, x_target]).astype(np.float64)
    pooled = (pooled - pooled.mean(axis=0)) / np.where(
        np.ptp(pooled, axis=0), pooled.std(axis=0), 1
    )
    source, target = np.split(pooled.astype(np.float32), [len(x_source)])

    def distances(x: np.ndarray, rank: int) -> float:
        x = x[sample(len(x), 300)]
        squares = np.sum(x * x, axis=1)[:, None] + np.sum(source**2, axis=1) - 2 * x @ source.T
        return np.sqrt(np.partition(squares, rank, axis=1)[:, rank].clip(1e-12)).mean()

    return float(distances(target, 0) / distances(source, min(1, len(source) - 1)))


def diagnose(result: Result, x_source: Any, y_source: Any, x_target: Any) -> Diagnosis:
    """Diagnoses the result of `adapt` on these inputs, at the cost of two or three more fits."""
    task = encode(x_source, y_source, x_target)
    sources, targets = (sample(len(x), SAMPLE_ROWS) for x in (task.x_source, task.x_target))
    inputs = task.x_source[sources], task.onehot[sources].argmax(axis=1), task.x_target[targets]

    method = result.function or result.method

    def labels(**changes: float) -> np.ndarray:
        return adapt(*inputs, method, result.path, **result.settings | changes).labels

    setting, changed = methods.find(method).probe, np.zeros(len(targets), bool)
    if setting:
        whole = len(sources) + len(targets) == task.rows
        original = result.scores.argmax(axis=1) if whole else labels()
        for factor in (1 / FACTOR, FACTOR):
            changed |= labels(**{setting: result.settings[setting] * factor}) != original
    trust = result.confidence.copy()
    trust[targets[changed]] /= 2
    return Diagnosis(
        shift(inputs[0], inputs[2]),
        setting,
        float(changed.mean()),
        np.argsort(trust, kind="stable"),
    )
