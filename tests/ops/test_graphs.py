import jax
import numpy as np
import plain
import pytest
from problems import blobs
from scipy.sparse.csgraph import laplacian as scipy_laplacian
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel

from pda_jax.ops import graphs, interpolation, kernels, preprocessing, search, solvers
from pda_jax.ops._linalg import top_k


def literal_graph(x, neighbors):
    cosine = cosine_similarity(x)
    graph = np.where(cosine >= np.sort(cosine)[:, [-neighbors - 1]], cosine.clip(0), 0)
    return np.maximum(graph, graph.T)


@pytest.mark.parametrize("rows", [50, 1100])  # The second spans several blocks.
def test_preprocessing_matches_the_reference(rows):
    x = np.random.default_rng(0).gamma(1, size=(rows, 1000)).astype(np.float32)
    x[:, 3] = 0
    np.testing.assert_allclose(preprocessing.standardize(x), plain.standardize(x), atol=2e-5)
    np.testing.assert_allclose(preprocessing.unit(x), plain.unit(x), atol=1e-6)


@pytest.mark.parametrize("kind", ["standardize", "unit"])
@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_preprocessing_ignores_the_scale_of_rows(kind, scale):
    x = blobs()[0]
    scaled = x * np.float32(scale)
    expected = preprocessing.fit_scaler(x, kind)(x)
    np.testing.assert_allclose(preprocessing.fit_scaler(scaled, kind)(scaled), expected, atol=1e-5)


def test_kernels_match_scikit_learn():
    x, _, y, _ = blobs()
    np.testing.assert_allclose(kernels.rbf(x, y, 4.0), rbf_kernel(x, y, 1 / 32), atol=1e-5)
    np.testing.assert_allclose(kernels.cosine(x, y), cosine_similarity(x, y), atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_graph_and_laplacians_match_their_definitions(seed):
    x = blobs(seed)[2]
    graph, literal = graphs.knn_graph(x, 5), literal_graph(x, 5)
    np.testing.assert_allclose(graphs.dense(graph), literal, atol=1e-5)
    np.testing.assert_allclose(graphs.multiply(graph, x), literal @ x, atol=1e-4)
    unnormalized = graphs.dense(graphs.laplacian(graph, "unnormalized"))
    np.testing.assert_allclose(unnormalized, scipy_laplacian(literal), atol=1e-5)
    scale = literal.sum(axis=1) ** -0.5
    normalized = np.eye(len(x)) - scale[:, None] * literal * scale
    np.testing.assert_allclose(graphs.dense(graphs.laplacian(graph)), normalized, atol=1e-5)


def test_a_mask_gives_the_graph_of_fewer_neighbours():
    x = blobs()[2]
    found = graphs.nearest(kernels.cosine(x, x), 11)
    masked = jax.vmap(lambda p: graphs.dense(graphs.connect(found, np.arange(11) <= p)))
    for p, graph in zip((1, 4, 10), masked(np.array([1, 4, 10])), strict=True):
        np.testing.assert_allclose(graph, literal_graph(x, p), atol=1e-5)


def test_diffusion_solves_its_system_and_reports_failure():
    x = blobs()[2]
    laplacian = graphs.laplacian(graphs.knn_graph(x, 5))
    system = np.eye(len(x)) + 10 * np.asarray(graphs.dense(laplacian))
    solution = solvers.diffuse(laplacian, x, 10.0)
    assert solution.converged
    np.testing.assert_allclose(solution.value, np.linalg.solve(system, x), atol=2e-3)
    assert not solvers.conjugate_gradients(lambda v: system @ v, x, max_steps=2).converged


def test_searches_find_the_true_neighbours():
    x = blobs(n=2500, d=8, classes=30, noise=0.4)[0]
    truth = np.argsort(-cosine_similarity(x))[:, :6]

    def recall(found):
        return (np.asarray(found.index)[:, :, None] == truth[:, None]).any(axis=2).mean()

    assert recall(search.exact_search(x, x, 6)) > 0.999
    forest = search.forest_search(x, 6)
    assert recall(forest) > 0.97
    assert (np.diff(np.sort(forest.index), axis=1) > 0).all()


def test_interpolation_returns_an_anchor_its_own_scores():
    x, scores = blobs()[2], np.random.default_rng(0).random((60, 4), np.float32)
    np.testing.assert_allclose(interpolation.interpolate(x, x, scores), scores, atol=1e-6)


def test_only_duplicates_are_averaged():
    x = np.array([[1, 2], [2, 1], [1, 2], [0, 0]], np.float32)
    averaged = interpolation.average_duplicates(x, np.array([[1], [2], [5], [7]], np.float32))
    assert averaged.ravel().tolist() == [3, 2, 3, 7]


def test_the_gpu_form_of_top_k_equals_the_usual_one():
    similarity = jax.numpy.round(blobs()[0], 1)  # With ties.
    np.testing.assert_array_equal(top_k.repeated_argmax(similarity, 7), top_k.native(similarity, 7))
