"""`adapt` as a scikit-learn classifier, in skada's convention."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from pda_jax.api.adaptation import adapt
from pda_jax.data import has_names

_DOMAINS = {"sample_domain": True}


def _is_masked(y: np.ndarray) -> np.ndarray:
    """Marks skada's masks, which are -1 and NaN."""
    if y.dtype.kind in "OSUT":
        return np.array([label is None or str(label) in ("-1", "nan", "<NA>") for label in y])
    return (y == -1) | np.isnan(y)


class PartialDomainClassifier(ClassifierMixin, BaseEstimator):
    """Fits on both domains' rows, stacked, and predicts target rows.

    Target rows are those whose `sample_domain` is negative or, without it, whose label is masked
    as -1 or NaN. Their labels are never read, and each negative domain is a group with a shift of
    its own. A masked source row is left out. With no target rows, the source is its own target.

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        if not has_names(X):
            return validate_data(self, X, reset=reset, accept_sparse="csr")
        # Named columns get their roles from `adapt`, and may come in any order.
        return validate_data(self, X, skip_check_array=True) if reset else X

    def fit(self, X: Any, y: Any, sample_domain: Any = None) -> Self:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        masked = _is_masked(y)
        domains = np.where(masked, -1, 1) if sample_domain is None else np.ravel(sample_domain)
        if not X.shape[0] == len(y) == len(domains):
            raise ValueError(
                f"X has {X.shape[0]} rows, but y has {len(y)} and the domains {len(domains)}."
            )
        if not len(source := np.flatnonzero((domains >= 0) & ~masked)):
            raise ValueError("No source row has a label.")
        check_classification_targets(labels := np.array(y[source].tolist()))
        target = np.flatnonzero(domains < 0) if (domains < 0).any() else source
        groups = np.minimum(domains[target], 0)
        settings: dict[str, Any] = {"target_groups": groups} | (self.settings or {})
        x_source, x_target = _safe_indexing(X, source), _safe_indexing(X, target)
        self.result_ = adapt(x_source, labels, x_target, self.method, self.path, **settings)
        self.classes_ = self.result_.classes
        return self

    def predict(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.result_.predict(self._checked(X, reset=False))

    def predict_proba(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.result_.predict_probabilities(self._checked(X, reset=False))

    def score(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> float:
        """Returns the accuracy on the rows whose labels are not masked."""
        if not (scored := ~_is_masked(y := column_or_1d(y))).any():
            raise ValueError("Every label is masked, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[scored]
        return float(np.average((self.predict(X) == y)[scored], weights=weights))
