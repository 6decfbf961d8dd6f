"""The columns of a benchmark table: a method with its settings, a sweep of it, or a peer."""

import warnings
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from pda_jax import methods
from pda_jax.api.adaptation import Prepared, prepare, refine
from pda_jax.data import Domain
from pda_jax.experiments import scripts
from pda_jax.ops.choices import require_known
from pda_jax.sweeps.cross_validation import cross_validate
from pda_jax.sweeps.engine import sweep
from pda_jax.sweeps.swept import Swept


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
        self.classifier = fields.pop("classifier", "")
        self.grid, self.refines = fields.pop("grid", {}), fields.pop("refine", False)
        self.cross_validates = fields.pop("cross_validate", False)
        for override in config.overrides.to_dict().values():
            applies = all(config.benchmark[k] == v for k, v in override["when"].items())
            if applies and self.method in override["methods"]:
                fields = {k: v for k, v in override["set"].items() if k not in self.grid} | fields
        self.path = fields.pop("path", config.benchmark.path)
        methods.find(self.method).resolve(fields)  # Before any task is read.
        self.settings = fields
        self._prepared: tuple[str, Prepared] | None = None

    def _prepare(self, source: Domain) -> Prepared:
        if not self._prepared or self._prepared[0] != source.name:
            inputs = source.features, source.labels, self.method
            settings = {"path": self.path} | self.settings
            if self.cross_validates:
                settings |= cross_validate(*inputs, **settings)
            self._prepared = source.name, prepare(*inputs, **settings)
        return self._prepared[1]

    def labels(self, source: Domain, x_target: np.ndarray) -> np.ndarray:
        if self.peer:
            return _peer(self.peer, source.features, source.labels, x_target)
        if self.classifier:
            with warnings.catch_warnings(action="ignore"):
                return (
                    _classifier(self.classifier)
                    .fit(source.features, source.labels)
                    .predict(x_target)
                )
        result = self._prepare(source).adapt(x_target)
        return (refine(result.scores, x_target, result.classes) if self.refines else result).labels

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


def _classifier(name: str) -> Any:
    """Returns what a practitioner would try first: untuned, and blind to the target."""
    from sklearn import ensemble, linear_model, pipeline, preprocessing

    logistic = preprocessing.StandardScaler(), linear_model.LogisticRegression(max_iter=200)
    known = {
        "logistic": pipeline.make_pipeline(*logistic),
        "random_forest": ensemble.RandomForestClassifier(random_state=0, n_jobs=-1),
    }
    require_known(name, known, "classifier")
    return known[name]


def _peer(adapter: str, x_source: np.ndarray, y_source: Any, x_target: np.ndarray) -> np.ndarray:
    """Runs a skada adapter and logistic regression, both untuned."""
    try:
        import skada
    except ImportError:
        raise ValueError('The skada methods need skada: pip install ".[peers]".') from None
    from sklearn.linear_model import LogisticRegression

    classes, index = np.unique(y_source, return_inverse=True)
    domains = np.repeat([1, -2], [len(x_source), len(x_target)])
    x, y = np.vstack([x_source, x_target]), np.concatenate([index, np.full(len(x_target), -1)])
    # Its default, every component, fails when there are more features than rows.
    options = (
        {"n_components": min(100, len(x_source), *x_target.shape)} if "Subspace" in adapter else {}
    )
    with warnings.catch_warnings(action="ignore"):
        pipeline = skada.make_da_pipeline(
            getattr(skada, adapter)(**options), LogisticRegression(max_iter=200)
        )
        pipeline.fit(x, y, sample_domain=domains)
        return classes[pipeline.predict(x_target, sample_domain=domains[len(x_source) :])]
