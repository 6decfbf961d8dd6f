"""The columns of a benchmark table: a method with its settings, a sweep of it, or a peer."""

from typing import Any

import numpy as np
from ml_collections import ConfigDict

from pda_jax import methods
from pda_jax.api.adaptation import Prepared, prepare, refine
from pda_jax.data import Domain, as_features
from pda_jax.experiments import scripts
from pda_jax.experiments.bench import peers
from pda_jax.methods import own
from pda_jax.ops.choices import items, require_known
from pda_jax.sweeps.checkpoints import program_version
from pda_jax.sweeps.cross_validation import cross_validate
from pda_jax.sweeps.engine import sweep
from pda_jax.sweeps.swept import Swept

UNKNOWN = "(none of the source's classes)"


class Variant:
    """One of `benchmark.methods`: a key of `config.variants`, a method's name, or a function."""

    def __init__(self, listed: Any, config: ConfigDict) -> None:
        known = {name: {"method": name} for name in methods.METHODS} | config.variants.to_dict()
        if callable(listed := scripts.resolve(listed)):
            self.name, fields = methods.find(listed).name, {"method": listed}
        else:
            require_known(listed, known, "method")
            self.name, fields = listed, scripts.resolve(known[listed])
        self.method, self.peer = fields.pop("method", "auto"), fields.pop("skada", "")
        self.classifier, self.seed = fields.pop("classifier", ""), config.benchmark.seed
        self.grid, self.refines = fields.pop("grid", {}), fields.pop("refine", False)
        self.cross_validates = fields.pop("cross_validate", False)
        self.path, usual = fields.pop("path", config.benchmark.path), methods.defaults(self.method)
        benchmark = config.benchmark.to_dict()
        benchmark["closed"] |= benchmark["protocol"] == "closed"
        general: dict[str, Any] = {}
        for override in config.overrides.to_dict().values():
            applies = all(benchmark[k] == v for k, v in override["when"].items())
            general |= override["set"] if applies and self.method in override["methods"] else {}
        changed = scripts.resolve(config.settings.to_dict().get(self.method, {}))
        general |= {name: value for name, value in changed.items() if value != usual.get(name)}
        self.settings = {k: v for k, v in general.items() if k not in self.grid} | fields
        methods.find(self.method).resolve(self.settings)  # Before any task is read.
        self._prepared: tuple[Any, Prepared] | None = None

    def _settings(self, draw: int) -> dict[str, Any]:
        """A method that takes a seed gets another for each draw."""
        takes_seed = "seed" in methods.defaults(self.method)
        return ({"seed": self.seed + draw} if takes_seed else {}) | self.settings

    def identity(self, source: Domain, target: Domain, draw: int) -> list:
        """Returns all that the labels depend on, beside the data and the library's code."""
        method, settings = methods.find(self.method), self._settings(draw)
        facts = [method.name, self.peer, self.classifier, self.refines, self.cross_validates]
        facts += [self.path, settings, self.seed + draw]
        if own.any_own(method, settings.values()):
            labels = np.asarray(source.labels)
            parts = source.features, labels[:, None] == np.unique(labels), target.features
            arrays = tuple(as_features(x, "the task") for x in parts)
            full = method.on_path("exact", own.freshened(method.resolve(settings)))
            facts.append(program_version(method, full, {}, arrays))
        return facts

    def _prepare(self, source: Domain, key: str, draw: int) -> Prepared:
        if not self._prepared or self._prepared[0] != (key, self._settings(draw)):
            inputs = source.features, source.labels, self.method
            settings = {"path": self.path} | self._settings(draw)
            if self.cross_validates:
                settings |= cross_validate(*inputs, **settings)
            self._prepared = (key, self._settings(draw)), prepare(*inputs, **settings)
        return self._prepared[1]

    def labels(
        self, source: Domain, key: str, x_target: Any, draw: int, rejects: bool
    ) -> tuple[np.ndarray, Any]:
        """Returns the labels, and the rows that are rejected. `key` names the source's data."""
        if self.peer or self.classifier:
            xs, xt = as_features(source.features, source.name), as_features(x_target, "the target")
            run: Any = peers.skada if self.peer else peers.classify
            return run(self.peer or self.classifier, xs, source.labels, xt, self.seed + draw), False
        result = self._prepare(source, key, draw).adapt(
            x_target, unknown=UNKNOWN if rejects else None
        )
        final = refine(result.scores, x_target, result.classes) if self.refines else result
        return final.classes[final.scores.argmax(axis=1)], result.rejected

    def sweep(self, source: Domain, x_target: np.ndarray, checkpoint: Any) -> Swept:
        options = {
            "grid": self.grid,
            "checkpoint": checkpoint,
            "progress": False,
            "path": self.path,
        }
        return sweep(
            source.features, source.labels, x_target, self.method, **options, **self.settings
        )


def listed(config: ConfigDict) -> list[Variant]:
    variants = [Variant(entry, config) for entry in items(config.benchmark.methods) or [""]]
    if len({variant.name for variant in variants}) < len(variants):
        raise ValueError("Two of benchmark.methods have one name: name them in config.variants.")
    return variants
