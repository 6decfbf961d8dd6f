"""From scores to confidence, class weights and the classes that are present."""

import numpy as np

from pda_jax.methods.no_adaptation import SHARPNESS


def probabilities(scores: np.ndarray, sharpness: float) -> np.ndarray:
    """Returns each class's share of the positive scores, raised to `sharpness`."""
    best = scores.max(axis=1, keepdims=True)
    ratios = np.divide(scores.clip(0), best, out=np.ones_like(scores), where=best > 0)
    return ratios**sharpness / (ratios**sharpness).sum(axis=1, keepdims=True)


def confidence(
    scores: np.ndarray, sharpness: float, second_opinion: np.ndarray | None = None
) -> np.ndarray:
    """Returns the probability of each row's label.

    Given kernel ridge regression's scores as a second opinion, it is the geometric mean of both.
    """
    own = probabilities(scores, sharpness).max(axis=1)
    if second_opinion is None:
        return own
    other = probabilities(second_opinion, SHARPNESS)[np.arange(len(own)), scores.argmax(axis=1)]
    return np.sqrt(own * other.clip(1e-6))


def class_weights(predicted: np.ndarray, confidence: np.ndarray, classes: int) -> np.ndarray:
    """Returns each class's share of the predictions, counting each by its confidence."""
    counts = np.bincount(predicted, confidence, classes)
    return counts / counts.sum()


def present(weights: np.ndarray) -> np.ndarray:
    """Marks the classes with over a tenth of the share that a typical row's class has."""
    return weights > 0.1 * np.sum(weights**2)
