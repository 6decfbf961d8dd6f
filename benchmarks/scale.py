"""Time, memory and accuracy as the rows grow: python -m benchmarks.scale idsp,auto 2000,200000

Each case has a process of its own, so that its peak memory is its own; that includes the
inputs. `plain` as a method is `plain.idsp`, `wide` is IDSP at width 2,048 with half the target,
and `sparse` is `auto` on synthetic counts of 30,000 genes.
"""

import itertools
import multiprocessing
import sys

import numpy as np
import scipy.sparse

import pda_jax
from benchmarks import plain
from benchmarks.common import Task, grown, peak_gib, row, seconds


def counts(rows: int, genes: int = 30_000, types: int = 20, reads: int = 1_550) -> Task:
    """Cells whose reads fall on a twentieth of the genes. The target has half of the types."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(0, 0.5, (types, genes))

    def cells(labels: np.ndarray, gains: np.ndarray) -> scipy.sparse.csr_array:
        columns = np.empty((len(labels), reads), np.int32)
        for label, odds in enumerate(rates * gains):
            size = np.sum(labels == label), reads
            columns[labels == label] = rng.choice(genes, size, p=odds / odds.sum())
        starts = np.arange(len(labels) + 1, dtype=np.int32) * reads
        x = scipy.sparse.csr_array((np.ones(columns.size, np.float32), columns.ravel(), starts))
        x.sum_duplicates()
        return x

    labels, truth = rng.integers(0, types, rows // 2), rng.integers(0, types // 2, rows // 2)
    source, target = cells(labels, np.ones(genes)), cells(truth, rng.lognormal(0, 0.3, genes))
    return Task(f"{rows:,} cells", (source, labels, target), truth)


def measure(method: str, rows: int) -> None:
    task = counts(rows) if method == "sparse" else grown(rows, 2048 if method == "wide" else 256)
    name, (x_source, y_source, x_target), truth, _ = task
    if method == "wide":
        x_target, truth = x_target[: rows // 4], truth[: rows // 4]
    labels = np.empty_like(truth)

    def call() -> None:
        if method == "plain":
            labels[:] = plain.idsp(x_source, y_source, x_target).argmax(axis=1)
        else:
            ours = {"wide": "idsp", "sparse": "auto"}.get(method, method)
            labels[:] = pda_jax.adapt(x_source, y_source, x_target, ours).labels

    first, memory = seconds(call), peak_gib()
    warm = seconds(call) if first < 30 and method != "plain" else ""
    row(method, name, first, warm, memory, f"{np.mean(labels == truth):.1%}")


if __name__ == "__main__":
    row("method", "size", "first call, s", "warm, s", "peak GiB", "accuracy")
    for rows, method in itertools.product(sys.argv[2].split(","), sys.argv[1].split(",")):
        process = multiprocessing.get_context("spawn").Process(
            target=measure, args=(method, int(rows))
        )
        process.start()
        process.join()
