"""`adapt` as a scikit-learn classifier, in skada's convention."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from pda_jax.api.adaptation import adapt

_DOMAINS = {"sample_domain": True}


class PartialDomainClassifier(ClassifierMixin, BaseEstimator):
    """Fits on both domains' rows, stacked, and predicts target rows.

    Target rows are those whose `sample_domain` is negative or, without it, whose label is -1.
    Their labels are never read. Each negative domain is a group with a shift of its own.

    Args:
        method: As for `adapt`.
        settings: The method's hyperparameters, and other keywords of `adapt`, such as `unknown`.
        path: As for `adapt`.

    Attributes:
        result_: The `Result`, with the target's labels, class weights and present classes.

    >>> x, y = [[9, 1], [8, 2], [1, 9], [2, 8], [1, 7]], [0, 0, 1, 1, -1]
    >>> PartialDomainClassifier("idsp").fit(x, y).predict([[2, 9]]).tolist()
    [1]
    """

    # Asks a skada pipeline to pass the domains on.
    __metadata_request__fit = __metadata_request__predict = _DOMAINS
    __metadata_request__predict_proba = __metadata_request__score = _DOMAINS

    def __init__(
        self, method: Any = "auto", settings: dict[str, Any] | None = None, path: str = "auto"
    ) -> None:
        self.method = method
        self.settings = settings
        self.path = path

    def fit(self, X: Any, y: Any, sample_domain: Any = None) -> Self:
        y = np.ravel(y)
        is_target = y == ("-1" if y.dtype.kind == "U" else -1)
        if sample_domain is not None:
            is_target = np.ravel(sample_domain) < 0
        if not (rows := np.shape(X)[0]) == len(y) == len(is_target):
            raise ValueError(
                f"X has {rows} rows, but y has {len(y)} and the domains {len(is_target)}."
            )
        if not is_target.any():
            raise ValueError(
                "There are no target rows: give them a negative sample_domain or label -1."
            )
        source, target = (
            _safe_indexing(X, np.flatnonzero(rows)) for rows in (~is_target, is_target)
        )
        groups = None if sample_domain is None else np.ravel(sample_domain)[is_target]
        settings: dict[str, Any] = {"target_groups": groups} | (self.settings or {})
        self.result_ = adapt(source, y[~is_target], target, self.method, self.path, **settings)
        self.classes_, self.n_features_in_ = self.result_.classes, self.result_.width
        return self

    def predict(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.result_.predict(X)

    def predict_proba(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.result_.predict_probabilities(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> float:
        return super().score(X, y, sample_weight)
