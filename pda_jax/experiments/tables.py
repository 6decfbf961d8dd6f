"""Every task of a benchmark for the chosen methods, as a table beside the published figures."""

import pathlib
import time
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from pda_jax.data import Domain, benchmarks
from pda_jax.data.domain import items
from pda_jax.experiments import workdir
from pda_jax.experiments.single import accuracy
from pda_jax.experiments.variants import Variant
from pda_jax.host import files
from pda_jax.ops.choices import require_known

Table = dict[str, dict[str, float]]  # Percentages, by column and then by row.


def _score(
    variant: Variant, source: Domain, target: Domain, folder: workdir.Workdir
) -> tuple[dict[str, float], list[dict[str, Any]]]:
    """Returns the accuracy under each of a variant's columns, and a sweep's rows."""
    name = variant.name
    if not variant.grid:
        return {name: accuracy(variant.labels(source, target.features), target)}, []
    swept = variant.sweep(source, target.features, folder / "checkpoint")
    scored = swept.accuracy(target.labels)
    columns = {name: scored[swept.best_index], f"{name} (best point)": scored.max()}
    return columns, swept.table(accuracy=scored)


def tabulate(rows: list[dict[str, Any]]) -> Table:
    """Averages the tasks of each group, and then the groups."""
    grouped: dict[str, dict[str, list[float]]] = {}
    for row in rows:
        grouped.setdefault(row["method"], {}).setdefault(row["group"], []).append(row["accuracy"])
    table = {
        m: {g: 100 * float(np.mean(v)) for g, v in groups.items()} for m, groups in grouped.items()
    }
    return {m: column | {"mean": float(np.mean([*column.values()]))} for m, column in table.items()}


def cells_of(table: Table) -> list[list[str]]:
    rows = [
        [name, *(f"{column[name]:.2f}" if name in column else "" for column in table.values())]
        for name in next(iter(table.values()))
    ]
    return [["task", *table], *rows]


def markdown(cells: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        for row in (cells[0], rule, *cells[1:])
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def run(config: ConfigDict, folder: workdir.Workdir) -> None:
    from tqdm.auto import tqdm

    benchmark = config.benchmark
    require_known(benchmark.name, [*benchmarks.BENCHMARKS, *benchmarks.SUITES], "benchmark")
    variants = [Variant(listed, config) for listed in items(benchmark.methods) or [""]]
    if len(names := {variant.name for variant in variants}) < len(variants):
        raise ValueError("Two of benchmark.methods have one name: name them in config.variants.")
    if not benchmark.folder:
        raise ValueError("Set --config.benchmark.folder to the folder that holds the features.")
    data_folder, domains = pathlib.Path(benchmark.folder).expanduser(), items(benchmark.domains)
    tasks = list(
        benchmarks.tasks(benchmark.name, data_folder, benchmark.features, benchmark.closed, domains)
    )
    if not tasks:
        raise ValueError(f"No task lies within benchmark.domains={benchmark.domains!r}.")

    rows, points = [], []
    started = time.perf_counter()
    for task in tqdm(tasks, unit="task", leave=False):
        source, target = task.load()
        source = source._replace(name=f"{task.source}, {len(source.ids)} rows")
        label = {"group": task.group, "task": task.name}
        for variant in variants:
            scores, swept = _score(variant, source, target, folder)
            rows += [label | {"method": k, "accuracy": float(v)} for k, v in scores.items()]
            points += [label | {"method": variant.name} | point for point in swept]

    measured = tabulate(rows)
    table, notes = dict(measured), []
    for entry in benchmarks.published(benchmark.name, benchmark.features, benchmark.closed):
        if entry["variant"] in names:
            column = f"{entry['variant']} (published)"
            # A published mean is of all the tasks.
            table[column] = {
                k: v for k, v in entry["accuracy"].items() if k != "mean" or not domains
            }
            notes.append(f"{column}: {entry['note']}.")
    cells = cells_of(table)
    text = markdown(cells) + "".join(f"\n{note}\n" for note in notes)

    folder.begin()
    workdir.write_rows(folder / "tasks.csv", rows)
    if points:
        workdir.write_rows(folder / "sweep.csv", points)
    files.write_csv(folder / "table.csv", cells[0], cells[1:])
    files.write_text(folder / "table.md", text)
    means = {name: column["mean"] / 100 for name, column in measured.items()}
    workdir.write_metrics(
        folder, {"accuracy": means, "seconds": {"total": time.perf_counter() - started}}
    )
    print(f"{text}\nOutput: {folder.folder}", flush=True)
    if config.report:
        from pda_jax.report import pages

        files.write_text(
            folder / "report.html", pages.table_page(benchmark.name, cells, notes, measured)
        )
