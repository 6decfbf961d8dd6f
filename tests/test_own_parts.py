"""A researcher's own method, kernel, graph rule and Laplacian."""

import jax
import jax.numpy as jnp
import numpy as np
import plain
import pytest
from problems import blobs, onehot

import pda_jax
from pda_jax.host import programs
from pda_jax.ops import graphs, kernels, preprocessing

XS, YS, XT, YT = blobs(noise=2.0)


def centroids(x_source, onehot, x_target, *, power=2.0, columns=24):
    means = (onehot / onehot.sum(axis=0)).T @ x_source
    return 1 / (jnp.abs(x_target[:, None] - means)[..., :columns] ** power).sum(axis=2)


def literal_centroids(power, columns=24):
    means = np.array([XS[c == YS].mean(axis=0) for c in range(6)])
    return 1 / (np.abs(XT[:, None] - means)[..., :columns] ** power).sum(axis=2)


def test_a_function_is_a_method():
    result = pda_jax.adapt(XS, 10 * YS, XT, centroids, power=1)
    np.testing.assert_allclose(result.scores, literal_centroids(1), rtol=1e-4)
    assert (result.method, result.settings) == ("centroids", {"power": 1.0, "columns": 24})
    assert (result.predict(XT) == result.labels).all()
    assert (
        pda_jax.prepare(XS, 10 * YS, centroids, power=1).adapt(XT).labels == result.labels
    ).all()


def test_a_function_may_return_a_fit_with_its_own_model():
    def linear(x_source, onehot, x_target):
        weights = x_source.T @ onehot
        model = jax.tree_util.Partial(lambda weights, x: x @ weights, weights)
        return pda_jax.Fit(model(x_target), model, details={"weights": weights})

    result = pda_jax.adapt(XS, YS, XT, linear)
    np.testing.assert_allclose(result.predict_scores(XS), XS @ XS.T @ onehot(YS), atol=1e-2)
    assert result.details["weights"].shape == (24, 6)


def test_a_function_is_swept_over_traced_and_static_values():
    swept = pda_jax.sweep(XS, YS, XT, centroids, grid={"power": [1, 2.0], "columns": [3, 24]})
    for i, j in np.ndindex(2, 2):
        assert (swept.labels[i, j] == literal_centroids(i + 1, [3, 24][j]).argmax(axis=1)).all()


@pytest.mark.parametrize(
    ("method", "own", "named"),
    [
        ("idsp", {"kernel": lambda a, b: a @ b.T}, {"kernel": "linear"}),
        (
            "idsp",
            {"kernel": lambda a, b, width: kernels.rbf(a, b, width), "width": 2},
            {"width": 2},
        ),
        ("idsp", {"kernel": lambda a, b: kernels.rbf(a, b), "path": "large"}, {"path": "large"}),
        ("idsp", {"graph": lambda edges: edges.from_target & edges.to_target}, {}),
        ("idsp", {"laplacian": lambda graph: graphs.normalized_laplacian(graph)}, {}),
        ("idsp_jda", {"graph": lambda edges: edges.similarity > -2}, {"graph": "all"}),
        ("dcdf", {"kernel": lambda a, b: a @ b.T}, {"kernel": "linear"}),
    ],
)
def test_a_part_written_anew_equals_the_built_in_one(method, own, named, tmp_path):
    result, expected = (pda_jax.adapt(XS, YS, XT, method, **how) for how in (own, named))
    np.testing.assert_allclose(result.scores, expected.scores, atol=2e-3)
    np.testing.assert_allclose(result.predict_scores(XS), expected.predict_scores(XS), atol=5e-3)
    with pytest.raises(ValueError, match=f"its {next(iter(own))} is your own function"):
        result.save(tmp_path / "model.npz")
    assert not [*tmp_path.iterdir()]


def test_parts_are_an_axis_beside_their_names():
    grid = {"kernel": ["linear", lambda a, b: a @ b.T, "rbf"], "smoothness": [1, 5]}
    labels = pda_jax.sweep(XS, YS, XT, grid=grid).labels
    assert (labels[0] == labels[1]).all()
    assert (labels[2, 1] == plain.idsp(XS, YS, XT).argmax(axis=1)).all()


def test_an_edit_is_seen_and_only_an_edit_compiles(monkeypatch, tmp_path):
    notebook = {"weights": np.ones((24, 6), np.float32) * np.arange(6)}

    def method(x_source, onehot, x_target, *, power=1.0):
        return power * preprocessing.unit(abs(x_target)) @ notebook["weights"]

    def labels():
        swept = pda_jax.sweep(XS, YS, XT, method, grid={"power": [1, 2]}, checkpoint=tmp_path)
        return {*pda_jax.adapt(XS, YS, XT, method).labels, *swept.labels.ravel()}

    assert labels() == {5}
    notebook["weights"] = notebook["weights"][:, ::-1]
    assert labels() == {0}
    monkeypatch.setattr(programs, "build", None)
    assert labels() == {0}
    assert len([*tmp_path.iterdir()]) == 2


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        (centroids, {"powr": 1.0}, "Did you mean 'power'"),
        (lambda xs, y, xt: xt, {}, r"\(60, 6\) here, not \(60, 24\)"),
        (lambda xs, y, xt, *, needed: xt, {}, "needs a value for needed"),
        ("idsp", {"graph": lambda edges: edges.to_target, "path": "large"}, "no large-scale path"),
    ],
)
def test_mistakes_are_named(method, settings, message):
    with pytest.raises(ValueError, match=message):
        pda_jax.adapt(XS, YS, XT, method, **settings)
