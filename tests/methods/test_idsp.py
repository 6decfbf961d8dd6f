import itertools

import numpy as np
import plain
import pytest
from problems import OFFICE_CLASSES, benchmark_task, blobs, onehot

import pda_jax
from pda_jax.host import programs

TASKS = [*itertools.permutations(["amazon", "dslr", "webcam"], 2), ("sketch", "cartoon")]


def literal(xs, ys, xt, graph="target", laplacian="normalized", kernel="rbf"):
    """Returns K, L, V and Y of Eq. 11 in float64, with ten neighbours."""
    x = np.vstack([plain.standardize(xs), plain.standardize(xt)])
    cosine, target = x @ x.T, np.arange(len(x)) >= len(xs)
    edges = np.where(cosine >= np.sort(cosine)[:, [-11]], cosine.clip(0), 0)
    keep = {"target": np.outer(target, target), "domains": target[:, None] == target, "all": 1}
    edges = np.maximum(edges, edges.T) * keep.get(graph, 0)
    degree = edges.sum(axis=1)
    penalty = np.diag(degree) - edges
    if laplacian == "normalized" and graph != "none":
        scale = np.where(degree > 0, degree, 1) ** -0.5
        penalty = np.eye(len(x)) - scale[:, None] * edges * scale
    labels = np.vstack([onehot(ys), np.zeros((len(xt), ys.max() + 1))])
    return np.exp(cosine - 1) if kernel == "rbf" else cosine, penalty, np.diag(1.0 - target), labels


@pytest.mark.parametrize("seed", range(6))
def test_scores_match_the_reference(seed):
    xs, ys, xt, _ = blobs(seed, noise=1.5)
    ridge, smoothness = 10 ** np.random.default_rng(seed).uniform(-2, 1, 2)
    result = pda_jax.adapt(xs, ys, xt, "idsp", ridge=ridge, smoothness=smoothness)
    np.testing.assert_allclose(result.scores, plain.idsp(xs, ys, xt, ridge, smoothness), atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"laplacian": "unnormalized"},
        {"kernel": "linear"},
        {"graph": "domains"},
        {"graph": "all"},
        {"graph": "none"},
    ],
    ids=str,
)
def test_the_solution_zeroes_the_gradient_of_equation_11(options):
    xs, ys, xt, _ = blobs(noise=1.5)
    k, laplacian, v, y = literal(xs, ys, xt, **options)
    result = pda_jax.adapt(xs, ys, xt, "idsp", **options)
    alpha = np.zeros_like(y)
    alpha[: len(result.model.coefficients)] = result.model.coefficients
    gradient = k @ (v @ (k @ alpha - y) + 0.1 * alpha + 5 * laplacian @ k @ alpha)
    assert np.abs(gradient).max() < 1e-3 * np.abs(k @ y).max()
    np.testing.assert_allclose(result.scores, (k @ alpha)[len(xs) :], atol=2e-4)


def test_alignment_matches_a_literal_transcription():
    xs, ys, xt, _ = blobs(noise=1.5)
    k, laplacian, v, y = literal(xs, ys, xt)
    n = len(xs)
    predicted = ys[k[n:, :n].argmax(axis=1)]
    for _ in range(10):
        groups = [(ys >= 0, predicted >= 0), *((ys == c, predicted == c) for c in set(predicted))]
        contrasts = [np.concatenate([s / s.sum(), t / -t.sum()]) for s, t in groups]
        mmd = sum(np.outer(e, e) for e in contrasts)
        system = (v + 5 * laplacian + 10 * mmd / np.linalg.norm(mmd)) @ k + 0.1 * np.eye(len(k))
        scores = (k @ np.linalg.solve(system, y))[n:]
        predicted = scores.argmax(axis=1)
    np.testing.assert_allclose(pda_jax.adapt(xs, ys, xt, "idsp_jda").scores, scores, atol=1e-4)


def test_changing_a_continuous_hyperparameter_does_not_recompile(monkeypatch):
    xs, ys, xt, _ = blobs()
    pda_jax.adapt(xs, ys, xt, "idsp")
    monkeypatch.setattr(programs, "lower", None)
    settings = {"ridge": 1, "smoothness": np.float64(2), "width": np.float32(1)}
    scores = pda_jax.adapt(xs, ys, xt, "idsp", **settings).scores
    np.testing.assert_allclose(scores, plain.idsp(xs, ys, xt, 1, 2), atol=1e-4)


def test_the_large_path_is_exact_when_every_row_is_a_landmark():
    xs, ys, xt, _ = blobs(noise=1.5)
    result = pda_jax.adapt(xs, ys, xt, "idsp", path="large")
    assert result.converged
    np.testing.assert_allclose(result.scores, plain.idsp(xs, ys, xt), atol=1e-3)


@pytest.mark.parametrize(("source", "target"), TASKS)
def test_labels_equal_the_authors(shared, source, target):
    expected = np.load(shared / "reference/labels.npz")[f"idsp_{source}_{target}"]
    result = pda_jax.adapt(*benchmark_task(shared, source, target)[:3], "idsp")
    assert np.mean(result.labels == expected) >= 0.998


def test_the_diagonal_keeps_low_rank_accurate(shared):
    *inputs, truth = benchmark_task(shared, "amazon", "webcam")
    assert np.mean(pda_jax.adapt(*inputs, "idsp", path="large").labels == truth) >= 0.99


def test_the_large_path_does_not_decay_on_a_dense_target(shared):
    rng, domains = np.random.default_rng(0), []
    for name, classes in ("amazon", range(31)), ("webcam", OFFICE_CLASSES):
        file = np.load(shared / f"data/office31_dinov2/{name}.npz")
        x, y = file["features"].astype(np.float32), file["labels"]
        rows = rng.choice(np.flatnonzero(np.isin(y, classes)), 9000)
        domains += [x[rows] + x.std(axis=0) / 2 * rng.normal(size=x[rows].shape), y[rows]]

    def accuracy(method, **settings):
        return np.mean(pda_jax.adapt(*domains[:3], method, **settings).labels == domains[3])

    assert accuracy("idsp") > max(
        accuracy("no_adaptation"), accuracy("idsp", laplacian="normalized")
    )
