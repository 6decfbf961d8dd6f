"""Data that is wrong in one small way, or that float32 and unit rows would spoil."""

import numpy as np
import pytest
from problems import blobs
from sklearn.datasets import load_wine

import pda_jax
from pda_jax.data import load_digits
from pda_jax.methods import METHODS

X, Y = load_wine(return_X_y=True)
XS, YS, XT, YT = X[::2], Y[::2], X[1::2][Y[1::2] < 2], Y[1::2][Y[1::2] < 2]
every_method = pytest.mark.parametrize("method", METHODS)
SPOILERS = {
    "sentinel": lambda row: np.full_like(row, -999),
    "wrong unit": lambda row: 100 * row,
    "one cell": lambda row: np.append(1e6, row[1:]),
}


@every_method
@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize("side", [0, 2], ids=["source", "target"])
def test_one_wild_row_leaves_the_others_alone(method, spoil, side, caplog):
    xs, ys, xt, _ = blobs()
    inputs = [xs + 5, ys, xt + 5]
    clean, inputs[side][7] = pda_jax.adapt(*inputs, method), SPOILERS[spoil](inputs[side][7])
    result = pda_jax.adapt(*inputs, method)
    assert np.delete(result.labels != clean.labels, 7).sum() <= 1 + 4 * (method == "idsp_jda")
    assert "rows 7 " in caplog.text
    assert clean.predict_with_confidence(inputs[side][7])[1] < 0.2
    assert side == 0 or result.confidence[7] < 0.2


def test_a_class_that_lies_far_out_is_not_wild():
    xs, ys, xt, _ = blobs(n=600)
    xs, ys = np.vstack([xs, 500 + xs[:3]]), np.append(ys, [6, 6, 6])
    result = pda_jax.adapt(xs, ys, np.vstack([xt, 500 + xt[:2]]))
    assert result.labels[-2:].tolist() == [6, 6]
    assert result.confidence[-1] > 0.3


def test_a_slightly_negative_cell_and_the_order_of_columns_change_nothing():
    xs, ys, xt, _ = blobs(d=300, noise=4.0)
    xs, xt, order = xs.clip(0), xt.clip(0), np.random.default_rng(0).permutation(300)
    labels = pda_jax.adapt(xs, ys, xt).labels
    assert (pda_jax.adapt(xs[:, order], ys, xt[:, order]).labels == labels).all()
    xt[np.unravel_index(xt.argmin(), xt.shape)] = -1e-6
    assert (pda_jax.adapt(xs, ys, xt).labels == labels).all()


@pytest.mark.parametrize("columns", [slice(None), slice(3)], ids=["all", "some"])
def test_auto_sees_through_an_offset(columns, tmp_path):
    offset = np.zeros(13)
    offset[columns] = 1e9
    expected = pda_jax.adapt(XS, YS, XT)
    pda_jax.adapt(XS + offset, YS, XT + offset).save(tmp_path / "model.npz")
    result = pda_jax.load(tmp_path / "model.npz")
    assert (result.labels == expected.labels).all()
    assert [result.predict(row + offset)[0] for row in XS[::9]] == [*expected.predict(XS[::9])]
    assert np.mean(result.labels == YT) > 0.9


@pytest.mark.parametrize("method", sorted({*METHODS} - {"auto"}))
def test_other_methods_say_when_the_signal_would_be_lost(method):
    with pytest.raises(ValueError, match=r"Column 0 varies too little around 1e\+09"):
        pda_jax.adapt(XS + 1e9, YS, XT + 1e9, method)
    with pytest.raises(ValueError, match="With 2 features, scaling rows"):
        pda_jax.adapt(*by_length(2)[:3], method)


def by_length(width):
    rng, y = np.random.default_rng(0), np.arange(150) % 3
    x = 1.0 + y[:, None] + 0.1 * rng.normal(size=(150, width))
    return x[:90], y[:90], x[90:][y[90:] < 2], y[90:][y[90:] < 2]


@pytest.mark.parametrize("width", [1, 2, 3, 6])
def test_auto_tells_classes_apart_by_length(width):
    *inputs, truth = by_length(width)
    assert (pda_jax.adapt(*inputs).labels == truth).all()


@every_method
def test_probabilities_agree_with_labels_and_confidence(method):
    xs, ys, xt, _ = blobs(noise=2.5)
    result = pda_jax.adapt(xs, ys, xt, method)
    new = result.predict_probabilities(xs), *result.predict_with_confidence(xs)
    for chances, labels, confidence in (
        (result.probabilities, result.labels, result.confidence),
        new,
    ):
        np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
        np.testing.assert_allclose(chances.max(axis=1), confidence, atol=1e-3)
        assert (chances.argmax(axis=1) == labels).all()
        assert chances.min() >= 0
    assert result.expected_accuracy == pytest.approx(result.confidence.mean())


def test_confidence_falls_when_idsp_collapses():
    xs, ys, xt, yt = blobs(noise=2.5, present=6)
    result = pda_jax.adapt(xs, ys, xt, "idsp", smoothness=1e3, neighbors=40)
    accuracy = np.mean(result.labels == yt)
    assert accuracy < 0.5
    assert result.expected_accuracy < accuracy + 0.15


def test_ordinary_rows_of_sparse_images_are_not_wild(caplog):
    source, target = load_digits()
    for rows in 30, 100, 300, 2500:
        pda_jax.adapt(
            source.features[:rows], source.labels[:rows], source.features, "nearest_neighbor"
        )
    pda_jax.adapt(source.features, source.labels, target.features, "nearest_neighbor")
    assert not caplog.text
