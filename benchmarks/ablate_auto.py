"""`auto` without each of its parts, on class draws of its own: python -m benchmarks.ablate_auto

Classes are redrawn for every second task of the wide suite. The others give targets of
one class, two classes and 12 rows, and sensor-like tables are simulated.
"""

from collections.abc import Iterator

import jax
import numpy as np
from pda_jax.task import encode

import pda_jax
from benchmarks.common import Task, folder, load, suite
from pda_jax import machine
from pda_jax.data import benchmarks
from pda_jax.experiments import tables
from pda_jax.methods import auto, defaults

WITHOUT = {
    "nothing": {},
    "target centring": {"gate": -10.0},
    "the gate": {"gate": 10.0},
    "whitening": {"shrinkage": 1e4},
    "target covariance": {"target_covariance": 0.0},
    "source recentring": {"recentring": 0.0},
    "the constant column": {"lift": 0.0},
    "sharp votes": {"sharpness": 1.0},
    "target centres": {"own_centres": 0.0},
    "their pull to the source": {"pull": 0.0},
    "the prior": {"prior": 0.0},
    "its saturation": {"saturation": 100.0},
    "the graph": {"smoothness": 0.0},
    "anchoring": {"anchoring": 0.0},
    "trust": {"trust": 0.0},
}


def sensor_table(rng: np.random.Generator) -> Task:
    """Six classes in 8 columns whose scales span 10,000; the target has three, and has drifted."""
    centres, mixing, scales = (
        rng.normal(size=(6, 8)),
        rng.normal(size=(8, 8)),
        np.logspace(-2, 2, 8),
    )
    labels = np.arange(600) % 6, np.arange(300) % 3
    source, target = ((2 * centres[y] + rng.normal(size=(len(y), 8))) @ mixing for y in labels)
    target += source.std(axis=0) * rng.normal(size=8) / 2
    return Task("", (source * scales, labels[0], target * scales), labels[1], "tables")


def tasks() -> Iterator[Task]:
    rng = np.random.default_rng(7)
    for i, task in enumerate(benchmarks.tasks("wide_suite", folder(), "", closed=False)):
        classes = rng.permutation(len(np.unique(task.load()[0].labels)))
        small = [("one class", [100]), ("two classes", [100] * 2), ("12 rows", [4] * 3)][i % 3]
        group, rows = ("draws", task.rows_per_class) if i % 2 else small
        yield load(task._replace(group=group, classes=classes[: len(rows)], rows_per_class=rows))
    yield from (task._replace(group="31 to 10") for task in suite("office31"))
    yield from (sensor_table(rng) for _ in range(20))


def measure(task: Task) -> dict[str, float]:
    arrays, found = encode(*task.inputs).arrays, {}
    for name, changes in WITHOUT.items():
        recipe = auto.Recipe(**{k: v for k, v in changes.items() if k != "smoothness"})
        settings = defaults("auto") | {k: v for k, v in changes.items() if k == "smoothness"}
        scores = machine.tuned(auto.fit_large)(*arrays, recipe=recipe, **settings).scores
        found[name] = np.mean(np.argmax(scores, axis=1) == task.truth)
    unadapted = pda_jax.adapt(*task.inputs, "no_adaptation").labels
    if task.group != "tables":
        jax.clear_caches()
    return found | {"adaptation": np.mean(unadapted == task.truth)}


if __name__ == "__main__":
    rows = [
        {"group": name, "method": task.group, "accuracy": value}
        for task in tasks()
        for name, value in measure(task).items()
    ]
    print(tables.markdown(tables.cells_of(tables.tabulate(rows))[:-1]))
