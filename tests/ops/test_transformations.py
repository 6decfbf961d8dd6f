"""Every pure function under a caller's jit and vmap, and lowered for accelerators."""

import importlib
import pkgutil
import re
import subprocess
import sys

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from problems import blobs, onehot

import pda_jax
from pda_jax import methods
from pda_jax.host import programs
from pda_jax.methods import METHODS, dcdf, idsp, source_free
from pda_jax.ops import (
    checking,
    eigen,
    graphs,
    interpolation,
    kernels,
    lowrank,
    metric,
    novelty,
    preprocessing,
    propagation,
    pure,
    regression,
    scatter,
    search,
    smoothness,
    solvers,
    span,
    tiles,
)

XS, YS, XT, _ = blobs(n=30, m=12, d=8, classes=3)
Y = onehot(YS)


def laplacian(x):
    return graphs.laplacian(graphs.knn_graph(x, 3))


def factor(x):
    return tiles.cholesky([[kernels.rbf(x, x)]], 0.1)


def reduced(x):
    return regression.eliminate_source(factor(XS), kernels.rbf(x, XS), kernels.rbf(x, x), Y)


def through_span(x):
    inner = span.into_span(x[:5], np.ones(5, bool))
    return span.from_span(inner.rows[:2].T, x[:5], inner.factor)


def both_moments(x):
    return scatter.moments(XS, Y), scatter.moments(x, Y[:12])


def walk(x):
    return preprocessing.unit_sum(graphs.dense(graphs.knn_graph(x, 3)))


def checked_rows(x):
    kernel, checked = (
        checking.walk_kernel(walk(x)),
        checking.Checked(np.arange(2), np.ones(2, bool)),
    )
    chances = checking.correct(jax.nn.softmax(x[:, :3]), kernel, checked, Y[:2])
    left = checking.choose(kernel, x[:, 0] ** 2, np.ones(12, bool))[1]
    return checking.regress(chances, left, checked, Y[:2])


def new_rows(x):
    chances, real, source = (
        jax.nn.softmax(x[:, :3]),
        np.ones(12, bool),
        (XS, Y / 10, Y.mean(axis=0)),
    )
    signs = novelty.signs(*source, metric.within_class(XS, Y), x, real, walk(x), chances, 8.0)
    return novelty.estimate(signs[None], chances, 3.0, walk(x), real)


def one_em_step(x):
    problem = dcdf.prepare(XS, Y, x)[0]
    return dcdf.step(problem, dcdf.init(problem, XS, x)).soft


# Each takes the target's rows, and is named for the functions that it calls.
CALLS = {
    "lengths unit unit_sum": lambda x: (
        preprocessing.lengths(preprocessing.unit_sum(x)) * preprocessing.unit(x)
    ),
    "standardize fit_scaler scale_domains": lambda x: (
        preprocessing.fit_scaler(XS)(preprocessing.standardize(x))
        + preprocessing.scale_domains(XS, x)[1]
    ),
    "linear cosine rbf": lambda x: (
        kernels.linear(x, XS) + kernels.cosine(x, XS) + kernels.rbf(x, XS)
    ),
    "nearest connect knn_graph laplacian degrees dense multiply": lambda x: (
        graphs.dense(laplacian(x)) @ graphs.multiply(laplacian(x), x)
    ),
    "gram cholesky forward backward solve": lambda x: (
        tiles.solve(factor(x), x.T).T @ tiles.gram(x) + tiles.dense(factor(x)) @ x
    ),
    "regression_system laplacian_regression": lambda x: regression.laplacian_regression(
        kernels.rbf(x, x), graphs.dense(laplacian(x)), Y[:6]
    ),
    "eliminate_source smooth source_coefficients": lambda x: regression.source_coefficients(
        factor(XS), reduced(x), regression.smooth(*reduced(x)[:2], laplacian(x), 2.0)
    ),
    "spread_rows": lambda x: (
        lowrank.smooth(
            lowrank.eliminate_source(XS, Y, x, x[lowrank.spread_rows(x, 4)[0]], 0.1, width=3.0),
            laplacian(x),
            2.0,
        ).value
    ),
    "diffuse": lambda x: solvers.diffuse(laplacian(x), x, 2.0).value,
    "exact_search forest_search search": lambda x: (
        search.search(x, 3).similarity + search.forest_search(x, 3).similarity
    ),
    "interpolate average_duplicates": lambda x: interpolation.average_duplicates(
        x, interpolation.interpolate(x, XS, Y)
    ),
    "moments without_rows marginal_scatter center_scatter cluster_scatter": lambda x: (
        scatter.without_rows(
            scatter.marginal_scatter(*both_moments(x))
            + scatter.center_scatter(*both_moments(x))
            + scatter.cluster_scatter(*both_moments(x)),
            x,
            x[:, 0] > 0,
        )
    ),
    "generalized_eigh numerical_rank": lambda x: (
        eigen.generalized_eigh(tiles.gram(x), XS.T @ XS, x[:2]).values
        + eigen.numerical_rank(tiles.gram(x))
    ),
    "log_affinity log_exits absorb propagate step class_weights": lambda x: (
        propagation.class_weights(propagation.propagate(XS, Y, x) + propagation.step(x, XS, Y, 0.1))
    ),
    "model_smoothness": lambda x: smoothness.model_smoothness(
        jax.tree_util.Partial(jnp.tanh), x, 0.1
    ),
    "square_root principal_components sphere": lambda x: metric.sphere(
        metric.principal_components(metric.square_root(x, True), 4)[2], 1.0
    ),
    "within_class whitener": lambda x: metric.whitener(metric.within_class(x, Y[:12]), 0.5),
    "into_span from_span": through_span,
    "total_scatter": lambda x: scatter.total_scatter(*both_moments(x)),
    "the other Laplacian": lambda x: graphs.laplacian(graphs.knn_graph(x), "unnormalized").weight,
    "scaled_laplacian": lambda x: graphs.laplacian(graphs.knn_graph(x), "scaled").weight,
    "walk_kernel influence correct regress choose": checked_rows,
    "signs estimate centred": new_rows,
    "one EM step": one_em_step,
    "source-free": lambda x: source_free.fit(Y[:12], x).scores,
} | {name: lambda x, fit=method: fit(XS, Y, x).scores for name, method in METHODS.items()}


def stages_of(call):
    """Returns the decorated functions that a call reaches."""
    reached = set()

    class Recording(programs._Inline):
        def run(self, stage, *args, **kwargs):
            reached.add(stage.function)
            return super().run(stage, *args, **kwargs)

    with pure.using(Recording()):
        jax.eval_shape(lambda x: call(x), XT)
    return reached


def test_no_pure_function_is_left_out():
    reached = set().union(*map(stages_of, CALLS.values()))
    for module in pkgutil.iter_modules(pda_jax.ops.__path__):
        for name, member in vars(importlib.import_module(f"pda_jax.ops.{module.name}")).items():
            if getattr(member, "__code__", None) is kernels.rbf.__code__:
                assert member.__wrapped__ in reached, name


@pytest.mark.parametrize(
    ("name", "settings", "equations"),
    [
        ("idsp", {}, "connect normalized_laplacian penalty smooth"),
        ("idsp", {"graph": "none"}, "kernel_ridge representer"),
        ("idsp", {"laplacian": "unnormalized"}, "unnormalized_laplacian"),
        ("idsp", {"graph": "all"}, "laplacian_regression representer"),
        ("dcdf", {}, "marginal_scatter center_scatter cluster_scatter total_scatter"),
        ("dcdf", {}, "propagate projection class_weights"),
    ],
)
def test_a_fit_calls_the_equations_that_its_page_lists(name, settings, equations):
    reached = stages_of(lambda x: METHODS[name](XS, Y, x, **settings).scores)
    assert set(equations.split()) <= {function.__name__ for function in reached}


@pytest.mark.parametrize(
    "call",
    [
        lambda: idsp.fit(XS, Y, XT, laplacian="normalised"),
        lambda: idsp.fit(XS, Y, XT, graph="targets"),
        lambda: idsp.fit(XS, Y, XT, kernel="gaussian"),
        lambda: dcdf.fit(XS, Y, XT, kernel="None"),
        lambda: METHODS["network"](XS, Y, XT, penalty="graphs"),
        lambda: source_free.fit(Y[:12], XT, preprocess="standardise"),
        lambda: graphs.laplacian(graphs.knn_graph(XT), "normalised"),
        lambda: preprocessing.scale_domains(XS, XT, "standardise"),
        lambda: lowrank.eliminate_source(XS, Y, XT, XT, 0.1, "gaussian"),
    ],
)
def test_an_unknown_name_is_refused(call):
    with pytest.raises(ValueError, match=r"must be one of|Unknown"):
        call()


@pytest.mark.parametrize("name", CALLS)
def test_vmap_under_jit_equals_separate_calls(name):
    batch = np.stack([XT, XT[::-1] + 0.1])
    separate = [jax.jit(CALLS[name])(x) for x in batch]
    assert np.isfinite(separate).all()
    np.testing.assert_allclose(
        jax.jit(jax.vmap(CALLS[name]))(batch), separate, atol=5e-3, rtol=1e-3
    )


def assert_lowers_at_highest_precision(function, *arguments):
    text = jax.export.export(jax.jit(function), platforms=["cuda", "tpu"])(*arguments).mlir_module()
    assert "f64" not in text
    for line in re.findall(r"stablehlo\.dot_general.*", text):
        assert "HIGHEST" in line, line


@pytest.mark.parametrize("name", CALLS)
def test_lowers_for_cuda_and_tpu(name):
    # Some of the calls above multiply results together, outside the library.
    call = CALLS[name]
    if "dense" in name or "gram" in name:
        call = jax.default_matmul_precision("highest")(call)
    assert_lowers_at_highest_precision(call, XT)


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.landmarks])
def test_large_paths_lower_for_cuda_and_tpu(name):
    def scores(*arrays):
        return METHODS[name](*arrays, **methods.defaults(name)).scores

    shapes = [(40_000, 1100), (40_000, 5), (30_000, 1100)]
    assert_lowers_at_highest_precision(
        scores, *(jax.ShapeDtypeStruct(s, np.float32) for s in shapes)
    )


@pytest.mark.parametrize("name", METHODS)
def test_a_model_multiplies_at_highest_precision(name):
    model = pda_jax.adapt(XS, YS, XT, name).model
    assert_lowers_at_highest_precision(lambda x: model(x), XT)


def test_each_platform_gets_its_own_program():
    def text(platform):
        function = jax.jit(lambda x: graphs.nearest(x, 3))
        return jax.export.export(function, platforms=[platform])(XT).mlir_module()

    assert ["stablehlo.while" not in text(name) for name in ("tpu", "cuda")] == [True, False]


def test_importing_changes_no_setting_and_loads_nothing_heavy():
    script = """
import jax, os, sys
before = dict(jax.config.values), dict(os.environ)
import pda_jax
assert all(jax.config.values[name] == value for name, value in before[0].items())
assert os.environ == before[1]
assert not {"torch", "sklearn", "matplotlib", "optax", "pandas", "polars"} & set(sys.modules)
assert not jax._src.xla_bridge.backends_are_initialized()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
