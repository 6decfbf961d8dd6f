"""A softmax classifier trained with optax under a choice of smoothness penalty.

IDSP's paper remarks (IV-D) that other penalties could take the place of its graph.
"""

import dataclasses
from collections.abc import Callable
from typing import Annotated, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.methods.definition import Fit, finish, method
from pda_jax.methods.models import Model, pad_rows, part
from pda_jax.methods.settings import Count, NonNegative, Positive, Preprocess, Whole, words
from pda_jax.ops import graphs
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import CLASSES, Mask, pad, resized
from pda_jax.ops.preprocessing import Scaler, scale_domains, unit
from pda_jax.ops.pure import Scalar, pure
from pda_jax.ops.search import search

NEVER = -1e9  # The bias of a class that is padding.


@part
class NetworkModel(Model):
    """Scores a row by a softmax classifier: linear, or with one hidden layer."""

    embed: Scaler
    weights: Float[Array, "h c"]
    bias: Float[Array, " c"]
    hidden: Float[Array, "d h"] | None = None

    def logits(self, z: Float[Array, "m d"]) -> Float[Array, "m c"]:
        """Takes preprocessed rows."""
        z = z if self.hidden is None else jax.nn.gelu(z @ self.hidden)
        return z @ self.weights + self.bias

    def score(self, x: Float[Array, "m d"]) -> Float[Array, "m c"]:
        return _probabilities(self, self.embed(x))

    def padded(self) -> tuple[Self, int]:
        bias, classes = pad(self.bias, CLASSES), len(self.bias)
        bias = padding.namespace().where(padding.real(classes, len(bias)), bias, NEVER)
        weights = resized(self.weights, len(self.weights), len(bias))
        return dataclasses.replace(self, weights=weights, bias=bias), classes


def _probabilities(model: NetworkModel, z: Array) -> Array:
    return jax.nn.softmax(model.logits(z))


@pure()
def graph_penalty(model: NetworkModel, z: Float[Array, "m d"], graph: graphs.Graph) -> Array:
    """The chance that the two ends of an edge draw different classes."""
    p = _probabilities(model, z)
    agreement = jnp.sum(p[:, None] * p[graph.index], axis=2)
    return jnp.sum(graph.weight * (1 - agreement)) / jnp.maximum(graph.weight.sum(), 1e-9)


@pure()
def jacobian_penalty(model: NetworkModel, z: Float[Array, "m d"], key: Array) -> Array:
    """For each row, the squared norm of the probabilities' Jacobian, from one probe."""
    p, pull_back = jax.vjp(lambda z: _probabilities(model, z), z)
    probe = jnp.broadcast_to(jax.random.rademacher(key, p.shape[1:], p.dtype), p.shape)
    return jnp.square(pull_back(probe)[0]).sum(axis=1)


@pure()
def consistency_penalty(model: NetworkModel, z: Float[Array, "m d"], radius: Scalar = 0.2) -> Array:
    """The cross-entropy between a row's prediction and that a step of `radius` against it."""
    predicted = jax.lax.stop_gradient(_probabilities(model, z))

    def loss(z: Array, labels: Array) -> Array:
        return -jnp.sum(labels * jax.nn.log_softmax(model.logits(z)), axis=1)

    labels = jax.nn.one_hot(predicted.argmax(axis=1), predicted.shape[1])
    ascent = jax.grad(lambda z: loss(z, labels).sum())(z)
    return loss(z + radius * unit(jax.lax.stop_gradient(ascent)), predicted)


@pure("penalty", "hidden", "neighbors", "iterations")
def _train(
    xs: Array,
    onehot: Array,
    xt: Array,
    real: Mask,
    scaler: Scaler,
    penalty: str,
    smoothness: Scalar,
    ridge: Scalar,
    hidden: int,
    neighbors: int,
    radius: Scalar,
    iterations: int,
    learning_rate: Scalar,
    seed: int,
) -> tuple[NetworkModel, Array, Array]:
    import optax  # Here, to keep `import pda_jax` quick.

    found = search(xt, neighbors + 1, real=real)
    graph = graphs.connect(found, (found.index != jnp.arange(len(xt))[:, None]) & real[:, None])
    key = jax.random.key(seed)
    penalties: dict[str, Callable[[NetworkModel, Array], Scalar]] = {
        "graph": lambda model, _: graph_penalty(model, xt, graph),
        "jacobian": lambda model, i: (
            radius**2 * jacobian_penalty(model, xt, jax.random.fold_in(key, i)).mean(where=real)
        ),
        "consistency": lambda model, _: consistency_penalty(model, xt, radius).mean(where=real),
        "none": lambda model, _: 0.0,
    }

    def build(parameters: dict[str, Array]) -> NetworkModel:
        bias = jnp.where(onehot.any(axis=0), parameters["bias"], NEVER)
        return NetworkModel(scaler, **parameters | {"bias": bias})

    def loss(parameters: dict[str, Array], i: Array) -> Array:
        model = build(parameters)
        error = optax.softmax_cross_entropy(model.logits(xs), onehot).sum()
        size = sum(jnp.sum(p * p) for p in parameters.values())
        rough = penalties[penalty](model, i)
        return (error + ridge * size / 2) / onehot.sum() + smoothness * i / iterations * rough

    classes, width = onehot.shape[1], xs.shape[1]
    parameters = {"weights": jnp.zeros((hidden or width, classes)), "bias": jnp.zeros(classes)}
    if hidden:
        parameters["hidden"] = jax.random.normal(key, (width, hidden)) / 4
    optimizer = optax.adam(optax.cosine_decay_schedule(learning_rate, iterations))

    def step(state: tuple, i: Array) -> tuple[tuple, Array]:
        value, gradient = jax.value_and_grad(loss)(state[0], i)
        updates, moments = optimizer.update(gradient, state[1])
        return (optax.apply_updates(state[0], updates), moments), value

    start = parameters, optimizer.init(parameters)
    (parameters, _), losses = jax.lax.scan(step, start, jnp.arange(iterations))
    model = build(parameters)
    return model, _probabilities(model, xt), losses


@method()
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    penalty: Annotated[str, words("graph", "jacobian", "consistency", "none")] = "graph",
    smoothness: NonNegative = 3.0,
    ridge: Positive = 1.0,
    hidden: Whole = 0,
    neighbors: Count = 10,
    radius: Positive = 0.2,
    iterations: Count = 100,
    learning_rate: Positive = 0.1,
    preprocess: Preprocess = "standardize",
    seed: Whole = 0,
) -> Fit:
    """Minimises the source's cross-entropy plus a penalty on the target, by full-batch Adam.

    The scores are probabilities, and `details["loss"]` is the loss at each step.

    Args:
        x_source: Raw source features.
        onehot: The source's labels.
        x_target: Raw target features.
        penalty: `"graph"`, `"jacobian"`, `"consistency"` or `"none"`.
        smoothness: The penalty's weight, reached gradually over the training.
        ridge: The weight of the squared parameters, against the summed cross-entropy.
        hidden: The width of the hidden layer, or 0 for a linear classifier.
        neighbors: The number of neighbours in the graph penalty.
        radius: The length of a perturbation of a preprocessed row, in the other two penalties.
        iterations: The number of steps.
        learning_rate: Adam's first step size, which decays along a cosine.
        preprocess: `"standardize"` each domain, `"unit"` rows, or `"none"`.
        seed: Of the hidden layer's first weights, and of the Jacobian's probes.
    """
    xs, xt, scaler = scale_domains(x_source, x_target, preprocess)
    arrays = pad_rows(xs), pad_rows(onehot, CLASSES), pad_rows(xt)
    real, classes = padding.real(len(xt), len(arrays[2])), onehot.shape[1]
    settings = penalty, smoothness, ridge, hidden, neighbors, radius, iterations, learning_rate
    model, scores, losses = _train(*arrays, real, scaler, *settings, seed)
    weights = resized(model.weights, len(model.weights), classes)
    bias = resized(model.bias, classes)
    model = dataclasses.replace(model, weights=weights, bias=bias)
    return finish(resized(scores, len(xt), classes), model, loss=losses)
