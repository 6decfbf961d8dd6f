"""What choosing among 36 points of IDSP is worth: python -m benchmarks.selection wide_suite 1

A second argument is the seed of new class draws. The library's criterion is `ours`.
"""

import sys

import numpy as np

import pda_jax
from benchmarks.common import row, suite
from pda_jax.host.stages import staged
from pda_jax.sweeps import selection

GRID = {"ridge": [0.01, 0.1, 1.0], "smoothness": [0.1, 1.0, 5.0, 20.0], "neighbors": [3, 5, 10]}


def accuracies(inputs: tuple, truth: np.ndarray) -> dict[str, float]:
    swept = pda_jax.sweep(*inputs, grid=GRID, progress=False)
    accuracy = swept.accuracy(truth)
    with staged():
        neighbors = selection.target_neighbors(inputs[2])
    modularity = np.apply_along_axis(selection.modularity, -1, swept.predicted, neighbors)
    criteria = {
        "modularity": modularity,
        "auto's probabilities": swept.criterion - selection.MODULARITY * modularity,
        "ours": swept.criterion,
        "best point": accuracy,
    }
    default = accuracy[tuple(GRID[name].index(swept.defaults[name]) for name in GRID)]
    return {"default": default} | {name: accuracy.flat[v.argmax()] for name, v in criteria.items()}


if __name__ == "__main__":
    draws = {"protocol": "partial", "draws": 1, "seed": int(sys.argv[2])} if sys.argv[2:] else {}
    groups: dict[str, list] = {}
    for task in suite(sys.argv[1], **draws):
        groups.setdefault(task.group, []).append(found := accuracies(task.inputs, task.truth))
    means = np.mean(
        [np.mean([[*f.values()] for f in group], axis=0) for group in groups.values()], axis=0
    )
    row(
        *sys.argv[1:],
        *(f"{name} {100 * mean:.1f}" for name, mean in zip(found, means, strict=True)),
    )
