import itertools

import numpy as np
import pytest
from problems import benchmark_task, blobs
from sklearn.datasets import load_digits, load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

import pda_jax
from pda_jax.diagnosis import diagnose
from pda_jax.methods import auto


def accuracy(xs, ys, xt, yt, method="auto"):
    return np.mean(pda_jax.adapt(xs, ys, xt, method).labels == yt)


@pytest.mark.parametrize("seed", range(3))
def test_the_units_of_columns_do_not_matter(seed):
    xs, ys, xt, yt = blobs(seed, noise=1.5)
    scales = np.random.default_rng(seed).permutation(np.logspace(-2, 2, 24))
    assert accuracy(xs * scales, ys, xt * scales, yt) >= accuracy(xs, ys, xt, yt) - 0.04


@pytest.mark.parametrize(("present", "rows"), [(1, 60), (2, 60), (3, 5), (3, 60)])
def test_small_and_narrow_targets_are_no_worse_than_without_adaptation(present, rows):
    tasks = [blobs(seed, m=rows, present=present, noise=1.5, shift=0.7) for seed in range(20)]
    gained = [round(rows * (accuracy(*t) - accuracy(*t, "no_adaptation"))) for t in tasks]
    assert sum(gained) >= 0


def overshadowed(seed):
    """Six classes in 40 columns of 300, under 50 stronger factors that say nothing of them."""
    rng = np.random.default_rng(seed)
    means, factors = np.zeros((6, 300)), 0.3 * rng.normal(size=(50, 300))
    means[:, :40] = 0.8 * rng.normal(size=(6, 40))
    ys, yt = np.arange(900) % 6, np.arange(150) % 3
    xs, xt = (
        means[y] + rng.normal(size=(len(y), 300)) + rng.normal(size=(len(y), 50)) @ factors
        for y in (ys, yt)
    )
    return np.float32(xs), ys, np.float32(xt + 0.1), yt


@pytest.mark.parametrize("seed", range(2))
def test_classes_outside_the_principal_components_are_found(seed):
    xs, ys, xt, yt = overshadowed(seed)
    result = pda_jax.adapt(xs, ys, xt, dim=48)
    rival = LinearDiscriminantAnalysis("lsqr", "auto").fit(xs, ys).score(xt, yt)
    assert np.mean(result.labels == yt) > rival - 0.1 > 0.8
    assert np.mean(result.predict(xt + 0.01) == result.labels) > 0.95
    jitted = auto.fit(xs, np.float32(ys[:, None] == range(6)), xt, dim=48).scores
    assert np.mean(jitted.argmax(axis=1) == result.labels) > 0.97


@pytest.mark.parametrize("method", ["auto", "idsp", "dcdf"])
def test_confidence_ranks_right_answers_above_wrong_ones(method):
    right, confidence = [], []
    for seed in range(10):
        xs, ys, xt, yt = blobs(seed, noise=2.0)
        result = pda_jax.adapt(xs, ys, xt, method)
        right += list(result.labels == yt)
        confidence += list(result.confidence)
    assert roc_auc_score(right, confidence) > 0.7


def test_the_verdict_follows_the_errors():
    def diagnosis(**how):
        inputs = blobs(**how)[:3]
        return diagnose(pda_jax.adapt(*inputs), *inputs)

    easy, hard = diagnosis(shift=0), diagnosis(noise=6)
    assert (easy.verdict[:11], easy.sure, easy.maybe, easy.confused) == ("Trustworthy", 1, [], [])
    assert hard.verdict.startswith("Doubtful")
    assert hard.sure < 0.2


def test_twin_classes_are_named_as_confusable():
    xs, ys, xt, _ = blobs()
    inputs = np.vstack([xs, blobs()[0][ys == 0] + 0.01]), np.append(ys, [6] * 20), xt
    found = diagnose(pda_jax.adapt(*inputs), *inputs)
    assert {*found.confused} <= {(0, 6), (6, 0)}
    assert found.confused


@pytest.mark.parametrize("classes", [(0, 1), (0, 2), (1, 2), (0, 1, 2)])
def test_iris_with_no_shift(classes):
    x, y = load_iris(return_X_y=True)
    rows = np.isin(y[1::2], classes)
    assert accuracy(x[::2], y[::2], x[1::2][rows], y[1::2][rows]) >= 0.9


def test_a_model_predicts_classes_that_its_target_lacked():
    x, y = load_digits(return_X_y=True)
    new, truth = x[1::2], y[1::2]
    result = pda_jax.adapt(x[::2], y[::2], new[truth < 5])
    assert np.mean(result.predict(new[truth >= 5]) == truth[truth >= 5]) >= 0.9


def test_a_class_of_one_row_in_a_hundred_is_found():
    xs, ys, xt, yt = blobs(n=300, m=1800, present=6)
    rows = np.flatnonzero((yt < 2) | (np.arange(1800) < 36) & (yt == 2))
    result = pda_jax.adapt(xs, ys, xt[rows])
    assert (result.labels == yt[rows]).all()
    assert result.present_classes.tolist() == [0, 1, 2]


def test_the_large_path_fits_a_sample_and_labels_every_row():
    xs, ys, xt, yt = blobs(n=600, m=700)
    result = pda_jax.adapt(xs, ys, xt, path="large", landmarks=100)
    assert len(result.model.anchors) == 200
    assert np.mean(result.labels == yt) > 0.98
    assert result.details["target_embedding"].shape == (700, 25)


def magnitudes(seed):
    """Sparse counts in which a column is there at random, and only its size tells the class."""
    rng = np.random.default_rng(seed)
    rates = rng.lognormal(3, 0.6, (10, 1000))
    ys, yt = np.arange(1000) % 10, np.arange(800) % 5
    xs, xt = (rng.poisson(rates[y]) * (rng.random((len(y), 1000)) < 0.2) for y in (ys, yt))
    return np.float32(xs), ys, np.float32(xt), yt


def test_new_rows_are_labelled_in_a_view_that_shows_the_classes(tmp_path):
    xs, ys, xt, yt = magnitudes(0)
    result = pda_jax.adapt(xs, ys, xt[:400])
    assert np.mean(result.labels == yt[:400]) > 0.95
    assert np.mean((new := result.predict(xt[400:])) == yt[400:]) > 0.9
    result.save(tmp_path / "model.npz")
    assert (pda_jax.load(tmp_path / "model.npz").predict(xt[400:]) == new).all()
    jitted = auto.fit(xs, np.float32(ys[:, None] == range(10)), xt[:400]).model(xt[400:])
    assert np.mean(jitted.argmax(axis=1) == new) > 0.95


def test_office31_reaches_the_best_published_figure(shared):
    pairs = itertools.permutations(["amazon", "dslr", "webcam"], 2)
    assert np.mean([accuracy(*benchmark_task(shared, *pair)) for pair in pairs]) >= 0.983
