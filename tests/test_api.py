"""What users bring, for every method."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from problems import blobs

import pda_jax
from pda_jax.api import task
from pda_jax.host import memory
from pda_jax.methods import METHODS

XS, YS, XT, YT = blobs()
MAIN = ["auto", "idsp", "dcdf"]
every_method = pytest.mark.parametrize(
    "how",
    [{"method": name} for name in METHODS] + [{"method": name, "path": "large"} for name in MAIN],
    ids=lambda how: "-".join(how.values()),
)
main_methods = pytest.mark.parametrize("method", MAIN)


@every_method
def test_the_result_is_right_and_whole(how):
    result = pda_jax.adapt(XS, YS, XT, **how)
    assert result.scores.shape == (60, 6)
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()
    assert result.class_weights.sum() == pytest.approx(1)
    if how["method"] != "idsp_jda":  # Alignment spreads a partial target over absent classes.
        assert np.mean(result.labels == YT) >= 0.95
        assert result.present_classes.tolist() == [0, 1, 2]
        np.testing.assert_allclose(result.class_weights, [1 / 3] * 3 + [0] * 3, atol=0.06)


@every_method
def test_predict_reproduces_the_labels_before_and_after_saving(how, tmp_path):
    xs, ys, xt, _ = blobs(noise=2.0)
    result = pda_jax.adapt(xs, np.array(list("abcdef"))[ys], xt, **how)
    result.save(tmp_path / "model")
    loaded = pda_jax.load(tmp_path / "model")
    for fitted in (result, loaded):
        assert (fitted.predict(xt) == result.labels).all()
        assert fitted.predict(xt[7]).tolist() == [result.labels[7]]
    assert (loaded.confidence == result.confidence).all()
    assert loaded.settings == result.settings


@every_method
def test_new_rows_are_labelled(how):
    xs, ys, xt, yt = blobs(m=120)
    result = pda_jax.adapt(xs, ys, xt[:60], **how)
    assert np.mean(result.predict(xt[60:]) == yt[60:]) >= np.mean(result.labels == yt[:60]) - 0.15


@every_method
@pytest.mark.parametrize(
    "names", [[1, 2, 3, 4, 5, 6], [-7, -1, 0, 40, 900, 2**40], ["=1+1", "a", "b c", "d", "é", "猫"]]
)
def test_labels_come_back_in_the_users_values(how, names):
    names = np.array(names)
    expected = names[pda_jax.adapt(XS, YS, XT, **how).labels]
    assert (pda_jax.adapt(XS, names[YS], XT, **how).labels == expected).all()


@every_method
def test_row_order_does_not_matter(how):
    xs, ys, xt, _ = blobs(noise=1.5)
    rng = np.random.default_rng(0)
    sources, targets = rng.permutation(120), rng.permutation(60)
    shuffled = pda_jax.adapt(xs[sources], ys[sources], xt[targets], **how)
    assert (shuffled.labels == pda_jax.adapt(xs, ys, xt, **how).labels[targets]).all()


@every_method
def test_zero_rows_constant_columns_duplicates_and_a_class_of_one_row(how):
    xs, ys, xt = XS.copy(), np.where(YS == 5, 4, YS), XT.copy()
    xs[ys != YS] = xs[4]
    ys[5] = 5
    xs[:, 0] = xt[:, 0] = 0
    xs[:, 1] = xt[:, 1] = 0.3
    xs[9] = xt[9] = 0
    xt[40:] = (XT[0] + XT[1]) / 2  # More copies than neighbours, between two classes.
    result = pda_jax.adapt(xs, ys, xt, **how)
    assert np.isfinite(result.scores).all()
    assert np.isfinite(result.confidence).all()
    assert len(set(result.labels[40:])) == 1


@main_methods
@pytest.mark.parametrize("rows", [1, 5])
def test_a_tiny_target(method, rows):
    result = pda_jax.adapt(XS, YS, XT[:rows], method)
    assert np.mean(result.labels == YT[:rows]) >= 0.8


@main_methods
def test_a_target_of_one_row_repeated(method):
    assert (pda_jax.adapt(XS, YS, XT[[1] * 60], method).labels == 1).all()


@main_methods
def test_a_target_far_from_every_source_row(method):
    assert np.isfinite(pda_jax.adapt(XS, YS, XT + 1000, method).scores).all()


@main_methods
def test_one_class_and_one_column(method):
    assert pda_jax.adapt([[1.0], [2.0]], ["a", "a"], [[3.0], [4.0]], method).labels.tolist() == [
        "a",
        "a",
    ]


def test_frames_are_matched_by_name_and_other_arrays_are_accepted(tmp_path):
    expected = pda_jax.adapt(XS, YS, XT, "idsp").scores
    names = [f"f{i}" for i in range(24)]
    target = pd.DataFrame(XT, columns=names)[names[::-1]]
    pda_jax.adapt(pd.DataFrame(XS, columns=names), pd.Series(YS), target, "idsp").save(
        tmp_path / "m"
    )
    loaded = pda_jax.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.scores, expected)
    assert (loaded.predict(target) == YT).all()
    assert loaded.predict(target.iloc[1]).tolist() == [1]
    other = pda_jax.adapt(scipy.sparse.csr_array(XS), YS.tolist(), XT[:, :, None, None], "idsp")
    np.testing.assert_array_equal(other.scores, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x_target": np.where(np.arange(60)[:, None] == 7, np.nan, XT)}, "x_target: row 7"),
        ({"x_source": np.where(np.arange(120)[:, None] == 3, np.inf, XS)}, "x_source: row 3"),
        ({"x_target": XT[:, :20]}, "20 features.*24"),
        ({"y_source": YS[:100]}, "100 labels for 120"),
        ({"x_target": XT[:0]}, "x_target is empty"),
        ({"method": "isdp"}, "Did you mean 'idsp'"),
        ({"smoothnes": 1}, "ridge, smoothness.*Did you mean 'smoothness'"),
        ({"ridge": 0}, "ridge must be a number above 0"),
        ({"smoothness": np.nan}, "smoothness must be"),
        ({"neighbors": 2.5}, "neighbors must be a whole number"),
        ({"kernel": "none"}, "kernel must be one of 'rbf', 'linear'"),
        ({"path": "big"}, "path must be one of"),
        ({"graph": "all", "path": "large"}, "no large-scale path"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        pda_jax.adapt(**{"x_source": XS, "y_source": YS, "x_target": XT, "method": "idsp"} | change)


def test_meaningless_scores_are_refused():
    with pytest.raises(FloatingPointError, match="raise ridge"):
        pda_jax.adapt(1e4 * XS, YS, XT, "idsp", kernel="linear", preprocess="none", ridge=1e-9)
    with pytest.raises(FloatingPointError, match="no similarity"):
        pda_jax.adapt(1e3 * XS, YS, 1e3 * XT, "idsp", preprocess="none")


def test_size_picks_the_path_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(task, "EXACT_ROWS", 100)
    assert pda_jax.adapt(XS, YS, XT, "idsp").path == "large"
    assert "large-scale path for 180 rows" in caplog.text
    assert pda_jax.adapt(XS, YS, XT, "idsp", path="exact").path == "exact"


def test_work_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "free", lambda: 8 * memory.GIB)
    xs, ys, xt, _ = blobs(n=1000, m=60_000, d=4)
    with pytest.raises(MemoryError, match="path='large'"):
        pda_jax.adapt(xs, ys, xt, "idsp", path="exact")


def test_other_files_are_not_taken_for_models(tmp_path):
    np.savez(tmp_path / "features.npz", x=XS)
    np.savez(tmp_path / "future.npz", format_version=99, header=json.dumps({}))
    pda_jax.adapt(XS, YS, XT, "idsp").save(tmp_path / "cut.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "cut.npz").read_bytes()[:999])
    for name, message in [
        ("features", "not a model"),
        ("cut", "damaged"),
        ("future", "version 99"),
    ]:
        with pytest.raises(ValueError, match=message):
            pda_jax.load(tmp_path / f"{name}.npz")


def test_a_user_may_turn_float64_on():
    script = """
import jax, pda_jax, problems
jax.config.update("jax_enable_x64", True)
*inputs, truth = problems.blobs(d=150)
for method in ("auto", "idsp", "dcdf"):
    assert (pda_jax.adapt(*inputs, method).labels == truth).all()
result = pda_jax.adapt(*inputs, "scs_lp", known={0: truth[0]}, unknown=-1)
assert (result.predict(inputs[2]) == truth).mean() > 0.9 and len(result.to_check(2)) == 2
"""
    paths = os.pathsep.join(sys.path)
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": paths}
    )
