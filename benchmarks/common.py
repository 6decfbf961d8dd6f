"""What the benchmarks share. They find the data through PDA_JAX_DATA."""

import os
import pathlib
import resource
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pda_jax.experiments.bench import protocols
from pda_jax.experiments.config import for_benchmark


class Task(NamedTuple):
    name: str
    inputs: tuple[np.ndarray, np.ndarray, np.ndarray]
    truth: np.ndarray
    group: str = ""


def folder() -> pathlib.Path:
    return pathlib.Path(os.environ["PDA_JAX_DATA"], "data")


def suite(name: str, **fields: Any) -> Iterator[Task]:
    """Yields a benchmark's tasks. The `fields` are those of `config.benchmark`."""
    config = for_benchmark(name)
    config.benchmark.update(folder=str(folder()), **fields)
    for task in protocols.tasks(config):
        source, target = task.load()
        yield Task(
            task.name, (source.features, source.labels, target.features), target.labels, task.group
        )


def office_task(name: str) -> Task:
    return next(task for task in suite("office31") if task.name == name)


def grown(rows: int, width: int = 256) -> Task:
    """Amazon to webcam, reduced to `width` columns and resampled with noise, half as target."""
    rng = np.random.default_rng(0)
    _, (x_source, y_source, x_target), truth, _ = office_task("amazon → webcam")
    pooled = np.vstack([x_source, x_target])
    if width < pooled.shape[1]:
        pooled = pooled @ np.linalg.qr(rng.normal(size=(pooled.shape[1], width)))[0].astype(
            np.float32
        )

    def grow(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chosen = rng.integers(len(x), size=rows // 2)
        noise = rng.standard_normal((rows // 2, width), np.float32)
        noise *= pooled.std(axis=0) / 2
        noise += x[chosen]
        return noise, y[chosen]

    source, target = grow(pooled[: len(x_source)], y_source), grow(pooled[len(x_source) :], truth)
    return Task(f"{rows:,} rows", (*source, target[0]), target[1])


def seconds(function: Callable[[], Any], repeats: int = 1) -> float:
    """Returns the median time of a call."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def peak_gib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def row(*cells: Any) -> None:
    """Prints a line of a Markdown table."""
    texts = [
        f"{c:.3g}"
        if isinstance(c, float) and c < 1000
        else f"{c:.0f}"
        if isinstance(c, float)
        else str(c)
        for c in cells
    ]
    print("|", " | ".join(texts), "|", flush=True)
