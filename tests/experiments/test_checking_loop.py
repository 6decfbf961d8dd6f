"""The command line's part in using what the user knows, and in keeping their files safe."""

import errno
import json
import sys
import types

import filelock
import numpy as np
import pandas as pd
import pytest
from problems import blobs

from pda_jax.experiments import cli
from pda_jax.host import files

XS, YS, XT, YT = blobs(m=120, present=4, noise=0.5)
NAMES = np.array(["=1+1", "x;=1+1", "rosé", "new one", "e", "f"])
IDS = [f"-r{i}" if i % 2 else f"00{i}" for i in range(120)]


def launch(*flags, config="auto", target="t.csv"):
    paths = ["--config.data.source=s.csv", "--noconfig.report"] * (config != "predict")
    paths += [f"--config.data.target={target}", "--workdir=out"]
    return cli.main(["launch.py", f"--config={config}", *paths, *flags])


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).map(files.unguarded)


@pytest.fixture(autouse=True)
def target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target = (pd.DataFrame(x).add_prefix("f") for x in (XS, XT))
    source.assign(label=NAMES[YS])[YS != 3].to_csv("s.csv", index=False)
    (target := target.assign(id=IDS, site=np.repeat(["a", "b"], 60))).to_csv("t.csv", index=False)
    return target


def test_the_loop_can_be_repeated_in_one_folder(capsys, tmp_path):
    assert launch("--config.report") == 0
    shown = capsys.readouterr().out
    assert "class that the source lacks" in shown and "--config.data.known=" in shown
    truth, path = dict(zip(IDS, NAMES[YT], strict=True)), "out/to_check.csv"
    for round_ in 1, 2:
        rows = table(path)
        assert (rows.label == "").sum() == 10 and rows.id.nunique() == 10 * round_
        rows["label"] = rows.id.map(truth)
        # As a German Excel saves it.
        rows.assign(id=rows.id.str.replace(r"^0+(?=\d)", "", regex=True)).to_csv(
            path, sep=";", encoding="cp1252", index=False
        )
        filled = (tmp_path / path).read_bytes()
        assert launch(f"--config.data.known={path}", f"--config.report={round_ == 1}") == 0
        assert (tmp_path / path).read_bytes() == filled
        path = "out/to_check-2.csv" if round_ == 1 else "out/to_check.csv"
    assert (table("out/predictions.csv").label == NAMES[YT]).all()
    assert json.loads((tmp_path / "out/metrics.json").read_text())["known_rows"] == 20


def test_a_partly_labelled_target_is_scored_unless_it_is_known(target, capsys, tmp_path):
    target.assign(label=np.where(np.arange(120) < 8, NAMES[YT], "")).to_csv("t.csv", index=False)
    launch()
    assert "75.0% on 8 rows" in (shown := capsys.readouterr().out) and "known=t.csv" in shown
    launch("--config.data.known=t.csv")
    assert "Accuracy" not in capsys.readouterr().out
    assert (table("out/predictions.csv").label == NAMES[YT]).all()
    (tmp_path / "k.csv").write_text("id,label\n-r3,new one\n-r5,\n")
    launch("--config.data.known=k.csv")
    assert "100.0% on 7 rows" in capsys.readouterr().out
    (tmp_path / "k.csv").write_text("id,label\nr999,e\n")
    assert launch("--config.data.known=k.csv") == 1
    assert "'r999' is not the id" in capsys.readouterr().err


def test_unknown_groups_possible_classes_and_carried_columns(tmp_path):
    flags = "group_column=site", "keep_columns=site", "possible_classes==1+1,x;=1+1,rosé"
    assert launch("--config.unknown=other", *(f"--config.data.{flag}" for flag in flags)) == 0
    found, expected = table("out/predictions.csv"), np.where(YT == 3, "other", NAMES[YT])
    assert [*found] == ["id", "label", "confidence", "site", "novelty"]
    assert np.mean(found.label == expected) > 0.95
    raw = (tmp_path / "out/predictions.csv").read_text("utf-8")
    assert raw.startswith("\ufeff") and ";=" not in raw and ",=" not in raw
    assert pd.read_csv("out/predictions.csv", dtype=str).id.tolist() == IDS
    assert launch("--config.model=out/model.npz", config="predict") == 0
    assert (table("out/predictions.csv").label == found.label).all()


def test_class_names_are_shown(capsys):
    np.savez("s.npz", features=XS, labels=YS, class_names=[*"uvwxyz"])
    np.save("t.npy", XT)
    launch("--config.data.source=s.npz", "--config.data.possible_classes=u,v,w,3", target="t.npy")
    assert "x (25%)" in capsys.readouterr().out
    assert table("out/classes.csv").name.tolist() == [*"uvwxyz"]


def test_sentences_are_embedded_once(monkeypatch):
    seen = []

    def encode(texts, **_):
        seen.extend(texts)
        return np.vstack([XS, XT])[[int(text.split()[1]) for text in texts]]

    fake = types.SimpleNamespace(SentenceTransformer=lambda _: types.SimpleNamespace(encode=encode))
    monkeypatch.setitem(sys.modules, "sentence_transformers", fake)
    texts = [f'Zeile {i} , "so" ; um 7:30' for i in range(240)]
    pd.DataFrame({"says": texts[:120], "intent": NAMES[YS]}).to_csv("s.csv", index=False)
    pd.DataFrame({"says": texts[120:]}).to_csv("t.csv", index=False)
    assert launch("--config.data.text_column=says") == 0
    assert launch("--config.model=out/model.npz", config="predict") == 0
    assert (table("out/predictions.csv").label == NAMES[YT]).all() and seen == texts


@pytest.mark.slow
def test_sentences_score_as_their_ready_features_do(shared, tmp_path):
    pytest.importorskip("sentence_transformers")
    scores = []
    for pattern, flags in [
        ("files/intents_dialect_{}.csv", ["--config.data.text_column=text"]),
        ("data/intents_dialect/{}.npz", []),
    ]:
        source, target = (shared / pattern.format(name) for name in ("english", "swiss_german"))
        assert launch(f"--config.data.source={source}", *flags, target=target) == 0
        scores.append(json.loads((tmp_path / "out/metrics.json").read_text())["accuracy"])
    assert abs(scores[0] - scores[1]) <= 0.02


def test_a_second_run_in_one_folder_is_refused(tmp_path, capsys):
    with filelock.FileLock(tmp_path / "out/.lock"):
        assert launch() == 1
    assert "Another run is using out" in capsys.readouterr().err


def test_an_input_with_an_outputs_name_stays(tmp_path, target):
    (tmp_path / "out").mkdir()
    target.to_csv(path := tmp_path / "out/classes.csv")
    before = path.read_bytes()
    assert launch(target=path) == 0
    assert path.read_bytes() == before and "share" in table("out/classes-2.csv")


def test_a_full_disk_names_the_file(monkeypatch, capsys):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fail)
    assert launch() == 1
    assert "No space left on device: 'out/model.npz'" in capsys.readouterr().err
