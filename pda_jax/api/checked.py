"""Checked rows on a survey's graph: their labels spread, and the next ones are chosen."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from pda_jax.api.survey import Survey
from pda_jax.host import machine, stages
from pda_jax.ops import checking
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import CLASSES, resized

MOST_CHOSEN = 200  # By then the kernel has little variance left to tell rows apart.


@contextlib.contextmanager
def _kernel(survey: Survey, rows: np.ndarray) -> Iterator[tuple[Any, checking.Checked, np.ndarray]]:
    """Yields the kernel, the places in it of these target rows, and which of them are mapped."""
    mapped = np.isin(rows, survey.rows)
    places = np.searchsorted(survey.rows, rows[mapped])
    with machine.quiet_blas(len(survey.rows) < 1000), stages.staged():
        size = padding.rounded(max(len(places), 1), 64)
        checked = checking.Checked(resized(places, size), padding.real(len(places), size))
        yield survey.covariance, checked, mapped


def spread(
    survey: Survey, stray: np.ndarray, chances: np.ndarray, rows: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the mapped rows' `stray` and `chances` once the target's `rows` are known.

    `stray` is the chance of being of none of the classes, which an answer of -1 asserts.
    """
    count, classes = chances.shape
    with _kernel(survey, rows) as (kernel, checked, mapped):
        size, answers = len(kernel), resized(answers[mapped], len(checked.rows))[:, None]
        wide = resized(chances, size, padding.rounded(classes, CLASSES))
        onehot = (answers == np.arange(wide.shape[1])).astype(np.float32)
        labelled = checked._replace(real=checked.real & (answers[:, 0] >= 0))
        chances = resized(checking.correct(wide, kernel, labelled, onehot), count, classes)
        strays = resized(stray[:, None], size), kernel, checked, np.float32(answers < 0)
        return np.asarray(checking.regress(*strays))[:count, 0], np.asarray(chances)


def choose(
    survey: Survey, chances: np.ndarray, known: np.ndarray, allowed: np.ndarray, count: int
) -> list[int]:
    """Returns up to `count` of the `allowed` target rows, each the best after those before it."""
    chosen = []
    with _kernel(survey, known) as (kernel, checked, _):
        if len(known):
            none = np.zeros((len(checked.rows), len(kernel)), np.float32)
            kernel = checking.regress(kernel, kernel, checked, none)
        weights = (checking.doubt(chances[survey.rows])[:, 0] + 0.05) ** 1.5
        weights, left = resized(weights, len(kernel)), resized(allowed[survey.rows], len(kernel))
        for _ in range(min(count, left.sum(), MOST_CHOSEN)):
            place, kernel = checking.choose(kernel, weights, left)
            left = left & (np.arange(len(left)) != int(place))
            chosen.append(int(survey.rows[int(place)]))
    return chosen
