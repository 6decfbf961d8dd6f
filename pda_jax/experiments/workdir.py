"""The folder that a run writes into."""

import contextlib
import functools
import itertools
import os
import pathlib
import platform
import re
import tempfile
import time
from collections.abc import Iterable
from typing import Any, Self

import filelock
import jax
import jaxlib
import numpy as np
from ml_collections import ConfigDict

import pda_jax
from pda_jax.api.result import Result
from pda_jax.data import Domain
from pda_jax.experiments import config as configs
from pda_jax.experiments import scripts
from pda_jax.host import files

OUTPUTS = (
    *("predictions.csv", "classes.csv", "metrics.json", "config.json", "model.npz", "report.html"),
    *("to_check.csv", "sweep.csv", "tasks.csv", "table.csv", "table.md", "table.tex"),
    "curve.csv",
)
_INPUTS = ("source", "target", "source_labels", "target_labels", "known")


class Workdir:
    """A folder that one run at a time writes into, as a context. Each further host gets its own."""

    def __init__(self, given: files.Path | None, config: ConfigDict) -> None:
        host = f"host{jax.process_index()}" if jax.process_index() else ""
        self.given, self.config = pathlib.Path(given, host).expanduser() if given else None, config
        listed = [config.data.get(name) for name in _INPUTS] if "data" in config else []
        self.inputs = [
            path for item in (*listed, config.get("model")) for path in files.matches(item or ())
        ]

    def __enter__(self) -> Self:
        self._held = contextlib.ExitStack()
        if self.given:
            try:
                self._held.enter_context(filelock.FileLock(self.folder / ".lock", timeout=0))
            except filelock.Timeout:
                raise OSError(
                    f"Another run is using {self.given}; wait, or set another --workdir."
                ) from None
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    @functools.cached_property
    def folder(self) -> pathlib.Path:
        """Made when first needed, under `runs/` if none was given."""
        if self.given:
            self.given.mkdir(parents=True, exist_ok=True)
            return self.given
        fields = self.config.to_dict()
        name = fields.get("benchmark", fields.get("method", {})).get("name") or self.config.run
        name = getattr(name, "__name__", str(name)).rpartition(":")[2]
        return _new_folder(pathlib.Path("runs"), re.sub(r"\W", "", name) + "-")

    def _is_input(self, path: pathlib.Path) -> bool:
        return path.exists() and any(path.samefile(used) for used in self.inputs)

    def __truediv__(self, name: str) -> pathlib.Path:
        """Returns where an output goes: under a numbered name, if an input has its own."""
        path = self.folder / name
        numbered = (path.with_stem(f"{path.stem}-{i}") for i in itertools.count(2))
        if self._is_input(path):
            path = next(other for other in numbered if not other.exists())
            print(f"{name} is an input, so the new one is {path}")
        return path

    def begin(self) -> None:
        """Moves an earlier run's files under `earlier/`, and writes the config."""
        found = [self.folder / name for name in OUTPUTS]
        if found := [path for path in found if path.exists() and not self._is_input(path)]:
            archive = _new_folder(self.folder / "earlier", "")
            for path in found:
                path.rename(archive / path.name)
            print(f"The earlier run's files are now in {archive}")
        configs.save(self.config, self / "config.json")


def _new_folder(parent: pathlib.Path, prefix: str) -> pathlib.Path:
    parent.mkdir(exist_ok=True)
    folder = tempfile.mkdtemp(prefix=prefix + time.strftime("%Y%m%d-%H%M%S-"), dir=parent)
    os.chmod(folder, parent.stat().st_mode)
    return parent / os.path.basename(folder)


def write_rows(path: pathlib.Path, rows: list[dict[str, Any]]) -> None:
    header = list(dict.fromkeys(name for row in rows for name in row))
    files.write_csv(path, header, ([scripts.named(row.get(n, "")) for n in header] for row in rows))


def write_predictions(folder: Workdir, target: Domain, result: Result) -> None:
    columns = {"id": target.ids} | result.to_columns()
    last = {"novelty": columns.pop("novelty")} if "novelty" in columns else {}
    columns |= _carried(target, [*columns, *last]) | last
    files.write_csv(folder / "predictions.csv", [*columns], _rows(columns), keys=True)


def write_to_check(path: pathlib.Path, target: Domain, result: Result, rows: np.ndarray) -> None:
    """Lists the `rows` with blank labels, then the known ones, so that one file holds them all."""
    every, found = np.append(rows, result.known_rows), result.to_columns()
    ids, labels = target.ids[every], found.pop("label")[every].tolist()
    if len(np.unique(target.ids)) < len(target.ids):
        ids = np.array([f"{key}#{row}" for key, row in zip(ids, every, strict=True)])
    given = np.array([""] * len(rows) + labels[len(rows) :], object)
    columns = {"id": ids, "label": given, "predicted": np.array(labels, object)}
    columns |= {k: v[every] for k, v in (found | _carried(target, [*columns, *found])).items()}
    files.write_csv(path, [*columns], _rows(columns))


def _carried(target: Domain, taken: list[str]) -> dict[str, np.ndarray]:
    return {f"own {n}" if n.casefold() in taken else n: v for n, v in target.carried.items()}


def _rows(columns: dict[str, np.ndarray]) -> Iterable[tuple]:
    cells = (
        v.astype(float).round(6) if k in ("confidence", "novelty") else v
        for k, v in columns.items()
    )
    return zip(*(values.tolist() for values in cells), strict=True)


def write_metrics(folder: Workdir, metrics: dict[str, Any]) -> None:
    versions = {"pda_jax": pda_jax.__version__, "python": platform.python_version()}
    versions |= {module.__name__: module.__version__ for module in (jax, jaxlib, np)}
    device = {"device": jax.local_devices()[0].device_kind, "devices": jax.device_count()}
    files.write_json(
        folder / "metrics.json", scripts.named(metrics) | {"versions": versions} | device
    )
