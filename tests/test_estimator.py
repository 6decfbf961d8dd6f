import numpy as np
import pytest
import skada
from problems import blobs
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import pda_jax
from pda_jax.estimator import PartialDomainClassifier

XS, YS, XT, YT = blobs(noise=2.0)
X, MASKED = np.vstack([XS, XT]), np.concatenate([YS, np.full(60, -1)])
DOMAINS = np.repeat([1, -2], [120, 60])


def test_both_conventions_equal_adapt_and_ignore_target_labels():
    expected = pda_jax.adapt(XS, YS, XT, "idsp", smoothness=1.0).labels
    estimator = clone(PartialDomainClassifier("idsp", {"smoothness": 1.0}))
    assert (estimator.fit(X, MASKED).predict(XT) == expected).all()
    misleading = np.concatenate([YS, YT[::-1]])
    assert (estimator.fit(X, misleading, sample_domain=DOMAINS).predict(XT) == expected).all()
    assert estimator.score(XT, YT) == np.mean(expected == YT)
    np.testing.assert_allclose(estimator.predict_proba(XT).sum(axis=1), 1, atol=1e-5)


def test_a_skada_pipeline():
    pipeline = skada.make_da_pipeline(FunctionTransformer(np.tanh), PartialDomainClassifier("idsp"))
    clone(pipeline.fit(X, MASKED, sample_domain=DOMAINS))
    expected = pda_jax.adapt(np.tanh(XS), YS, np.tanh(XT), "idsp").labels
    assert (pipeline.predict(XT, sample_domain=DOMAINS[120:]) == expected).all()
    assert pipeline.score(XT, YT, sample_domain=DOMAINS[120:]) == np.mean(expected == YT)


@pytest.mark.parametrize("mask", [-1, np.nan])
def test_masked_rows_are_neither_a_class_nor_errors(mask):
    y = np.concatenate([np.where(np.arange(120) < 30, mask, YS), np.full(60, mask)])
    estimator = PartialDomainClassifier().fit(X, y, sample_domain=DOMAINS)
    expected = pda_jax.adapt(XS[30:], YS[30:], XT).labels
    assert estimator.classes_.tolist() == [*range(6)]
    assert (estimator.predict(XT) == expected).all()
    partly = np.where(np.arange(60) < 20, YT, mask)
    assert estimator.score(XT, partly) == np.mean((expected == YT)[:20])
    with pytest.raises(ValueError, match="nothing to score"):
        estimator.score(XT, y[120:])


@parametrize_with_checks(
    [PartialDomainClassifier()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 is a mask, as in skada"},
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
