"""Loops for `composed` functions: Python's when they are stepped through, and XLA's in a jit."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from pda_jax.ops.pure import runner


def iterate[State](
    step: Callable[[State], State],
    state: State,
    rounds: int,
    done: Callable[[State], Any],
    record: Callable[[State], Any],
) -> tuple[State, Any]:
    """Repeats `step` until `done`. Returns the last state, and a record of each of the rounds.

    A round after the end repeats the last record. Unlike a `while_loop`, this has a gradient.
    """
    if runner.get().staged:
        records = []
        for _ in range(rounds):
            state = state if done(state) else step(state)
            records.append(record(state))
        return state, jax.tree.map(lambda *parts: np.stack(parts), *records)

    def advance(state: State, _: None) -> tuple[State, Any]:
        state = jax.lax.cond(done(state), lambda same: same, step, state)
        return state, record(state)

    return jax.lax.scan(advance, state, length=rounds)


def when[State](condition: Any, make: Callable[[], State], otherwise: State) -> State:
    """Returns what `make` does if the condition holds. Stepped through, it compiles only then."""
    if runner.get().staged:
        return make() if condition else otherwise
    return jax.lax.cond(condition, make, lambda: otherwise)


def pick[State](index: Any, items: list[State]) -> State:
    """Returns one of several items of one shape."""
    if runner.get().staged:
        return items[int(index)]
    return jax.tree.map(lambda *parts: jax.numpy.stack(parts)[index], *items)


def each(function: Callable[[Any], Any], items: list) -> Any:
    """Applies a function to items of one shape, and stacks the results."""
    if runner.get().staged:
        return jax.tree.map(lambda *parts: np.stack(parts), *map(function, items))
    return jax.lax.map(function, jax.tree.map(lambda *parts: jax.numpy.stack(parts), *items))
