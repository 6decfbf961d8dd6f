"""What a practitioner would try instead, untuned. Each returns the target's labels."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from pda_jax.ops.choices import require_known


@contextlib.contextmanager
def _using(package: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ImportError:
        raise ValueError(f'This peer needs {package}: pip install ".[peers]".') from None


def classify(name: str, x_source: Any, y_source: Any, x_target: Any, seed: int) -> np.ndarray:
    """Runs a classifier that is blind to the target, or k-NN after Harmony."""
    from sklearn import ensemble, linear_model, neighbors, pipeline, preprocessing

    logistic = preprocessing.StandardScaler(), linear_model.LogisticRegression(max_iter=200)
    known = {
        "logistic": pipeline.make_pipeline(*logistic),
        "random_forest": ensemble.RandomForestClassifier(random_state=seed, n_jobs=-1),
        "harmony": neighbors.KNeighborsClassifier(min(10, len(x_source))),
    }
    require_known(name, known, "classifier")
    with _using("harmonypy"):
        if name == "harmony":
            x_source, x_target = _harmonised(x_source, x_target, seed)
        return known[name].fit(x_source, y_source).predict(x_target)


def _harmonised(x_source: Any, x_target: Any, seed: int) -> list[np.ndarray]:
    """Korsunsky et al. (2019), on 50 principal components of the standardized columns."""
    import harmonypy
    import pandas as pd
    from sklearn import decomposition, preprocessing

    x = preprocessing.scale(np.vstack([x_source, x_target]).astype(float))
    z = decomposition.PCA(min(50, *x.shape), random_state=seed).fit_transform(x)
    domains = pd.DataFrame(
        {"domain": np.repeat(["source", "target"], [len(x_source), len(x_target)])}
    )
    clusters = int(np.clip(round(len(z) / 30), 2, 100))
    found = harmonypy.run_harmony(
        z, domains, "domain", nclust=clusters, verbose=False, random_state=seed
    )
    return np.split(np.asarray(found.Z_corr), [len(x_source)])


def skada(adapter: str, x_source: Any, y_source: Any, x_target: Any, seed: int) -> np.ndarray:
    """Runs a skada adapter and logistic regression."""
    from sklearn.linear_model import LogisticRegression

    classes, index = np.unique(y_source, return_inverse=True)
    domains = np.repeat([1, -2], [len(x_source), len(x_target)])
    x, y = np.vstack([x_source, x_target]), np.concatenate([index, np.full(len(x_target), -1)])
    # Its default, every component, fails when there are more features than rows.
    subspace = {"n_components": min(100, len(x_source), *x_target.shape), "random_state": seed}
    options = subspace if "Subspace" in adapter else {}
    with _using("skada"):
        import skada

        steps = getattr(skada, adapter)(**options), LogisticRegression(max_iter=200)
        pipeline = skada.make_da_pipeline(*steps).fit(x, y, sample_domain=domains)
        return classes[pipeline.predict(x_target, sample_domain=domains[len(x_source) :])]
