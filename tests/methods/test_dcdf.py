import itertools

import numpy as np
import plain
import pytest
import suites
from problems import benchmark_task, blobs

import pda_jax
from pda_jax import data
from pda_jax.ops import eigen


@pytest.mark.parametrize("width", [24, 200])  # The second has fewer rows than columns.
@pytest.mark.parametrize("seed", range(3))
def test_soft_labels_match_the_reference(seed, width):
    xs, ys, xt, _ = blobs(seed, d=width, noise=width**0.5 / 4)
    settings = {"alpha_p": 0.5 + seed, "alpha_c": 2.0, "sigma": 0.2}
    result = pda_jax.adapt(xs, ys, xt, "dcdf", **settings)
    expected = plain.dcdf(xs, ys, xt, iterations=int(result.details["rounds"]), **settings)
    np.testing.assert_allclose(result.scores, expected, atol=5e-3)


def test_the_projection_meets_the_constraint_and_history_ends_at_the_result():
    xs, ys, xt, _ = blobs()
    result = pda_jax.adapt(xs, ys, xt, "dcdf")
    x = plain.unit(np.vstack([xs, xt]))
    z = (x - x.mean(axis=0)) @ result.details["projection"]
    np.testing.assert_allclose(z.T @ z, np.eye(6), atol=1e-3)
    np.testing.assert_allclose(z[len(xs) :], result.details["target_embedding"], atol=1e-4)
    assert result.converged
    assert result.details["rounds"] < 10
    assert (result.details["label_history"][-1] == result.labels).all()
    assert np.flatnonzero(result.details["weight_history"][-1]).tolist() == [0, 1, 2]


def test_repeated_columns_do_not_lift_the_cap_on_dim():
    xs, ys, xt, yt = blobs(d=20, noise=0.5)
    result = pda_jax.adapt(np.tile(xs, 10), ys, np.tile(xt, 10), "dcdf")
    assert result.details["projection"].any(axis=0).sum() < 10  # Of rank 20, not 179.
    assert np.mean(result.labels == yt) > 0.95


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_kernel_forms_match_the_reference_on_kernel_rows(kernel, monkeypatch):
    xs, ys, xt, _ = blobs(d=200, noise=2.0)
    result = pda_jax.adapt(xs, ys, xt, "dcdf", kernel=kernel, preprocess="standardize", sigma=0.2)
    x, unit = np.vstack([plain.standardize(xs), plain.standardize(xt)]), plain.unit
    rows = x @ x.T if kernel == "linear" else np.exp(x @ x.T - 1)
    # The kernel's rows are not rescaled, and the first graph is of the original features.
    monkeypatch.setattr(plain, "unit", lambda z: unit(z) if len(z) == len(x) else z)
    first, propagate = [x], plain.propagate
    monkeypatch.setattr(
        plain, "propagate", lambda z, *a: propagate(first.pop() if first else z, *a)
    )
    expected = plain.dcdf(
        rows[:120], ys, rows[120:], sigma=0.2, iterations=int(result.details["rounds"])
    )
    np.testing.assert_allclose(result.scores, expected, atol=1e-2)
    np.testing.assert_allclose(result.predict_scores(xt), result.scores, atol=1e-2)


def test_a_sampled_walk_labels_the_other_rows():
    xs, ys, xt, yt = blobs()
    result = pda_jax.adapt(xs, ys, xt, "dcdf", path="large", landmarks=20)
    assert np.mean(result.labels == yt) > 0.95
    assert (result.predict(xt) == result.labels).all()


def test_cross_validation_gives_ties_to_the_default_and_otherwise_the_best():
    xs, ys, *_ = blobs(noise=0.1)
    assert pda_jax.cross_validate(xs, ys) == {"alpha_p": 1.0, "alpha_c": 1.0}
    assert pda_jax.cross_validate(xs, ys, grid={"dim": [1, 5]}) == {"dim": 5}


@pytest.mark.parametrize(
    ("source", "target"), [*itertools.permutations(["amazon", "dslr", "webcam"], 2)]
)
def test_labels_equal_the_reference_on_office31(shared, source, target):
    expected = np.load(shared / "reference/labels.npz")[f"dcdf_{source}_{target}"]
    result = pda_jax.adapt(*benchmark_task(shared, source, target)[:3], "dcdf")
    assert np.mean(result.labels == expected) >= 0.99


@pytest.mark.parametrize("names", [("webcam", "dslr"), ("dslr", "webcam")])
def test_the_decaf_tasks_are_solved_as_in_table_2(shared, names):
    source, target = data.read_domains(*(str(shared / f"files/{name}_decaf.mat") for name in names))
    rows = target.labels <= 5
    settings = {"kernel": "linear", "preprocess": "standardize", "sigma": 0.2}
    result = pda_jax.adapt(
        source.features, source.labels, target.features[rows], "dcdf", **settings
    )
    assert (result.labels == target.labels[rows]).all()


def test_convergence_includes_the_eigensolver(monkeypatch):
    monkeypatch.setattr(eigen, "TOLERANCE", -1.0)
    assert not pda_jax.adapt(*blobs()[:3], "dcdf").converged


@pytest.mark.parametrize("kind", ["sparse", "low rank", "repeated rows"])
@pytest.mark.parametrize("seed", range(3))
def test_wide_data_stays_finite(kind, seed):
    rng, y = np.random.default_rng(seed), np.arange(380) % 3
    rates = rng.gamma(0.1, size=(3, 1700))[y] * rng.gamma(2, size=(380, 1))
    x = np.log1p(rng.poisson(rates))
    x = {
        "sparse": x,
        "low rank": rates + x[:, :20] @ x[:20] / 9,
        "repeated rows": x[np.arange(380) % 12],
    }[kind]
    assert np.mean(pda_jax.adapt(x[:285], y[:285], x[285:], "dcdf").labels == y[285:]) > 0.9


def test_single_cells_that_strain_the_span(shared):
    tasks = suites.tasks("field_suite")
    for index in 71, 85:
        xs, ys, xt, _ = suites.arrays(tasks[index], shared / "data")
        inputs = xs, np.unique(ys, return_inverse=True)[1], xt
        expected = plain.dcdf(*inputs, iterations=1).argmax(axis=1)
        result = pda_jax.adapt(*inputs, "dcdf", iterations=1)
        # On the second task, noise of 1e-6 in the rows moves this between 0.88 and 0.92.
        assert np.mean(result.scores.argmax(axis=1) == expected) > 0.85
