"""The folder that a run writes into."""

import os
import pathlib
import platform
import tempfile
import time
from typing import Any

import jax
import jaxlib
import numpy as np
from ml_collections import ConfigDict

import pda_jax
from pda_jax.experiments import config as configs
from pda_jax.experiments import scripts
from pda_jax.host import files

OUTPUTS = (
    *("predictions.csv", "classes.csv", "metrics.json", "config.json", "model.npz", "report.html"),
    *("sweep.csv", "tasks.csv", "table.csv", "table.md"),
)


def choose(workdir: files.Path | None, name: str) -> pathlib.Path:
    """Creates the folder, or a new one under `runs/`. Each further host gets its own."""
    if not workdir:
        return _new_folder(pathlib.Path("runs"), f"{name}-")
    folder = pathlib.Path(workdir, f"host{jax.process_index()}" if jax.process_index() else "")
    folder.expanduser().mkdir(parents=True, exist_ok=True)
    return folder.expanduser()


def _new_folder(parent: pathlib.Path, prefix: str) -> pathlib.Path:
    parent.mkdir(exist_ok=True)
    folder = tempfile.mkdtemp(prefix=prefix + time.strftime("%Y%m%d-%H%M%S-"), dir=parent)
    os.chmod(folder, parent.stat().st_mode)
    return parent / os.path.basename(folder)


def begin(folder: pathlib.Path, config: ConfigDict) -> None:
    """Moves an earlier run's files under `earlier/`, and writes the config."""
    inputs = [config.model] if config.run == "predict" else []
    found = [folder / name for name in OUTPUTS if (folder / name).exists()]
    if found := [p for p in found if not any(p.samefile(used) for used in inputs)]:
        archive = _new_folder(folder / "earlier", "")
        for path in found:
            path.rename(archive / path.name)
        print(f"The earlier run's files are now in {archive}")
    configs.save(config, folder / "config.json")


def write_rows(path: pathlib.Path, rows: list[dict[str, Any]]) -> None:
    header = list(dict.fromkeys(name for row in rows for name in row))
    files.write_csv(path, header, ([scripts.named(row.get(n, "")) for n in header] for row in rows))


def write_predictions(
    folder: pathlib.Path, ids: np.ndarray, labels: np.ndarray, confidence: np.ndarray
) -> None:
    rows = zip(
        ids.tolist(), labels.tolist(), confidence.astype(float).round(6).tolist(), strict=True
    )
    files.write_csv(folder / "predictions.csv", ["id", "label", "confidence"], rows)


def write_metrics(folder: pathlib.Path, metrics: dict[str, Any]) -> None:
    versions = {"pda_jax": pda_jax.__version__, "python": platform.python_version()}
    versions |= {module.__name__: module.__version__ for module in (jax, jaxlib, np)}
    device = {"device": jax.local_devices()[0].device_kind, "devices": jax.device_count()}
    files.write_json(
        folder / "metrics.json", scripts.named(metrics) | {"versions": versions} | device
    )
