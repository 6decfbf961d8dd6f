"""Which columns are features, labels and ids: in each format, and in frames."""

import gzip
import itertools
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from problems import blobs
from sklearn.datasets import dump_svmlight_file

import pda_jax
from pda_jax.data import Options, from_objects, read_domains

XS, YS, XT, YT = (a.round(3) for a in blobs(n=48, m=30, d=5, classes=3, present=2, noise=0.3))
NAMES, KINDS = ["peak", "rms", "Kurtosis", "crest", "skew"], np.array(["inner", "über", "outer"])


def pair():
    source, target = (pd.DataFrame(x.astype(float).round(3), columns=NAMES) for x in (XS, XT))
    return source.assign(fault=KINDS[YS]), target


def cells(frame):
    wanted = [name for name in frame if name in NAMES]
    obs = frame.drop(columns=wanted).set_axis([f"c{i}" for i in range(len(frame))])
    x = scipy.sparse.csr_matrix(frame[wanted].to_numpy("f4"))
    return anndata.AnnData(x, obs, pd.DataFrame(index=wanted))


WRITERS = {
    "csv": lambda f, p: f.to_csv(p, index=False),
    "tsv": lambda f, p: f.to_csv(p, index=False, sep="\t", encoding="utf-16"),
    "txt": lambda f, p: f.to_csv(p, index=False, sep=";", decimal=",", encoding="cp1252"),
    "csv.gz": lambda f, p: Path(p).write_bytes(gzip.compress(f.to_csv().encode())),
    "xlsx": lambda f, p: f.to_excel(p, index=False, startrow=2, startcol=1),
    "parquet": lambda f, p: f.to_parquet(p),
    "h5ad": lambda f, p: cells(f).write_h5ad(p),
}


@pytest.fixture
def load(read):
    def write_and_read(source, target, form="csv", **options):
        for name, frame in ("s", source), ("t", target):
            WRITERS[form](frame, f"{name}.{form}")
        return read(f"s.{form}", f"t.{form}", **options)

    return write_and_read


def assert_clean(source, target, names=NAMES):
    order = [NAMES.index(name) for name in source.columns]
    assert sorted(source.columns) == sorted(names)
    np.testing.assert_array_equal(source.features, XS[:, order], strict=True)
    np.testing.assert_array_equal(target.features, XT[:, order], strict=True)
    assert source.labels.tolist() == KINDS[YS].tolist()


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows).round(3)


# Each gives a column's name and its values in the source and the target, or None for no column.
METADATA = {
    "constant in each": ("load_hp", 0.5, 1.5),
    "clock": ("tick", 100 + 0.02 * np.arange(48), 7 - 0.02 * np.arange(30)),
    "clock that restarts": ("offset", 0.5 * (np.arange(48) % 16), 0.5 * (np.arange(30) % 16)),
    "uneven clock": ("Time (s)", abs(noise(48)).cumsum(), abs(noise(30)).cumsum()),
    "date": ("when", pd.date_range("2024-01-05", periods=48, freq="h").astype(str), "2024-02-01"),
    "machine's number": ("rig", np.arange(48) % 4, 7 + np.arange(30) % 2),
    "subject in both": ("Participant", np.arange(48) % 5, np.arange(30) % 5),
    "rack": ("Rack No", np.arange(48) % 5, np.arange(30) % 5),
    "decoy": ("plate_label", ["p", "q"] * 24, ["p", "q"] * 15),
    "target only": ("lot", None, np.arange(30) % 3),
    "source only": ("viscosity", noise(48), None),
    "dotted ids": (
        "specimen_id",
        [f"{i // 12}.{i % 12}" for i in range(48)],
        [f"9.{i}" for i in range(30)],
    ),
    "the labels again": ("code", YS * 7, YT * 7),
    "remarks": ("Comments", ["", "redo", ""] * 16, None),
}


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("kind", METADATA)
def test_metadata_is_no_feature_and_is_named(kind, form, load):
    name, *values = METADATA[kind]
    frames = [
        f if v is None else f.assign(**{name: v}) for f, v in zip(pair(), values, strict=True)
    ]
    source, target = load(*frames, form)
    assert_clean(source, target)
    assert target.labels is None
    assert repr(name) in " ".join(source.notes + target.notes)


@pytest.mark.parametrize("seed", range(42))
def test_random_tables_are_read_exactly_or_refused_by_name(seed, load):
    rng, (source, target) = np.random.default_rng(seed), pair()
    label = str(rng.choice(["fault", "label", "Class", "category", "diagnosis"]))
    source = source.rename(columns={"fault": label})
    if labelled := rng.random() < 0.4:
        target[label] = KINDS[YT]
    for kind in rng.permutation([*METADATA])[: rng.integers(4)]:
        name, *values = METADATA[kind]
        for frame, column in zip((source, target), values, strict=True):
            if column is not None:
                frame[name] = column
    source, target = (frame[rng.permutation(frame.columns)] for frame in (source, target))
    form = [*WRITERS][seed % len(WRITERS)]
    try:
        found = load(source, target, form)
    except ValueError as error:
        assert repr(label) in str(error) and "data.label_column" in str(error)
        found = load(source, target, form, label_column=label)
    assert_clean(*found)
    assert found[1].labels.tolist() == KINDS[YT].tolist() if labelled else found[1].labels is None


def test_an_option_makes_metadata_a_feature_or_carries_it(load):
    name, *values = METADATA["clock"]
    frames = [f.assign(tick=v) for f, v in zip(pair(), values, strict=True)]
    assert load(*frames, feature_columns=name)[0].columns == (*NAMES, name)
    assert load(*frames, keep_columns=name)[1].carried[name][:2].tolist() == ["7.0", "6.98"]


def test_what_two_readings_fit_stops(load):
    source, target = pair()
    both = source.assign(fault=YS, category=YS % 2), target.assign(fault=YT, category=YT % 2)
    with pytest.raises(ValueError, match=r"'category', 'fault'; set data\.label_column"):
        load(*both)
    assert load(*both, label_column="fault")[0].columns == tuple(NAMES)
    with pytest.raises(ValueError, match=r"'wear' only rises.*data\.feature_columns"):
        load(
            source.assign(wear=np.sort(noise(48)) + np.arange(48) / 1e3),
            target.assign(wear=np.sort(noise(30))),
        )


@pytest.mark.parametrize(("name", "classes"), [("speaker", 24), ("subject", 3)])
def test_the_one_column_that_the_target_lacks_is_the_labels(name, classes, load):
    source, target = pair()
    labels = np.arange(48) * 5 % classes
    found = load(source.drop(columns="fault").assign(**{name: labels}), target)[0]
    assert (found.labels == labels).all() and found.columns == tuple(NAMES)


def test_a_column_that_the_target_leaves_empty_is_the_labels(load):
    source, target = pair()
    assert_clean(*load(source.assign(line=["a", "b"] * 24), target.assign(fault="", line="a")))


def test_a_feature_that_only_starts_as_a_ramp_stays(load):
    frames = [pd.concat([f] * 5) for f in pair()]
    frames = [f.assign(oil=np.append(np.arange(70) / 4, noise(len(f) - 70))) for f in frames]
    assert "oil" in load(*frames)[0].columns


@pytest.mark.parametrize("option", ["group_column", "keep_columns"])
def test_a_column_of_the_source_alone_does_not_pass_for_the_targets(option, load):
    source, target = pair()
    with pytest.raises(ValueError, match=r"t\.csv has no column 'site'"):
        load(source.assign(site="a"), target, **{option: "site"})


def test_typing_does_not_split_a_class_and_utf8_is_never_taken_for_another_encoding(load, read):
    source, target = pair()
    source.loc[[0, 3], "fault"] = "inner.", "\uff49nner"
    assert_clean(*load(source, target))
    Path("t.csv").write_text(target.to_csv(index=False).replace("-", "\u2212", 1), "utf-8")
    assert_clean(*read("s.csv", "t.csv"))


def test_a_feature_called_index_and_a_named_index(load):
    source, target = (f.rename(columns={"crest": "index"}) for f in pair())
    assert load(source, target)[0].columns[3] == "index"
    frames = [f.set_index(pd.Index(np.arange(len(f)) * 411 % 997, name="unit")) for f in pair()]
    assert_clean(*(found := load(*frames, "parquet")))
    assert found[1].ids[1] == "411"


def test_labels_that_are_missing_or_differ_in_case(load):
    source, target = pair()
    blanks = source[:4].assign(fault=["N/A", "null", "", "#N/A"])
    source.loc[::7, "fault"] = source["fault"][::7].str.upper()
    found = load(pd.concat([source, blanks]), target)
    assert_clean(*found)
    assert "4 rows that have no label" in " ".join(found[0].notes)
    assert len(set(load(pd.concat([source, blanks]), target, literal_labels=True)[0].labels)) == 9
    with pytest.raises(ValueError, match=r"differ only in case.*data\.literal_labels"):
        load(source.assign(fault=["Aa", "aa", "AA"] * 16), target)


@pytest.mark.parametrize("form", ["csv", "txt", "xlsx", "parquet"])
def test_neither_an_offset_nor_a_tiny_scale_is_lost(form, load):
    frames = [f.assign(peak=f.peak + 1e9, rms=f.rms * 1e-12) for f in pair()]
    source, target = load(frames[0], frames[1][:1], form)
    np.testing.assert_allclose(source.features[:, 0] - 1e9, XS[:, 0], atol=1e-4)
    np.testing.assert_allclose(target.features[0, :2] - [1e9, 0], XT[0, :2] * [1, 1e-12], rtol=1e-3)


def test_titles_and_numbered_headers(here, read):
    for name, frame in zip("st", pair(), strict=True):
        text = frame.rename(
            columns=dict(zip(NAMES, [9, 2, 7.5, 4, 3], strict=True)) | {"fault": "label"}
        )
        Path(f"{name}.csv").write_text("17.03.2025 08:15:02\n" + text.to_csv(index=False), "utf-8")
    np.testing.assert_array_equal(read("s.csv", "t.csv")[1].features, XT)


def test_named_arrays_are_matched_and_classes_have_names(read):
    np.savez("s.npz", x=XS, y=YS, columns=NAMES, class_names=KINDS)
    np.savez("t.npz", x=XT[:, ::-1], gene_names=NAMES[::-1], plate=YT)
    source, target = read("s.npz", "t.npz", group_column="plate")
    np.testing.assert_array_equal(target.features, XT)
    assert source.class_names == dict(enumerate(KINDS)) and len(set(target.groups)) == 2


@pytest.mark.parametrize("bases", [*itertools.product([True, False], repeat=2)], ids=str)
def test_each_svmlight_file_has_its_own_base(bases, read):
    for name, x, y, base in zip("st", (XS, XT), (YS, YT), bases, strict=True):
        dump_svmlight_file(x, y, f"{name}.svm", zero_based=base)
    source, target = read("s.svm", "t.svm")
    np.testing.assert_array_equal(
        np.vstack([source.features, target.features]), np.vstack([XS, XT])
    )
    assert target.settled == {"svmlight_base": str(1 - bases[1])}


def test_sheets(read, refused):
    with pd.ExcelWriter("both.xlsx") as book:
        pd.DataFrame({"About": ["Bearings, 2025"]}).to_excel(book, sheet_name="About", index=False)
        for name, frame in zip(("old", "new"), pair(), strict=True):
            frame.to_excel(book, sheet_name=name)
    refused("both.xlsx", "both.xlsx", "'old', 'new'", "data.source_variable")
    assert_clean(*read("both.xlsx", source_variable="old", target_variable="new"))


def test_several_files_of_several_forms(read):
    source, target = pair()
    source[:20].assign(rpm=600).to_csv("s1.csv", index=False)
    source[20:].assign(rpm=900).iloc[:, ::-1].to_parquet("s2.parquet")
    target[:15].assign(rpm=900, fault=KINDS[YT[:15]]).to_csv("t1.csv", index=False)
    target[15:].assign(rpm=600).to_csv("t2.csv", index=False)
    source, target = read("s1.csv,s2.parquet", "t?.csv")
    assert_clean(source, target)
    assert len(set(target.groups)) == 2 and target.labelled.sum() == 15
    assert target.ids[[0, 15]].tolist() == ["t1.csv:0", "t2.csv:0"]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, cells])
def test_frames_and_anndata_in_python(kind):
    source, target = pair()
    expected = pda_jax.adapt(XS, KINDS[YS], XT, "idsp")
    source = source.assign(sample_id=np.arange(48) * 3, only_here=noise(48))
    target = target.assign(sample_id=np.arange(30) * 5, batch="b").iloc[:, ::-1]
    reference, query = kind(source), kind(target)
    results = [
        pda_jax.adapt(reference, "fault", query, "idsp"),
        pda_jax.adapt(reference, source["fault"], query, "idsp", target_groups="batch"),
        pda_jax.prepare(reference, "fault", "idsp").adapt(query),
    ]
    for result in results:
        np.testing.assert_allclose(result.scores, expected.scores, atol=1e-6)
        assert (result.predict(query) == expected.labels).all()
    assert (
        pda_jax.sweep(reference, "fault", query, grid={"ridge": [0.1]}).labels == expected.labels
    ).all()


def test_anndata_layers_embeddings_and_results_in_obs(here, read):
    reference, query = (cells(frame) for frame in pair())
    reference.obs["cluster"] = pd.Categorical(YS.astype(str))
    for each in reference, query:
        each.layers["scaled"], each.obsm["X_pca"] = each.X.copy(), each.X.toarray()
        each.X = each.X * 0
    for variable in "scaled", "X_pca":
        result = pda_jax.adapt(reference, "cluster", query, data={"source_variable": variable})
        query.obs[["label", "confidence", "novelty"]] = result.to_frame()
        assert (
            query.obs["label"].tolist() == YT.astype(str).tolist() == result.predict(query).tolist()
        )
    with pytest.raises(ValueError, match=r"no matrix 'counts'.*'scaled', 'X_pca'"):
        pda_jax.adapt(reference, "cluster", query, data={"source_variable": "counts"})


def test_a_wide_sparse_matrix_is_never_dense(tmp_path, monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(240) % 4
    rates = np.where(rng.random((4, 30_000)) < 0.01, 0.6, 0.02)
    x = scipy.sparse.csr_array(rng.poisson(rates[y]).astype("f4"))
    dense, widths = scipy.sparse.csr_array.toarray, []
    monkeypatch.setattr(type(x), "toarray", lambda m: widths.append(m.shape[1]) or dense(m))
    rows = np.flatnonzero(y[120:] < 2) + 120
    pda_jax.adapt(x[:120], y[:120], x[rows]).save(tmp_path / "model.npz")
    result = pda_jax.load(tmp_path / "model.npz")
    assert (result.labels == y[rows]).all() and (result.predict(x[rows]) == y[rows]).all()
    assert max(widths) == 4096


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "xlsx"])
@pytest.mark.parametrize("shuffled", [0, 1])
def test_pandas_default_names_keep_their_order(load, form, shuffled):
    xs, ys, xt, _ = blobs(n=48, m=30, d=12, classes=3, present=2)
    order = np.random.default_rng(0).permutation(12)
    frames = [pd.DataFrame(xs), pd.DataFrame(xt)]
    frames[shuffled] = frames[shuffled][order]
    frames[0] = frames[0].assign(label=ys)
    if form == "frame":
        source, target = from_objects(frames[0], "label", frames[1], Options())
    else:
        source, target = load(*frames, form)
    columns = slice(None) if shuffled else order
    np.testing.assert_allclose(source.features, xs[:, columns], rtol=1e-6)
    np.testing.assert_allclose(target.features, xt[:, columns], rtol=1e-6)


CASES = """anndata clock_column constant_metadata dated_title decoy_label dotted_ids
extra_target_column falling_numeric_header feature_named_index fewer_target_columns gzip label_case
matlab_string missing_labels named_arrays parquet_index subject_column svmlight_bases utf_16
windows_1252 workbook"""


@pytest.mark.parametrize("case", CASES.split())
def test_the_wine_cases(case, shared):
    clean, found = (
        read_domains(*sorted((shared / "cases" / c).iterdir())) for c in ("clean", case)
    )
    for ours, theirs in zip(found, clean, strict=True):
        np.testing.assert_array_equal(ours.features, theirs.features, strict=True)
    assert (
        len(set(zip(found[0].labels, clean[0].labels, strict=True)))
        == len(set(found[0].labels))
        == 3
    )
    assert found[1].labels is None or case == "svmlight_bases"


def test_two_label_columns_and_an_older_h5ad(shared, read, refused):
    refused(*sorted((shared / "cases/two_label_columns").iterdir()), "'category', 'diagnosis'")
    path = shared / "files/10x_pbmc68k_reduced.h5ad"
    source, _ = read(path, path, label_column="bulk_labels")
    assert source.features.shape == (700, 765) and source.ids[0] == "AAAGCCTGGCTAAC-1"
