import numpy as np
import pytest
import scipy.linalg
from problems import blobs, onehot

from pda_jax.ops import blocks, eigen, graphs, kernels, lowrank, scatter, tiles
from pda_jax.ops.preprocessing import unit_sum


def test_a_row_of_subnormal_numbers_counts_as_zero():
    rows = np.float32([[1e-42, 0], [3e-38, 1e-42], [3, 1]])
    np.testing.assert_allclose(unit_sum(rows), [[0, 0], [1, 0], [0.75, 0.25]], atol=1e-4)


def test_tiled_cholesky_matches_lapack():
    x = np.random.default_rng(0).normal(size=(801, 300)).astype(np.float32) / 17
    matrix = x.astype(float) @ x.T + 0.5 * np.eye(801)
    factor = tiles.cholesky(tiles.lower_tiles(kernels.linear, x), 0.5)
    np.testing.assert_allclose(tiles.dense(factor), np.linalg.cholesky(matrix), atol=1e-5)
    np.testing.assert_allclose(tiles.solve(factor, x.T).T, np.linalg.solve(matrix, x), atol=1e-4)
    np.testing.assert_allclose(tiles.gram(x.T), x @ x.T, atol=1e-5)


@pytest.mark.parametrize("size", [40, 700])  # Solved directly, and by Lanczos.
def test_generalized_eigenpairs_match_scipy(size):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 2 * size, size))
    first /= np.arange(1, size + 1) ** 0.5
    a, b = first.T @ first, second.T @ second
    pairs = eigen.generalized_eigh(a, b, rng.normal(size=(24, size)), wanted=10, tolerance=1e-4)
    values, vectors = scipy.linalg.eigh(a, b)
    np.testing.assert_allclose(pairs.values[:10], values[::-1][:10], rtol=1e-4)
    overlaps = np.abs(np.asarray(pairs.vectors[:10]) @ b @ vectors[:, ::-1][:, :10])
    np.testing.assert_allclose(overlaps, np.eye(10), atol=5e-3)


def test_numerical_rank_sees_through_repeated_columns():
    x = np.tile(blobs()[0], 5)
    assert abs(eigen.numerical_rank(x.T @ x) - 24) < 3


@pytest.mark.parametrize("seed", range(4))
def test_each_scatter_matrix_equals_its_literal_form(seed):
    xs, ys, xt, _ = blobs(seed)
    x, m, labels = np.vstack([xs, xt]).astype(float), len(xt), onehot(ys)
    kept = np.arange(6) != seed
    soft = np.random.default_rng(seed).dirichlet(np.ones(6), m) * kept
    soft /= soft.sum(axis=1, keepdims=True)
    omega = labels @ kept

    contrast = np.concatenate([omega / omega.sum(), np.full(m, -1 / m)])
    y_st = labels / labels.sum(axis=0) @ soft.T
    y = np.vstack([labels * kept, soft])
    residual = np.diag(np.concatenate([omega, np.ones(m)])) - y @ np.linalg.pinv(y.T @ y) @ y.T
    literal = {
        scatter.marginal_scatter: np.outer(contrast, contrast),
        scatter.center_scatter: np.block([[y_st @ y_st.T, -y_st], [-y_st.T, np.eye(m)]]),
        scatter.cluster_scatter: residual @ residual.T,
    }
    source, target = scatter.moments(xs, labels * kept), scatter.moments(xt, soft)
    for function, matrix in literal.items():
        expected = x.T @ matrix @ x
        np.testing.assert_allclose(function(source, target), expected, atol=1e-5 * expected.max())
    remaining = scatter.without_rows(xs.T @ xs, xs, omega == 0)
    np.testing.assert_allclose(remaining, source.gram, atol=1e-3)


@pytest.mark.parametrize("rows", [1, 7, 8, 23])
def test_blocks_cover_each_row_once(rows):
    x = np.arange(1.0, rows + 1)[:, None]
    np.testing.assert_array_equal(blocks.map_rows(lambda b: 2 * b, x, block=4), 2 * x)
    assert blocks.sum_rows(lambda b: b.sum(), x, block=4) == x.sum()


def test_a_sample_keeps_rare_groups_and_ignores_row_order():
    x, groups = blobs()[0], (np.arange(120) == 7).astype(int)
    rows, weights = map(np.asarray, lowrank.spread_rows(x, 20, groups))
    np.testing.assert_allclose(np.bincount(groups[rows], weights), [119, 1], rtol=1e-5)
    reversed_rows = lowrank.spread_rows(x[::-1], 20, groups[::-1])[0]
    np.testing.assert_array_equal(x[::-1][reversed_rows], x[rows])


def test_low_rank_smoothing_matches_a_dense_solve_where_rows_have_many_edges():
    rng, rows = np.random.default_rng(0), 400
    odds = rng.pareto(1.5, rows)
    index = rng.choice(rows, (rows, 5), p=odds / odds.sum())
    weight = np.float32(index != np.arange(rows)[:, None])
    laplacian = graphs.scaled_laplacian(graphs.Graph(index, weight, np.zeros(rows, np.float32)))
    features, scores = (np.float32(rng.normal(size=(rows, k)) / 20) for k in (8, 3))
    own = np.full((rows, 1), 0.2, np.float32)
    reduced = lowrank.LowRank(scores, features, [[np.eye(8, dtype=np.float32)]], own)
    found = lowrank.smooth(reduced, laplacian, 50.0, 1e-5)
    kernel = np.float64(features @ features.T) + 0.2 * np.eye(rows)
    penalty = np.asarray(graphs.dense(laplacian), float)
    expected = np.linalg.solve(np.eye(rows) + 50 * kernel @ penalty, scores)
    np.testing.assert_allclose(found.value, expected, atol=1e-5)
