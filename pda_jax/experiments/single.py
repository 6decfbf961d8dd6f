"""One source and one target: a fit, a sweep followed by a fit, or a saved model's labels."""

import dataclasses
import pathlib
import time
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from pda_jax import data, methods
from pda_jax.api.adaptation import adapt
from pda_jax.api.result import Result, load
from pda_jax.data.benchmarks import keep_rows
from pda_jax.diagnosis import diagnose, sample
from pda_jax.experiments import scripts, summary, workdir
from pda_jax.experiments.config import items, options
from pda_jax.host import files
from pda_jax.ops.choices import require_known
from pda_jax.ops.smoothness import model_smoothness
from pda_jax.sweeps.cross_validation import cross_validate
from pda_jax.sweeps.engine import sweep
from pda_jax.sweeps.swept import Swept


def accuracy(labels: np.ndarray, target: data.Domain) -> float:
    return float(np.mean((labels == target.labels)[target.scored]))


def _cut(target: data.Domain, classes: list[str]) -> data.Domain:
    """Makes a partial task of a labelled target."""
    if target.labels is None:
        raise ValueError(f"data.target_classes needs labels, and {target.name} has none.")
    names = target.labels.astype(str)
    for name in classes:
        require_known(name, np.unique(names).tolist(), "class in data.target_classes:")
    known = True if target.labelled is None else target.labelled
    return keep_rows(target, np.flatnonzero(np.isin(names, classes) & known))


def _choose(
    config: ConfigDict, inputs: tuple, method: Any, settings: dict[str, Any], folder: pathlib.Path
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
    return {"chosen": swept.best, "chosen_by": "modularity and entropy"}, swept


def _write(folder: pathlib.Path, result: Result, target: data.Domain) -> None:
    if result.own_functions:
        print("There is no model.npz, since a saved model cannot hold your own function.")
    else:
        result.save(folder / "model.npz")
    present = np.isin(result.classes, result.present_classes)
    rows = zip(result.classes.tolist(), result.class_weights.round(6), present, strict=True)
    files.write_csv(folder / "classes.csv", ["class", "share", "present"], rows)
    workdir.write_predictions(folder, target.ids, result.labels, result.confidence)


def run(config: ConfigDict, where: files.Path | None) -> pathlib.Path:
    settings = scripts.resolve(config.method.to_dict())
    method, path = settings.pop("name"), settings.pop("path")
    found = methods.find(method)
    settings = found.resolve(settings)  # Before the files, which may be slow to read.
    started = time.perf_counter()
    source, target = data.read_domains(config.data.source, config.data.target, options(config.data))
    if config.data.target_classes:
        target = _cut(target, items(config.data.target_classes))
    inputs, seconds = (
        (source.features, source.labels, target.features),
        {"read": time.perf_counter() - started},
    )

    folder, started = workdir.choose(where, found.name.strip("<>")), time.perf_counter()
    metrics, swept = _choose(config, inputs, method, settings, folder)
    result = adapt(*inputs, method, path, **settings | metrics.get("chosen", {}))
    result = dataclasses.replace(result, columns=source.columns, backbone=config.data.backbone)
    metrics |= {"path": result.path, "converged": result.converged, "seconds": seconds}
    seconds["fit"] = time.perf_counter() - started
    workdir.begin(folder, config)
    _write(folder, result, target)

    unadapted, scored = None, {}
    if target.labels is not None:
        unadapted = adapt(
            *inputs, "no_adaptation", "large" if result.path == "large" else "auto"
        ).labels
        metrics["accuracy"] = accuracy(result.labels, target)
        metrics["accuracy_no_adaptation"] = accuracy(unadapted, target)
        if swept:
            scored["accuracy"] = swept.accuracy(target.labels, target.scored)
            metrics["regret"] = float(
                scored["accuracy"].max() - scored["accuracy"][swept.best_index]
            )
    if swept:
        task = {"task": f"{source.name} → {target.name}"}
        workdir.write_rows(folder / "sweep.csv", [task | row for row in swept.table(**scored)])
    diagnosis = diagnose(result, *inputs)
    metrics |= {"expected_accuracy": result.expected_accuracy, "sure": diagnosis.sure}
    metrics["agreement"] = diagnosis.agreement
    if config.smoothness_radius > 0:
        rows = target.features[sample(len(target.ids), 1000)]
        rows = rows if result.origin is None else rows - result.origin
        smoothness = model_smoothness(result.model, rows, config.smoothness_radius)
        metrics["model_smoothness"] = float(smoothness)
    workdir.write_metrics(folder, metrics)
    lines = summary.verdict(result, diagnosis, target) | summary.facts(
        result, source, target, metrics
    )
    summary.show(lines | {"Output": str(folder)})

    if config.report:
        from pda_jax.report import pages  # Last, since matplotlib is slow to import.

        page = pages.run_page(
            lines,
            result,
            source,
            target,
            diagnosis,
            unadapted,
            swept,
            scored.get("accuracy"),
        )
        files.write_text(folder / "report.html", page)
        summary.show({"Report": str(folder / "report.html")})
    return folder


def predict(config: ConfigDict, where: files.Path | None) -> pathlib.Path:
    if not config.model or not config.data.target:
        raise ValueError(
            "Set --config.model to a model.npz, and --config.data.target to the new rows."
        )
    result = load(config.model)
    reading = dataclasses.replace(
        options(config.data), backbone=result.backbone or config.data.backbone
    )
    target = data.read_target(config.data.target, result.width, result.columns, reading)
    target = data.align_labels(target, result.classes)
    labels, confidence = result.predict_with_confidence(target.features)

    folder = workdir.choose(where, "predict")
    workdir.begin(folder, config)
    workdir.write_predictions(folder, target.ids, labels, confidence)
    metrics = {} if target.labels is None else {"accuracy": accuracy(labels, target)}
    workdir.write_metrics(folder, metrics)
    lines = {"Labelled": f"{target.name}: {len(target.ids):,} rows, by {result.method}"}
    lines["Sure"] = summary.sure(confidence)
    if metrics:
        lines["Accuracy"] = f"{metrics['accuracy']:.1%}"
    summary.show(lines | {"Output": str(folder)})
    return folder
