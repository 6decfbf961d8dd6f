"""The fields of each kind of run, which the files in `configs/` fill in."""

import dataclasses
import json
import pathlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ml_collections import ConfigDict

from pda_jax.data import Options
from pda_jax.experiments import scripts
from pda_jax.host import files
from pda_jax.methods import METHODS, defaults
from pda_jax.ops.choices import require_known

FORMAT_VERSION = 2
_PACKAGE = pathlib.Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
STOCK = _PACKAGE / "configs" if (_PACKAGE / "configs").exists() else _PACKAGE.parent / "configs"


def _config(**fields: Any) -> ConfigDict:
    return ConfigDict(fields, type_safe=False)  # So that a function can take a name's place.


def _data(**fields: str) -> dict[str, Any]:
    return fields | dataclasses.asdict(Options())


def for_method(name: str | Callable[..., Any], **settings: Any) -> ConfigDict:
    """One fit. With no files given, it runs on the embedded digits."""
    return _config(
        run="fit",
        method={"name": name, "path": "auto"} | defaults(scripts.resolve(name)) | settings,
        data=_data(source="", target="", target_classes="", known="", possible_classes=""),
        unknown="",
        cross_validate=False,
        report=True,
        smoothness_radius=0.0,
    )


def for_sweep(name: str | Callable[..., Any], grid: Mapping[str, Sequence] = {}) -> ConfigDict:
    """A sweep, then one fit at the point it chooses. An axis without values is not swept."""
    axes = dict.fromkeys(defaults(scripts.resolve(name)), ())
    fields = {"run": "sweep", "grid": axes | {axis: tuple(grid[axis]) for axis in grid}}
    return _config(**for_method(name).to_dict() | fields)


def for_prediction() -> ConfigDict:
    """New rows, labelled by a saved model."""
    return _config(run="predict", model="", data=_data(target=""))


def for_benchmark(
    name: str, methods: str | Sequence = "", features: str = "resnet50", closed: bool = False
) -> ConfigDict:
    """Every task of a benchmark or, with no name, of a folder, with the
    `variants` and `overrides` of `configs/common.py`."""
    common = scripts.run(STOCK / "common.py")
    fields = {"name": name, "folder": "", "methods": methods, "features": features}
    draws = {"protocol": "paper", "draws": 5, "seed": 0, "classes": "", "rows_per_class": 0}
    return _config(
        run="benchmark",
        benchmark=fields
        | {"closed": closed, "domains": "", "path": "auto", "baseline": ""}
        | draws,
        data=_data(),
        settings={name: defaults(name) for name in METHODS},
        variants=common["VARIANTS"],
        overrides=common["OVERRIDES"],
        report=True,
    )


_SKELETONS: dict[str, Callable[[], ConfigDict]] = {
    "fit": lambda: for_method("auto"),
    "sweep": lambda: for_sweep("auto"),
    "predict": for_prediction,
    "benchmark": lambda: for_benchmark(""),
}


def completed(config: ConfigDict) -> ConfigDict:
    """Returns a config with every field of its kind of run, and refuses any other field."""
    given = config.to_dict()
    require_known(given.setdefault("run", "fit"), _SKELETONS, "kind of run")
    fields = _SKELETONS[given["run"]]().to_dict()
    for section in ("method", "grid"):  # These depend on the method, which checks them.
        if section in fields:
            fields[section] = {"name": "auto", "path": "auto"} if section == "method" else {}
    for name, value in given.items():
        require_known(name, fields, "config field")
        for inner in value if name in ("data", "benchmark") else ():
            require_known(inner, fields[name], f"field of config.{name}")
        fields[name] = fields[name] | value if isinstance(fields[name], dict) else value
    return _config(**fields)


def stock() -> list[str]:
    return sorted({path.stem for path in STOCK.glob("*.py")} - {"common"})


def load(name: str) -> ConfigDict:
    """Reads a `.py` file, `file.py:argument`, an earlier run's `.json`, or a stock config."""
    file, argument = scripts.split(name)
    path = pathlib.Path(file).expanduser()
    if path.suffix == ".json":
        return completed(_from_json(path))
    if not path.is_file():
        require_known(
            path.stem if str(path.parent) in (".", "configs") else file, stock(), "config"
        )
        path = STOCK / f"{path.stem}.py"
    return completed(ConfigDict(scripts.call(path, "get_config", *filter(None, [argument]))))


def _from_json(path: pathlib.Path) -> ConfigDict:
    def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
        return {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}

    fields = json.loads(path.read_text("utf-8"), object_hook=with_tuples)
    if (version := fields.pop("format_version", 1)) > FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}: upgrade pda_jax to read it.")
    if version == 1:  # It did not say which kind of run it was.
        marks = {"benchmark": "benchmark", "model": "predict", "grid": "sweep"}
        fields["run"] = next((run for field, run in marks.items() if field in fields), "fit")
    return ConfigDict(fields)


def save(config: ConfigDict, path: pathlib.Path) -> None:
    files.write_json(path, {"format_version": FORMAT_VERSION} | scripts.named(config.to_dict()))


def options(data: ConfigDict) -> Options:
    return Options(**{field.name: data[field.name] for field in dataclasses.fields(Options)})
