"""Time, memory and accuracy as the rows grow: python -m benchmarks.scale idsp,auto 2000,200000

Each case has a process of its own, so that its peak memory is its own; that includes the
inputs. `plain` as a method is `plain.idsp`, and `wide` is IDSP on 10,000 + 5,000 rows of 2,048.
"""

import itertools
import multiprocessing
import sys

import numpy as np

import pda_jax
from benchmarks import plain
from benchmarks.common import grown, peak_gib, row, seconds


def measure(method: str, rows: int) -> None:
    name, (x_source, y_source, x_target), truth, _ = grown(rows, 2048 if method == "wide" else 256)
    if method == "wide":
        x_target, truth = x_target[: rows // 4], truth[: rows // 4]
    labels = np.empty_like(truth)

    def call() -> None:
        if method == "plain":
            labels[:] = plain.idsp(x_source, y_source, x_target).argmax(axis=1)
        else:
            labels[:] = pda_jax.adapt(
                x_source, y_source, x_target, method.replace("wide", "idsp")
            ).labels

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
