"""What a config says of the target's labels, and what they are scored against."""

from typing import Any

import numpy as np
from ml_collections import ConfigDict

from pda_jax.api.result import Result
from pda_jax.data import Domain
from pda_jax.data.labels import spell
from pda_jax.experiments.config import options
from pda_jax.ops.choices import items, require_known


def _classes(listed: Any, classes: Any, names: dict[Any, str], option: str) -> list:
    """Returns the classes that an option lists, by value or by name."""
    spelled = {names[c]: c for c in classes if c in names} | {str(c): c for c in classes}
    listed = listed if isinstance(listed, list | tuple) else str(listed)
    wanted = [listed] if listed in [*spelled] else [*map(str, items(listed))]
    for name in wanted:
        require_known(name, spelled, f"class in data.{option}:")
    return [spelled[name] for name in wanted]


def cut(target: Domain, listed: Any) -> Domain:
    """Makes a partial task of a labelled target."""
    if target.labels is None:
        raise ValueError(f"data.target_classes needs labels, and {target.name} has none.")
    classes = _classes(
        listed, np.unique(target.labels).tolist(), target.class_names, "target_classes"
    )
    labelled = True if target.labelled is None else target.labelled
    return target.rows(np.flatnonzero(np.isin(target.labels, classes) & labelled))


def arguments(config: ConfigDict, source: Domain, target: Domain) -> dict[str, Any]:
    """Returns the arguments of `adapt` that say what the user knows."""
    told: dict[str, Any] = {"target_groups": target.groups, "known": {}}
    classes = np.unique(np.asarray(source.labels)).tolist()
    if config.unknown not in ("", None):
        unknown = str(config.unknown)
        told["unknown"] = unknown if isinstance(classes[0], str) else spell([unknown]).item()
    if config.data.known:
        from pda_jax.data.read import read_known

        told["known"] = read_known(config.data.known, source, target, options(config.data))
    if (listed := config.data.possible_classes) not in ("", ()):
        classes += told["known"].values()
        told["possible_classes"] = _classes(listed, classes, source.class_names, "possible_classes")
    return told


def possible_rows(source: Domain, told: dict[str, Any]) -> Domain:
    """Returns the source as the fit sees it, so that settings are chosen for the same problem."""
    if "possible_classes" not in told:
        return source
    possible = set(told["possible_classes"])
    rows = np.array([label in possible for label in np.asarray(source.labels).tolist()])
    return source.rows(rows) if rows.any() else source


def for_scoring(target: Domain, result: Result) -> Domain:
    """Takes the known rows' labels away."""
    if target.labels is None or not len(result.known_rows):
        return target
    scored = np.zeros(len(target.ids), bool)
    scored[target.scored], scored[result.known_rows] = True, False
    return (
        target._replace(labelled=scored)
        if scored.any()
        else target._replace(labels=None, labelled=None)
    )


def is_right(labels: np.ndarray, target: Domain, rejected: Any = False, classes: Any = ()) -> Any:
    """Marks the scored rows that are right. One of none of the `classes` is right if `rejected`."""
    new = ~(np.asarray(target.labels)[:, None] == np.asarray(classes)).any(axis=1)
    return np.where(rejected, new, labels == target.labels)[target.scored]


def scores(result: Result, target: Domain) -> dict[str, Any]:
    if target.labels is None:
        return {}
    right = is_right(result.labels, target, result.rejected, result.classes)
    return {"accuracy": float(right.mean()), "scored_rows": len(right)}
