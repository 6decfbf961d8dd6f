"""Checked rows, new classes, possible classes and batches."""

import pickle

import numpy as np
import pandas as pd
import pytest
from problems import blobs

import pda_jax
from pda_jax.api import survey
from pda_jax.estimator import PartialDomainClassifier
from pda_jax.methods import METHODS
from pda_jax.ops import checking

NAMES = np.array(list("abcdef"))
XS, YS, XT, YT = blobs(m=120, present=4, noise=0.5)
OPEN = XS[YS != 3], NAMES[YS[YS != 3]], XT  # The target's class "d" is new.
NEW = YT == 3


def centroids(x_source, onehot, x_target):
    return x_target @ (onehot.T @ x_source).T


HOWS = [{"method": name} for name in METHODS if name != "idsp_jda"]
HOWS += [{"method": name, "path": "large"} for name in ("auto", "idsp", "dcdf")]
every_method = pytest.mark.parametrize("how", HOWS, ids=lambda how: "-".join(how.values()))


@pytest.mark.parametrize("how", [*HOWS, {"method": "idsp_jda"}, {"method": centroids}])
def test_a_known_row_keeps_its_label_and_moves_its_neighbours(how):
    result = pda_jax.adapt(XS, NAMES[YS], XT, known={0: "f", 1: "b", 2: "c", 3: "worn"}, **how)
    assert result.labels[:4].tolist() == ["f", "b", "c", "worn"]
    assert (result.confidence[:4] == 1).all()
    assert np.mean(result.labels == np.array(["f", "b", "c", "worn"])[YT]) > 0.9
    assert result.classes.tolist() == [*"abcdef", "worn"]
    assert result.novelty[NEW].mean() > 0.5 > result.novelty[~NEW].max()
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1, atol=1e-5)


def test_a_known_row_leaves_distant_rows_alone():
    plain, told = (pda_jax.adapt(XS, YS, XT, known=known) for known in (None, {0: 5}))
    assert (told.labels == plain.labels)[YT > 0].all()
    np.testing.assert_allclose(told.confidence[YT > 0], plain.confidence[YT > 0], atol=0.07)


@every_method
def test_novel_rows_are_found_and_not_sure(how):
    result = pda_jax.adapt(*OPEN, **how)
    assert result.novelty[NEW].min() > result.novelty[~NEW].max()
    assert result.confidence[NEW].max() < 0.9
    assert set(result.labels) <= set(OPEN[1])
    rejecting = pda_jax.adapt(*OPEN, unknown="?", **how)
    assert np.mean(rejecting.labels == np.where(NEW, "?", NAMES[YT])) > 0.95
    assert rejecting.present_classes.tolist() == ["a", "b", "c"]


def test_rejected_rows_do_not_bend_the_fit():
    result = pda_jax.adapt(*OPEN, "idsp", unknown="?")
    kept = result.labels != "?"
    np.testing.assert_array_equal(
        result.scores[kept], pda_jax.adapt(*OPEN[:2], XT[kept], "idsp").scores
    )


@pytest.mark.parametrize("seed", range(4))
def test_without_a_new_class_next_to_nothing_is_rejected(seed):
    *inputs, _ = blobs(seed, m=120, present=2 + seed)
    assert np.mean(pda_jax.adapt(*inputs, unknown=-1).labels == -1) <= 0.03


def test_a_new_row_of_a_class_that_neither_domain_had_is_novel():
    result = pda_jax.adapt(*OPEN[:2], XT[~NEW][:60], unknown="?")
    assert result.predict_novelty(XT[NEW]).mean() > 0.5
    assert np.mean(result.predict(XT[NEW]) == "?") > 0.9
    assert np.mean(result.predict(XT[~NEW][60:]) == "?") < 0.1
    assert np.mean(result.predict(XS[YS == 5]) == "f") > 0.8  # The target merely lacked it.


def test_a_row_can_be_known_to_be_of_no_class_and_labels_keep_their_types():
    result = pda_jax.adapt(XS, YS, XT, unknown="?", known={3: "?", 2: "worn"})
    assert result.labels[:8].tolist() == [0, 1, "worn", "?"] * 2
    assert result.present_classes.tolist() == [0, 1, "worn"]


def test_the_rows_to_check_cover_the_doubtful_clusters():
    xs, ys, xt, yt = blobs(m=120, present=6, noise=0.3, shift=0)
    centres = np.stack([xs[ys == c].mean(axis=0) for c in range(6)])
    for cluster in range(3):  # Each lies halfway to a class that is also there.
        xt[yt == cluster] += (centres[cluster + 3] - centres[cluster]) / 2
    result = pda_jax.adapt(xs, ys, xt, "no_adaptation")
    chosen = result.to_check(3)
    assert sorted(yt[chosen]) == [0, 1, 2]
    assert (result.to_check(10)[:3] == chosen).all()
    known = {row: yt[row] for row in chosen}
    again = pda_jax.adapt(xs, ys, xt, "no_adaptation", known=known)
    assert np.mean(again.labels == yt) > 0.97
    assert sorted(again.to_check(1000)) == sorted(set(range(120)) - set(chosen))
    assert not len(again.to_check(0))


def test_the_regression_is_a_gaussian_process():
    rng = np.random.default_rng(0)
    x, values, answers = rng.normal(size=(9, 4)), rng.normal(size=(9, 2)), rng.normal(size=(3, 2))
    kernel, rows = x @ x.T, [4, 7]
    weights = np.linalg.solve(kernel[rows][:, rows] + 0.03 * np.eye(2), answers[:2] - values[rows])
    padded = checking.Checked(np.array([*rows, 0]), np.array([True, True, False]))
    found = checking.regress(values, kernel, padded, answers)
    np.testing.assert_allclose(found, values + kernel[:, rows] @ weights, atol=1e-4)


@every_method
@pytest.mark.parametrize("possible", [["b", "e", "a"], ["c"]], ids=len)
def test_no_other_class_appears(how, possible):
    result = pda_jax.adapt(XS, NAMES[YS], XT, possible_classes=possible, **how)
    assert {*result.labels, *result.predict(XS), *result.present_classes} <= set(possible)
    for chances in result.probabilities, result.predict_probabilities(XS):
        np.testing.assert_allclose(chances[:, np.isin(NAMES, possible)].sum(axis=1), 1, atol=1e-5)


def batches(count, rows):
    xs, ys, xt, yt = blobs(m=count * rows, present=3, noise=0.5, shift=0)
    groups = np.arange(len(xt)) // rows
    shifts = 2.5 * np.random.default_rng(1).normal(size=(count, 24))
    return xs, ys, xt + shifts[groups], yt, groups


@pytest.mark.parametrize("shape", [(3, 60), (15, 12)], ids=str)
def test_each_group_has_its_own_shift(shape):
    *inputs, truth, groups = batches(*shape)
    result = pda_jax.adapt(*inputs, target_groups=groups.astype(str), unknown=-1)
    assert np.mean(result.labels == truth) > 0.95 > np.mean(pda_jax.adapt(*inputs).labels == truth)
    assert (result.predict(inputs[2]) == result.labels).all()


def test_the_estimator_takes_each_negative_domain_for_a_group():
    xs, ys, xt, truth, groups = batches(3, 60)
    x, y = np.vstack([xs, xt]), np.append(ys, np.full(180, -1))
    model = PartialDomainClassifier().fit(x, y, np.append(np.ones(120), -1 - groups))
    assert np.mean(model.result_.labels == truth) > 0.95


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("method", ["auto", "dcdf"])
def test_all_of_it_survives_saving(method, large, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "TARGET_ROWS", 70 if large else 2048)
    index = pd.Index([f"cell{i}" for i in range(120)], name="cell")
    result = pda_jax.adapt(
        *OPEN[:2],
        pd.DataFrame(XT, index),
        method,
        "large" if large else "exact",
        known={118: "worn", 0: "a"},
        possible_classes=[*"abce", "worn"],
        unknown=-1,
        target_groups=np.arange(120) < 60,
    )
    expected = np.array(["a", "b", "worn", -1], object)[YT]
    assert np.mean(result.labels == expected) > 0.9
    chosen = result.to_check(5)
    result.save(tmp_path / "model.npz")
    for copy in pda_jax.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(result)):
        pd.testing.assert_frame_equal(copy.to_frame(), result.to_frame())
        pd.testing.assert_frame_equal(copy.predict_frame(XS), result.predict_frame(XS))
        assert (copy.to_check(5) == chosen).all()
        assert np.mean(copy.predict(XT + 0.01) == expected) > 0.9
    assert result.to_frame().index.equals(index)
    assert [*result.to_frame()] == ["label", "confidence", "novelty"]


def test_novelty_is_of_the_rows_as_they_were_given():
    x = XT.copy()
    result, expected = (pda_jax.adapt(*OPEN[:2], rows, "idsp") for rows in (x, XT))
    x[:] = 0
    assert (result.novelty == expected.novelty).all()


X = np.random.default_rng(0).uniform(size=(20, 5))
Y = np.arange(20) % 2


@pytest.mark.parametrize(
    "inputs",
    [
        *((X, Y, X), (X, Y, X[:1]), (X, Y, X[[1] * 30]), (X[:1], Y[:1], X), (0 * X, Y, 0 * X)),
        *((X[:, :1], Y, X[:, :1]), (X, 0 * Y, X), (X, Y, X + 1000), (X[Y], Y, X[Y])),
    ],
)
def test_degenerate_inputs_have_finite_answers(inputs):
    groups = np.arange(len(inputs[2])) % 2
    for told in {}, {"known": {0: 0}, "unknown": -1, "target_groups": groups}:
        result = pda_jax.adapt(*inputs, **told)
        for found in result, result.predicted(inputs[0]):
            chances = np.column_stack([found.novelty, found.confidence, found.probabilities])
            assert ((chances >= 0) & (chances <= 1 + 1e-6)).all()


def test_refine_has_novelty_and_rows_to_check():
    result = pda_jax.refine(pda_jax.adapt(*OPEN, "no_adaptation").scores, XT)
    assert result.novelty[NEW].mean() > result.novelty[~NEW].mean()
    assert len(set(result.to_check(5))) == 5


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({"known": [0, 1]}, "must map target rows"),
        ({"known": {120: 0}}, "row 120.*0 to 119"),
        ({"known": {"cell7": 0}}, "'cell7'.*by position"),
        ({"known": {3: None}}, r"known\[3\] has no label"),
        ({"known": {3: "2"}}, "label '2'"),
        ({"known": {3: 2}, "possible_classes": [0, 1]}, "leaves out"),
        ({"possible_classes": [0, 9]}, "has 9, but the classes are 0, 1"),
        ({"possible_classes": []}, "must have one"),
        ({"unknown": 0}, "is a class of the source"),
        ({"target_groups": [0, 1]}, "2 labels for 120"),
    ],
)
def test_contradictions_are_named(told, message):
    with pytest.raises(ValueError, match=message):
        pda_jax.adapt(XS, YS, XT, **told)
