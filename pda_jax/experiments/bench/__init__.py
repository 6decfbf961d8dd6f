"""Benchmarks: every task of a protocol for the chosen methods, as a table to publish."""

import time

from ml_collections import ConfigDict

from pda_jax.experiments import workdir
from pda_jax.experiments.bench import jobs, layouts, protocols, tables, variants
from pda_jax.host import files
from pda_jax.ops.choices import require_known


def run(config: ConfigDict, folder: workdir.Workdir) -> None:
    benchmark, started = config.benchmark, time.perf_counter()
    names = [variant.name for variant in variants.listed(config)]
    require_known(baseline := benchmark.baseline or names[0], names, "benchmark.baseline")
    tasks = protocols.tasks(config)
    rows, points = jobs.run(tasks, config, folder / "checkpoint")

    table = tables.Table(rows, baseline)
    is_paper = benchmark.protocol == "paper" and not benchmark.classes
    for entry in (
        layouts.published(benchmark.name, benchmark.features, benchmark.closed) if is_paper else ()
    ):
        if entry["variant"] in names:
            # A published mean is of all the tasks.
            figures = {
                k: v for k, v in entry["accuracy"].items() if k != "mean" or not benchmark.domains
            }
            table.cite(f"{entry['variant']} (published)", figures, entry["note"])

    folder.begin()
    workdir.write_rows(folder / "tasks.csv", rows)
    if points:
        workdir.write_rows(folder / "sweep.csv", points)
    workdir.write_rows(folder / "table.csv", table.records())
    curve = table.by_classes() if len(protocols.counts(benchmark)) > 1 else None
    if curve:
        workdir.write_rows(folder / "curve.csv", curve.records("classes")[:-1])
    files.write_text(folder / "table.md", text := table.markdown())
    files.write_text(folder / "table.tex", table.latex())
    means = {name: cells["mean"].value / 100 for name, cells in table.measured.items()}
    workdir.write_metrics(
        folder, {table.measure: means, "seconds": {"total": time.perf_counter() - started}}
    )
    print(f"{text}\nOutput: {folder.folder}", flush=True)
    if config.report:
        from pda_jax.report import pages

        page = pages.table_page(benchmark.name or benchmark.folder, table, curve)
        files.write_text(folder / "report.html", page)
