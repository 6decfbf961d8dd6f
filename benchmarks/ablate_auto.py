"""`auto` without each of its parts: python -m benchmarks.ablate_auto field_suite

Targets are cut to 500 rows and sources to 1,500, to keep it short.
"""

import sys

import numpy as np

from benchmarks import suites
from benchmarks.common import row
from pda_jax.diagnosis import sample
from pda_jax.host.stages import staged
from pda_jax.methods import auto

WITHOUT = {
    "nothing": {},
    "the first reading": {"odds": (-99.0, -1.3, 0.0)},
    "the second reading": {"odds": (0.0, -99.0, 0.0)},
    "the third reading": {"odds": (0.0, -1.3, -99.0)},
    "weighing": {"parsimony": 0.0, "decisiveness": 0.0, "completeness": 0.0},
    "doubting the shift": {"shift_doubt": 0.0, "column_doubt": 0.0},
    "the discount of hubs": {"hubs": 0.0},
    "the prior": {"prior": 0.0},
}

if __name__ == "__main__":
    found: dict[str, dict[str, list]] = {name: {} for name in WITHOUT}
    for task in suites.tasks(sys.argv[1]):
        xs, ys, xt, yt = suites.arrays(task)
        source, target = sample(len(xs), 1500), sample(len(xt), 500)
        classes = np.unique(ys)
        arrays = xs[source], np.float32(ys[source, None] == classes), xt[target]
        with staged():
            for name, changes in WITHOUT.items():
                scores = auto.fit(*arrays, recipe=auto.Recipe(**changes)).scores
                accuracy = 100 * np.mean(classes[scores.argmax(axis=1)] == yt[target])
                for kind in ("all", task.get("kind", "partial")):
                    found[name].setdefault(kind, []).append(accuracy)
    row("without", *found["nothing"])
    for name, kinds in found.items():
        row(name, *(f"{np.mean(values):.1f}" for values in kinds.values()))
