"""Format version 1 still opens. The files in `stored/format1` come from commit 2667d06."""

import csv
import json
import pathlib
import re
import shutil

import numpy as np
import pytest
from problems import blobs

import pda_jax
from pda_jax.experiments import cli

STORED = pathlib.Path(__file__).with_name("stored")
PREDICTIONS = dict(np.load(STORED / "format1_predictions.npz"))


@pytest.mark.parametrize("path", sorted(STORED.glob("format1/*.npz")), ids=lambda path: path.stem)
def test_a_model_predicts_the_same_and_can_be_saved_again(path, tmp_path):
    pda_jax.load(path).save(tmp_path / "again.npz")
    x, name = PREDICTIONS["x_new"], path.stem
    for result in map(pda_jax.load, (path, tmp_path / "again.npz")):
        labels, confidence = result.predict_with_confidence(x)
        assert (labels == PREDICTIONS[f"{name}.labels"]).all()
        assert (result.labels == PREDICTIONS[f"{name}.fitted"]).all()
        np.testing.assert_allclose(confidence, PREDICTIONS[f"{name}.confidence"], atol=1e-3)
        for scores in result.predict_scores(x), result.model(x):
            np.testing.assert_allclose(scores, PREDICTIONS[f"{name}.scores"], atol=1e-3)


def test_each_kind_of_config_repeats_its_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xs, ys, xt, yt = blobs(n=32, m=30, d=8, classes=4, present=3, noise=1.0)
    names = np.array(["a", "b", "é", "=1"])
    np.savez("source.npz", features=xs, labels=names[ys])
    np.savez("target.npz", features=xt[:20], labels=names[yt[:20]])
    x, y, *_ = blobs(n=40, classes=10, noise=1.5)
    pathlib.Path("office_caltech_resnet50").mkdir()
    for domain, rows in ("dslr", slice(20)), ("webcam", slice(20, None)):
        np.savez(f"office_caltech_resnet50/{domain}.npz", features=x[rows], labels=y[rows])

    for run, expected in json.loads((STORED / "format1_runs.json").read_text("utf-8")).items():
        config = shutil.copy(STORED / f"format1/{run}.json", tmp_path)
        assert cli.main(["launch.py", f"--config={config}", f"--workdir={run}"]) == 0
        if run == "benchmark":
            found = pathlib.Path(run, "table.md").read_text("utf-8")
            means = (re.findall(r"\d\d\.\d\d", text) for text in (found, expected))
            assert next(means)[:9] == next(means)
        else:
            with open(f"{run}/predictions.csv", encoding="utf-8-sig") as file:
                same = np.equal([row["label"] for row in csv.DictReader(file)], expected)
            assert same.mean() >= (0.8 if run == "sweep" else 1)  # The criterion may pick another.
