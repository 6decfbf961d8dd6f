"""IDSP: kernel regression on the source's labels, kept smooth over the target's graph.

Li and Chen, "Partial Domain Adaptation without Domain Alignment".
"""

from jax.sharding import Mesh
from jaxtyping import Array, Float

from pda_jax.methods.definition import Fit, method
from pda_jax.methods.idsp import grid, solvers
from pda_jax.methods.settings import (
    Count,
    GraphRule,
    Kernel,
    Landmarks,
    Laplacian,
    NonNegative,
    Positive,
    Preprocess,
)
from pda_jax.ops import graphs

# The normalised Laplacian wants scores that follow the root of each row's degree. On a dense
# target, a smooth function can do that only by being near zero.
DENSE_TARGET = 4096


@method(sharpness=5.0, landmarks=1024, prepare=solvers.prepare, grid=grid.plan, axes=grid.AXES)
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    ridge: Positive = 0.1,
    smoothness: NonNegative = 5.0,
    neighbors: Count = 10,
    preprocess: Preprocess = "standardize",
    kernel: Kernel = "rbf",
    width: Positive = 1.0,
    laplacian: Laplacian = "auto",
    graph: GraphRule = "target",
    landmarks: Landmarks = None,
    mesh: Mesh | None = None,
) -> Fit:
    """Runs Algorithm 1, which solves `((V + smoothness L) K + ridge I) alpha = V Y`.

    The defaults are those of the authors' released code.

    Args:
        x_source: Raw source features.
        onehot: The source's labels.
        x_target: Raw target features.
        ridge: λ, the weight of the kernel norm.
        smoothness: γ, the weight of the graph: 5 for partial targets, 1 for closed sets.
        neighbors: p, the number of neighbours of each row.
        preprocess: `"standardize"` each domain, `"unit"` rows, or `"none"`.
        kernel: `"rbf"`, `"linear"`, or a function of two sets of rows.
        width: The kernel's width, if it takes one.
        laplacian: `"normalized"`, `"unnormalized"` for the paper's literal Eq. 8, `"scaled"`, or a
            function from a `graphs.Graph` to another. `"auto"` is the first or, with `landmarks`
            and over 4,096 target rows, the third.
        graph: The edges to keep: `"target"` (T), those within both `"domains"` (ST), `"all"`
            (CST), `"none"` (nP), or those that a function of `graphs.Edges` marks.
        landmarks: The kernel's rank, for memory linear in the rows. With None, it is exact.
        mesh: The devices that share the rows, if there are `landmarks`.

    >>> import jax.numpy as jnp
    >>> x = jnp.array([[1.0, 0.1], [0.1, 1.0]])
    >>> fit(x, jnp.eye(2), x[::-1], neighbors=1).scores.argmax(axis=1).tolist()
    [1, 0]
    """
    if laplacian is graphs.default_laplacian and landmarks and len(x_target) > DENSE_TARGET:
        laplacian = graphs.scaled_laplacian
    problem = solvers.Problem(x_source, onehot, x_target, preprocess, kernel, width)
    solver = solvers.choose(problem, graph, laplacian, landmarks, mesh)
    if graph is None:
        return solver.kernel_ridge(ridge)  # Eq. 5
    edges = solver.edges(neighbors)  # Eq. 6
    penalty = graphs.penalty(edges, graph, laplacian)  # Eqs. 7 and 8
    return solver.regress(penalty, ridge, smoothness)  # Eqs. 12 and 10
