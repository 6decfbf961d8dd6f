"""Running each variant on each task: once, and shared among hosts and devices."""

import concurrent.futures
import contextlib
import json
import pathlib
import threading
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from pda_jax.data import Domain
from pda_jax.experiments import knowing
from pda_jax.experiments.bench import variants
from pda_jax.experiments.bench.protocols import Task
from pda_jax.host import files
from pda_jax.sweeps.checkpoints import code_version, fingerprint

Row = dict[str, Any]


def _figures(task: Task, source: Domain, target: Domain, labels: np.ndarray, rejected: Any) -> Row:
    """The H-score is the harmonic mean of accuracy by shared class and of the others' recall."""
    truth, classes = np.asarray(target.labels), np.unique(np.asarray(source.labels))
    right = knowing.is_right(labels, target, rejected, classes)
    figures: Row = {"classes": len(np.unique(truth)), "accuracy": float(right.mean())}
    if task.is_open:
        shared = np.mean([right[truth == c].mean() for c in np.intersect1d(truth, classes)])
        new = right[~np.isin(truth, classes)].mean()
        figures["h_score"] = float(2 * shared * new / max(shared + new, 1e-9))
    drawn = "; ".join(map(str, np.unique(truth).tolist()))
    return figures | {"rows": len(truth), "target_classes": drawn}


@contextlib.contextmanager
def _naming(task: Task, variant: variants.Variant) -> Iterator[None]:
    """Makes a refusal say which cell of the table it is of."""
    try:
        yield
    except (ValueError, MemoryError, FloatingPointError) as error:
        error.add_note(f"This is {variant.name} on {task.name}.")
        raise


def _fitted(task: Task, listed: list[variants.Variant], folder: pathlib.Path) -> list[Row]:
    """Returns a row for each variant, from its checkpoint if this data and code have one."""
    (source, target), rows = task.load(), []
    source_key = fingerprint(_arrays(source), code_version())
    data = fingerprint(_arrays(target), [source_key, task.is_open])
    for variant in listed:
        key = fingerprint((), [data, variant.identity(source, target, task.draw)])
        path = folder / f"{key}.json"
        row = None
        with contextlib.suppress(OSError, ValueError):
            row = json.loads(path.read_text("utf-8"))
        if not isinstance(row, dict) or not {"accuracy", "seconds"} <= row.keys():
            started = time.perf_counter()
            with _naming(task, variant):
                found = variant.labels(source, source_key, target.features, task.draw, task.is_open)
            seconds = round(time.perf_counter() - started, 3)
            row = _figures(task, source, target, *found) | {"seconds": seconds}
            files.write_json(path, row)
        rows.append({"method": variant.name} | row)
    return rows


def _arrays(domain: Domain) -> tuple[np.ndarray, ...]:
    x = domain.features
    parts = [x.data, x.indices, x.indptr] if hasattr(x, "indptr") else [x]
    return tuple(np.ascontiguousarray(part) for part in (*parts, domain.labels))


def _swept(
    task: Task, variant: variants.Variant, folder: pathlib.Path
) -> tuple[list[Row], list[Row]]:
    """Returns the rows of a sweep's chosen and best points, and all its points."""
    (source, target), started = task.load(), time.perf_counter()
    with _naming(task, variant):
        swept = variant.sweep(source, target.features, folder)
    scored, chosen = swept.accuracy(target.labels), swept.best_index
    seconds = {"seconds": round(time.perf_counter() - started, 3)}
    picks: dict[str, Any] = {
        variant.name: chosen,
        f"{variant.name} (best point)": np.unravel_index(scored.argmax(), scored.shape),
    }
    rows = [
        {"method": name}
        | _figures(task, source, target, swept.classes[swept.predicted[at]], False)
        | seconds
        for name, at in picks.items()
    ]
    return rows, [{"method": variant.name} | point for point in swept.table(accuracy=scored)]


def _from_all_hosts(own: list) -> list:
    if jax.process_count() == 1:
        return own
    from jax.experimental.multihost_utils import process_allgather

    text = json.dumps(own).encode()
    size = int(process_allgather(np.int32(len(text))).max())
    gathered = process_allgather(np.frombuffer(text.ljust(size), np.uint8))
    return [item for row in gathered for item in json.loads(row.tobytes())]


def run(tasks: list[Task], config: ConfigDict, folder: pathlib.Path) -> tuple[list[Row], list[Row]]:
    """Returns a row for each task and method, and one for each point of a sweep."""
    from tqdm.auto import tqdm

    _from_all_hosts([])  # Hosts connect at their first exchange, and wait only briefly for it.
    own = [*enumerate(tasks)][jax.process_index() :: jax.process_count()]
    queue, stop, devices = iter(own), threading.Event(), jax.local_devices()

    def work(device: Any) -> list:
        listed, done = [variant for variant in variants.listed(config) if not variant.grid], []
        with jax.default_device(device):
            while listed and not stop.is_set() and (job := next(queue, None)):
                done.append([job[0], _fitted(job[1], listed, folder)])
                bar.update()
        return done

    with (
        tqdm(total=len(own), unit="task", leave=False) as bar,
        concurrent.futures.ThreadPoolExecutor() as pool,
    ):
        helpers = [pool.submit(work, device) for device in devices[1:]]
        try:
            done = work(devices[0] if helpers else None)
        finally:
            stop.set()
        fitted = dict(
            _from_all_hosts(done + [item for helper in helpers for item in helper.result()])
        )

    rows, points, listed = [], [], variants.listed(config)
    for i, task in enumerate(tasks):
        label = {"group": task.group, "task": task.name, "draw": task.draw}
        found = iter(fitted.get(i, ()))
        for variant in listed:  # A sweep shares itself among all devices and hosts.
            new, swept = _swept(task, variant, folder) if variant.grid else ([next(found)], [])
            rows += [label | row for row in new]
            points += [label | point for point in swept]
    return rows, points
