"""One source and one target: a fit, a sweep followed by a fit, or a saved model's labels."""

import contextlib
import dataclasses
import os
import time
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from pda_jax import data, methods
from pda_jax.api import intake
from pda_jax.api.adaptation import adapt
from pda_jax.api.result import Result, load
from pda_jax.diagnosis import diagnose, sample
from pda_jax.experiments import knowing, scripts, summary, workdir
from pda_jax.experiments.config import options
from pda_jax.experiments.workdir import Workdir
from pda_jax.host import files
from pda_jax.ops.smoothness import model_smoothness
from pda_jax.sweeps.cross_validation import cross_validate
from pda_jax.sweeps.engine import sweep
from pda_jax.sweeps.swept import Swept

TO_CHECK = 10


def _unadapted(result: Result, source: data.Domain, target: data.Domain) -> np.ndarray | None:
    rows = [intake.rows(domain.features, domain.name, result) for domain in (source, target)]
    path = "large" if result.path == "large" else "auto"
    with contextlib.suppress(ValueError):  # Unit rows would erase these few columns.
        return adapt(rows[0], source.labels, rows[1], "no_adaptation", path).labels
    return None


def _choose(
    config: ConfigDict, inputs: tuple, method: Any, settings: dict[str, Any], folder: Workdir
) -> tuple[dict[str, Any], Swept | None]:
    """Returns the metrics that describe a choice of hyperparameters, if the config asks for one."""
    axes = scripts.resolve(config.grid.to_dict()) if config.run == "sweep" else {}
    grid = {name: values for name, values in axes.items() if np.size(values)}
    path = config.method.path
    if config.cross_validate:
        fixed = {k: v for k, v in settings.items() if k not in (grid or ("alpha_p", "alpha_c"))}
        chosen = cross_validate(inputs[0], inputs[1], method, grid, path=path, **fixed)
        return {"chosen": chosen, "chosen_by": "source cross-validation"}, None
    if config.run == "fit":
        return {}, None
    # A changed setting stays, so that `sweep` can refuse one that the grid would override.
    usual = methods.defaults(method)
    fixed = {k: v for k, v in settings.items() if k not in grid or v != usual.get(k)}
    arguments = *inputs, method
    swept = sweep(*arguments, grid=grid, checkpoint=folder / "checkpoint", path=path, **fixed)
    return {"chosen": swept.best, "chosen_by": "agreement with auto"}, swept


def _write(folder: Workdir, result: Result, target: data.Domain, names: dict[Any, str]) -> None:
    if result.own_functions:
        print("There is no model.npz, since a saved model cannot hold your own function.")
    else:
        result.save(folder / "model.npz")
    labels, found = result.classes.tolist(), result.present_classes.tolist()
    rows = [
        {"class": label, "share": round(float(share), 6), "present": label in found}
        | ({"name": names.get(label, label)} if names else {})
        for label, share in zip(labels, result.class_weights, strict=True)
    ]
    workdir.write_rows(folder / "classes.csv", rows)
    workdir.write_predictions(folder, target, result)


def run(config: ConfigDict, folder: Workdir) -> None:
    settings = scripts.resolve(config.method.to_dict())
    method, path = settings.pop("name"), settings.pop("path")
    settings = methods.find(method).resolve(settings)  # Before the files, which may be slow.
    started = time.perf_counter()
    source, target = data.read_domains(config.data.source, config.data.target, options(config.data))
    if config.data.target_classes:
        target = knowing.cut(target, config.data.target_classes)
    inputs = source.features, source.labels, target.features
    told = knowing.arguments(config, source, target)
    seconds, started = {"read": time.perf_counter() - started}, time.perf_counter()

    possible = knowing.possible_rows(source, told)
    choosing = possible.features, possible.labels, target.features
    metrics, swept = _choose(config, choosing, method, settings, folder)
    settings |= metrics.get("chosen", {})
    result = adapt(
        source.features, source.labels, target.features, method, path, **told, **settings
    )
    result = dataclasses.replace(
        result, columns=source.columns, reading=source.settled | target.settled
    )
    diagnosis, to_check = diagnose(result, *inputs), result.to_check(TO_CHECK)
    seconds["fit"] = time.perf_counter() - started
    folder.begin()
    _write(folder, result, target, source.class_names)
    workdir.write_to_check(to_fill := folder / "to_check.csv", target, result, to_check)

    target, unadapted, scored = knowing.for_scoring(target, result), None, {}
    metrics |= knowing.scores(result, target) | {"path": result.path, "converged": result.converged}
    if target.labels is not None:
        if (unadapted := _unadapted(result, source, target)) is not None:
            metrics["accuracy_no_adaptation"] = float(knowing.is_right(unadapted, target).mean())
        if swept:
            scored["accuracy"] = points = swept.accuracy(target.labels, target.scored)
            metrics["regret"] = float(points.max() - points[swept.best_index])
    if swept:
        task = {"task": f"{source.name} → {target.name}"}
        workdir.write_rows(folder / "sweep.csv", [task | row for row in swept.table(**scored)])
    metrics |= {"expected_accuracy": result.expected_accuracy, "sure": diagnosis.sure}
    metrics |= {"agreement": diagnosis.agreement, "known_rows": len(result.known_rows)}
    metrics |= {"columns": {"source": source.notes, "target": target.notes}, "seconds": seconds}
    if config.smoothness_radius > 0:
        rows = intake.rows(target.features[sample(len(target.ids), 1000)], target.name, result)
        smoothness = model_smoothness(result.model, rows, config.smoothness_radius)
        metrics["model_smoothness"] = float(smoothness)
    workdir.write_metrics(folder, metrics)
    lines = summary.verdict(result, diagnosis, source.class_names)
    lines |= summary.advice(result, target, to_check, str(to_fill))
    lines |= summary.facts(result, source, target, metrics)
    summary.show(lines | {"Output": str(folder.folder)})

    if config.report:
        from pda_jax.report import pages  # Last, since matplotlib is slow to import.

        extras = to_check, unadapted, swept, scored.get("accuracy")
        files.write_text(
            page := folder / "report.html", pages.run_page(lines, result, source, target, *extras)
        )
        summary.show({"Report": str(page)})


def predict(config: ConfigDict, folder: Workdir) -> None:
    if not config.model or not config.data.target:
        raise ValueError(
            "Set --config.model to a model.npz, and --config.data.target to the new rows."
        )
    fitted, given = load(os.path.expanduser(config.model)), vars(options(config.data))
    chosen: Any = {name: v for name, v in given.items() if v != getattr(data.Options, name)}
    reading = dataclasses.replace(data.Options(), **fitted.reading | chosen)
    precise = fitted.origin is not None
    target = data.read_target(config.data.target, fitted.width, fitted.columns, reading, precise)
    target, result = data.align_labels(target, fitted.classes), fitted.predicted(target.features)

    folder.begin()
    workdir.write_predictions(folder, target, result)
    workdir.write_metrics(folder, metrics := knowing.scores(result, target))
    lines = {"Labelled": f"{target.name}: {len(target.ids):,} rows, by {result.method}"}
    lines |= summary.columns(target=target) | {"Sure": summary.sure(result.confidence)}
    summary.show(lines | summary.accuracy(metrics) | {"Output": str(folder.folder)})
