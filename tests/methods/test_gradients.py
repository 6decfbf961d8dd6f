"""`grad` against central differences, in float64 so that the differences mean something."""

import jax
import jax.experimental
import numpy as np
import pytest
from problems import blobs, onehot

from pda_jax.methods import dcdf, idsp, source_free

XS, YS, XT, _ = blobs(n=24, m=20, d=12, classes=3, noise=1.5)
Y, RNG = onehot(YS).astype(float), np.random.default_rng(0)
WEIGHTS, GUESSES = RNG.normal(size=(2, 20, 3))
WIDE = blobs(n=24, m=20, d=60, classes=3, noise=2.5)
IDSP = {"ridge": 0.3, "smoothness": 2.0, "width": 1.2}
DCDF = {"ridge": 0.3, "alpha_p": 1.5, "alpha_c": 0.5, "sigma": 0.5}
CASES = {
    "idsp": (lambda xs, xt, **h: idsp.fit(xs, Y, xt, neighbors=3, **h), XS, XT, IDSP),
    "idsp, whole": (lambda xs, xt, **h: idsp.fit(xs, Y, xt, graph="all", **h), XS, XT, IDSP),
    "idsp, large": (lambda xs, xt, **h: idsp.fit(xs, Y, xt, landmarks=16, **h), XS, XT, IDSP),
    "dcdf": (lambda xs, xt, **h: dcdf.fit(xs, Y, xt, iterations=2, **h), XS, XT, DCDF),
    "dcdf, in the rows' span": (
        lambda xs, xt, **h: dcdf.fit(xs, Y, xt, iterations=2, **h),
        WIDE[0],
        WIDE[2],
        DCDF,
    ),
    "source-free": (source_free.fit, GUESSES, XT, {"smoothness": 2.0}),
}


@pytest.mark.parametrize("case", CASES)
def test_gradients_match_finite_differences(case):
    fit, first, x_target, settings = CASES[case]
    point = {"first": first.astype(float), "x_target": x_target.astype(float)} | settings

    def loss(point):
        scores = fit(point["first"], point["x_target"], **{k: point[k] for k in settings}).scores
        return (scores * WEIGHTS).sum()

    single = jax.jit(jax.grad(loss))(point)
    with (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True):
        loss = jax.jit(loss)
        for name, value in point.items():
            step = 1e-5 * np.random.default_rng(1).normal(size=np.shape(value))
            change = float(loss(point | {name: value + step}) - loss(point | {name: value - step}))
            assert np.sum(single[name] * step) == pytest.approx(change / 2, rel=0.02), name
            assert abs(change) > 1e-9
