"""From scores to probabilities, class weights and the classes that are present."""

from typing import NamedTuple, Self

import numpy as np

from pda_jax.methods.no_adaptation import SHARPNESS

SURE = 0.9
NEW = 0.22  # Above this novelty, a row's best class is seldom right. See docs/knowledge.md.


def normalized(weights: np.ndarray) -> np.ndarray:
    """Returns the positive weights as probabilities."""
    weights = weights.clip(0, dtype=np.float32)
    return weights / weights.sum(axis=1, keepdims=True).clip(1e-30)


def widened(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Adds a column, which never wins, for each class that is not `present`."""
    if present.all():
        return scores.copy()
    best = scores.max(axis=1, keepdims=True)
    wide = np.repeat(np.where(best > 0, 0, best - 1), len(present), axis=1)
    wide[:, present] = scores
    return wide


def _shares(scores: np.ndarray, sharpness: float) -> np.ndarray:
    """Returns each class's share of the positive scores, raised to `sharpness`."""
    best = scores.max(axis=1, keepdims=True)
    largest = (scores == best).astype(scores.dtype) / 1000 + 1  # Where no score is positive.
    ratios = np.divide(scores.clip(0), best, out=largest, where=best > 0) ** sharpness
    return ratios / ratios.sum(axis=1, keepdims=True)


def confidence(
    scores: np.ndarray, sharpness: float, second_opinion: np.ndarray | None, trust: float | None
) -> np.ndarray:
    """Returns the probability of each row's label, drawn toward a guess as `trust` falls.

    Given kernel ridge regression's scores as a second opinion, it takes the geometric mean of both.
    """
    own, guess = _shares(scores, sharpness).max(axis=1), 1 / scores.shape[1]
    if second_opinion is not None:
        other = _shares(second_opinion, SHARPNESS)[np.arange(len(own)), scores.argmax(axis=1)]
        own = np.sqrt(own * other.clip(1e-6))
    if trust is None:  # Format version 1 has none.
        return own
    return guess + np.maximum(np.float32(trust) * (own - guess), 1e-4 * (1 - guess))


def capped(confidence: np.ndarray, stray: np.ndarray, classes: int) -> np.ndarray:
    """Lowers confidence to the chance that the row is of any class, but not below a guess.

    Most targets have no new class, so slight novelty counts for less. Past `NEW`, no row is sure.
    """
    ordinary = 1 - stray * np.minimum(stray * (1 - SURE) / NEW**2, 1)
    return np.minimum(confidence, np.maximum(ordinary, np.float32(1.0001 / max(classes, 2))))


def probabilities(scores: np.ndarray, sharpness: float, confidence: np.ndarray) -> np.ndarray:
    """Mixes each row's shares with a guess, so that its label has the given confidence."""
    shares, guess = _shares(scores, sharpness), 1 / scores.shape[1]
    lead = shares.max(axis=1) - guess
    # A second opinion can be surer than the shares, and then they are mixed with certainty.
    surer = (confidence - guess > lead)[:, None]
    other = np.where(surer, np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None], guess)
    top = other.max(axis=1)
    span = guess + lead - top
    part = np.divide(confidence - top, span, out=np.ones_like(span), where=abs(span) > 1e-9)
    return (other + part.clip(1e-4, 1)[:, None] * (shares - other)).astype(np.float32)


def centres(x: np.ndarray, onehot: np.ndarray) -> np.ndarray:
    """Returns the mean of each class's unit rows."""
    return (onehot / onehot.sum(axis=0).clip(1) / _lengths(x)).T @ x


def _lengths(x: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.sqrt(np.einsum("ij,ij->i", x, x)).clip(1e-30)[:, None]


class Signs(NamedTuple):
    """Cheap signs of a fit's health, from the source's class centres. Each is from 0 to 1."""

    agreement: float  # The share of rows that have their nearest centre's label.
    concentration: float  # The chance that two rows have the same label.
    drift: float  # How far the classes have moved. At a half, as far as to the next class.

    @classmethod
    def of(cls, source: np.ndarray, x_target: np.ndarray, predicted: np.ndarray) -> Self:
        nearest = (x_target @ (source / _lengths(source)).T).argmax(axis=1)
        onehot = (predicted[:, None] == np.arange(len(source))).astype(np.float32)
        moved = np.square(centres(x_target, onehot) - source).sum(axis=1)
        gram, shares = source @ source.T, onehot.mean(axis=0)
        apart = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram + 4 * np.eye(len(gram))
        drift = shares @ (moved / (moved + apart.min(axis=1).clip(1e-12)))
        return cls(float(np.mean(nearest == predicted)), float(shares @ shares), float(drift))

    def trust(self, has_second_opinion: bool) -> float:
        """Returns the chance that the fit is sound. A second opinion already tells disagreement."""
        weights = (5.6, 2.5, -1.0, -8.0) if has_second_opinion else (-1.8, 6.6, -2.2, 0.0)
        return float(1 / (1 + np.exp(-np.dot(weights, (1, *self)))))


def class_weights(predicted: np.ndarray, confidence: np.ndarray, classes: int) -> np.ndarray:
    """Returns each class's share of the predictions, counting each by its confidence."""
    counts = np.bincount(predicted, confidence, classes)
    return counts / max(counts.sum(), 1e-30)


def present(predicted: np.ndarray, confidence: np.ndarray, classes: int) -> np.ndarray:
    """Marks the classes with a twentieth of a typical class's share, or with some clear rows."""
    weights = class_weights(predicted, confidence, classes)
    clear = np.bincount(predicted, confidence >= 2 / 3, classes)
    return (weights > np.sum(weights**2) / 20) | (clear >= max(len(predicted) / 200, 1))
