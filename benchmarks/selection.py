"""Label-free criteria on IDSP's 1,000-point grid: python -m benchmarks.selection wide_suite

The library keeps only the winner, so the others are defined here.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import entr

from benchmarks.common import suite
from pda_jax.api.task import Task
from pda_jax.experiments import config, tables
from pda_jax.host.stages import staged
from pda_jax.methods import idsp
from pda_jax.ops.kernels import cosine
from pda_jax.ops.preprocessing import unit_sum
from pda_jax.sweeps import selection


@jax.jit
@jax.vmap
def from_scores(scores: jax.Array) -> dict[str, jax.Array]:
    p = unit_sum(jnp.clip(scores / jnp.abs(scores).max(axis=1, keepdims=True), 1e-3) ** 3)
    rows = np.arange(0, len(p), max(len(p) // 200, 1))
    similarity = cosine(p[rows], p).at[np.arange(len(rows)), rows].set(-jnp.inf)
    return {
        "labels": scores.argmax(axis=1),
        "information": entr(p.mean(axis=0)).sum() - entr(p).sum(axis=1).mean(),
        "density": entr(jax.nn.softmax(similarity / 0.05)).sum(axis=1).mean(),
    }


def accuracies(inputs: tuple, truth: np.ndarray) -> dict[str, float]:
    task = Task(inputs[0], np.float32(inputs[1][:, None] == np.unique(inputs[1])), inputs[2])
    grid = {name: values for name, values in config.load("idsp_sweep").grid.items() if values}
    with staged(pads=False):
        plan = idsp.grid.plan(task, grid, idsp.fit.arguments({}))
        points = [{name: values[i] for name, values in plan.points.items()} for i in range(100)]
        scores = [plan.solve(plan.shared, point) for point in points]
        neighbors = selection.target_neighbors(task.x_target)
    parts = [*map(from_scores, scores)]
    criteria = jax.tree.map(lambda *x: np.concatenate(x), *parts)
    labels, classes = criteria.pop("labels"), task.onehot.shape[1]

    votes = np.stack([(labels == c).mean(axis=0) for c in range(classes)], axis=1)
    criteria["consensus"] = votes[np.arange(len(truth)), labels].mean(axis=1)
    criteria["ours"] = selection.criterion(labels, neighbors)
    entropy = [entr(np.bincount(x, minlength=classes) / len(x)).sum() for x in labels]
    criteria["modularity"] = criteria["ours"] - np.array(entropy) / 10
    accuracy = criteria["best point"] = (np.unique(inputs[1])[labels] == truth).mean(axis=1)
    return {name: accuracy[values.argmax()] for name, values in criteria.items()}


if __name__ == "__main__":
    rows = []
    for task in suite(sys.argv[1]):
        found = accuracies(task.inputs, task.truth)
        rows += [{"group": task.group, "method": k, "accuracy": v} for k, v in found.items()]
    print(tables.markdown(tables.cells_of(tables.tabulate(rows))))
