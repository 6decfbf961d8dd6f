"""The default method: label the target in three views under three readings, and weigh the nine.

docs/auto.md explains each step, and measures what is lost without it.
"""

from typing import NamedTuple

from jaxtyping import Array, Float

from pda_jax.methods.auto import model as models
from pda_jax.methods.auto import problem as preparing
from pda_jax.methods.auto import rounds, weighing
from pda_jax.methods.auto.recipe import READINGS, Reading, Recipe
from pda_jax.methods.definition import Fit, finish, method
from pda_jax.methods.settings import Count, Landmarks, NonNegative
from pda_jax.ops._linalg import loops, padding
from pda_jax.ops.pure import Scalar

__all__ = ["READINGS", "Recipe", "fit"]


@method(calibrated=True, landmarks=4096, samples=True, ignores_offsets=True, narrows=True)
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    smoothness: NonNegative = 10.0,
    neighbors: Count = 25,
    dim: Count = 128,
    iterations: Count = 3,
    landmarks: Landmarks = None,
    recipe: Recipe = Recipe(),  # noqa: B008
) -> Fit:
    """Labels the target with one configuration for all data. The scores are probabilities.

    The details are `source_embedding`, `target_embedding`, the weights of the `readings`, and the
    `label_history` of the heaviest labelling, which ends with the final labels.

    Args:
        x_source: Raw source features, in any units.
        onehot: The source's labels.
        x_target: Raw target features.
        smoothness: The weight of a row's neighbours beside its own vote.
        neighbors: The most neighbours of a row. Smaller classes get fewer.
        dim: The number of principal components.
        iterations: The most rounds of a labelling.
        landmarks: For time linear in the rows, only this many of each domain are fitted, or 16 a
            class if that is more. The others are labelled as new rows are.
        recipe: The other constants.
    """
    sample = preparing.sample(x_source, onehot, x_target, landmarks)
    columns, views = preparing.problems(*sample, dim, recipe.denoising)
    arrays, space = padding.namespace(), views[0].space

    def moved(labellings: Array) -> Array:
        return loops.each(
            lambda view: weighing.displacements(view.space, labellings, recipe), views
        )

    found = loops.each(lambda view: _label(view, smoothness, neighbors, iterations, recipe), views)
    labellings, histories = (x.reshape(-1, *x.shape[2:]) for x in found[:2])
    mixture, weights = weighing.combine(space, labellings, moved(labellings), found[2], recipe)
    scores, shares = weighing.calibrate(
        space, mixture, moved(arrays.asarray(mixture)[None]), recipe
    )

    clearest = weighing.clearest_view(found[2], mixture, space.real)
    space, _, basis = loops.pick(clearest, views)
    learnt = rounds.learn_metric(space, basis, mixture, shares, 1.0, recipe)[0]
    scores = arrays.asarray(padding.resized(scores, len(sample.x_target), onehot.shape[1]))
    model, details = models.build(
        columns, clearest, basis, learnt, sample, scores, x_source, x_target
    )
    details["readings"] = (weights := arrays.asarray(weights)).sum(axis=0)
    if len(scores) < len(x_target):
        return finish(model(x_target), model, **details)
    history = arrays.vstack([histories[weights.argmax(), :, : len(scores)], scores.argmax(axis=1)])
    return finish(scores, model, label_history=history, **details)


class State(NamedTuple):
    scores: Float[Array, "m c"]  # Zero before the first round.
    shares: Float[Array, " c"]
    graph: rounds.Graph


def _label(
    view: preparing.Problem, smoothness: Scalar, neighbors: int, iterations: int, recipe: Recipe
) -> tuple[Array, Array, Array]:
    """Returns a view's scores and history of labels under each reading, and its last graph."""
    (space, source, basis), arrays = view, padding.namespace()
    blank = arrays.zeros((len(space.target), len(space.shares)), space.target.dtype)

    def step(state: State, reading: Reading, learns_graph: bool) -> State:
        scores, shares, graph = state
        learnt, places = rounds.learn_metric(space, basis, scores, shares, reading.shift, recipe)
        if learns_graph:
            graph = rounds.connect(places, space.real, shares, neighbors)
        votes = rounds.vote(space, source, learnt, places, reading.hubs * recipe.hubs, recipe)
        given = learnt, places, votes, graph, reading, smoothness, recipe
        scores, shares = rounds.relabel(space, scores, *given)
        return State(scores, shares, graph)

    def run(
        reading: Reading, shares: Array, graph: rounds.Graph, learns_graph: bool = False
    ) -> tuple:
        count = max(iterations - int(reading.complete), 1)  # Fixed shares settle sooner.
        state, past = loops.iterate(
            lambda state: step(state, reading, learns_graph),
            State(blank, shares, graph),
            count,
            done=lambda _: False,
            record=lambda state: state.scores,
        )
        history = past.argmax(axis=2)[arrays.arange(iterations).clip(max=count - 1)]
        return state.scores, history, state.graph

    # The first reading gets a graph that no labels have shaped, and the last gets the second's.
    nearest, exists = rounds.nearest_shares(space, recipe), arrays.asarray(space.shares) > 0
    places = rounds.learn_metric(space, basis, blank, nearest, 1.0, recipe)[1]
    graph = rounds.connect(places, space.real, nearest, neighbors)
    changed, both, shifted = READINGS.values()
    first = run(changed, nearest, graph)
    second = run(both, (exists / exists.sum()).astype(blank.dtype), graph, learns_graph=True)
    scores, histories, _ = zip(first, second, run(shifted, space.shares, second[2]), strict=True)
    return arrays.stack(scores), arrays.stack(histories), second[2].walk
