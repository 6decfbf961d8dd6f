import numpy as np
import pytest
import scipy.linalg
from problems import benchmark_task, blobs

import pda_jax


def unit(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def literal(xs, ys, xt, dim):
    """The method in float64, with every graph as a matrix."""
    xs, xt, classes, labels = unit(xs.astype(float)), unit(xt.astype(float)), np.unique(ys), None
    for _ in range(10):
        kept = np.isin(ys, classes)
        x = xs[kept] if labels is None else np.vstack([xs[kept], xt])
        y = ys[kept] if labels is None else np.append(ys[kept], labels)
        same = 1.0 * (y[:, None] == y)
        degrees = np.diag(same.sum(axis=1))
        pencil = x.T @ degrees @ x, x.T @ (degrees - same) @ x + np.eye(x.shape[1])
        z = np.vstack([xs[kept], xt]) @ scipy.linalg.eigh(*pencil)[1][:, -dim:]
        zs, zt = np.split(unit(z - z.mean(axis=0)), [kept.sum()])
        points = np.vstack([unit(np.stack([zs[ys[kept] == c].mean(axis=0) for c in classes])), zt])
        squares = np.square(points[:, None] - points).sum(axis=2) + 9 * np.eye(len(points))
        weights = np.exp(-squares) * (squares <= np.sort(squares)[:, [9]])
        weights, k = np.maximum(weights, weights.T), len(classes)
        scores = np.linalg.solve((np.diag(weights.sum(axis=1)) - weights)[k:, k:], weights[k:, :k])
        labels = classes[scores.argmax(axis=1)]
        classes = np.unique(labels)
    return labels


@pytest.mark.parametrize("seed", range(3))
def test_it_equals_a_literal_transcription(seed):
    *inputs, truth = blobs(seed, noise=2.2)
    labels = pda_jax.adapt(*inputs, "scs_lp", dim=12).labels
    assert np.mean(labels == literal(*inputs, 12)) >= 0.98 > np.mean(labels == truth)


def test_with_more_columns_than_rows_it_works_in_their_span():
    *inputs, _ = blobs(n=90, m=50, d=200, noise=5.0)
    result = pda_jax.adapt(*inputs, "scs_lp", dim=12)
    assert np.mean(result.labels == literal(*inputs, 12)) >= 0.98
    assert np.mean(result.predict(inputs[2]) == result.labels) >= 0.98


def test_principal_components_come_first():
    *inputs, truth = blobs()
    result = pda_jax.adapt(*inputs, "scs_lp", components=10)
    assert np.mean(result.labels == truth) > 0.95
    assert np.linalg.matrix_rank(result.model.embed.projection, 1e-5) == 10


def test_an_office_task(shared):
    *inputs, truth = benchmark_task(shared, "dslr", "webcam")
    assert np.mean(pda_jax.adapt(*inputs, "scs_lp").labels == truth) > 0.99
