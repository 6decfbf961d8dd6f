"""CSV and Parquet files, and files of labels."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pda_jax.data import Options, align_labels, load_digits, read_target

NAMES = np.array(["back pack", "None", "café, noir"])


def frame(x, **more):
    return pd.DataFrame(x, columns=list("abcd")).assign(**more)


def write(name, text):
    Path(name).write_bytes(text.encode())


def csv(x, y, **how):
    return frame(x, label=y).to_csv(**{"index": False, "lineterminator": "\n"} | how)


def german(x, y):
    return csv(x, y, sep=";", decimal=",")


FORMS = {
    "header": csv,
    "no header": lambda x, y: csv(x, y, header=False),
    "index": lambda x, y: csv(x, y, index=True),
    "index twice": lambda x, y: (
        frame(x, label=y).reset_index(names="Unnamed: 0").to_csv(lineterminator="\n")
    ),
    "index, no header": lambda x, y: csv(x, y, index=True, header=False),
    "R's row names": lambda x, y: csv(x, y, index=True, index_label=False, quoting=2),
    "default names": lambda x, y: pd.DataFrame(x).assign(label=y).to_csv(),
    "all default names": lambda x, y: pd.DataFrame(zip(*x.T, y, strict=True)).to_csv(index=False),
    "label first": lambda x, y: frame(x, Class=y)[["Class", *"abcd"]].to_csv(index=False),
    "ids": lambda x, y: frame(x, label=y, SampleID=np.arange(len(x)) * 7).to_csv(index=False),
    "text ids": lambda x, y: frame(x, label=y, who=[f"p{i}" for i in range(len(x))]).to_csv(),
    "tabs": lambda x, y: csv(x, y, sep="\t"),
    "spaces": lambda x, y: csv(x, y, sep=" "),
    "semicolons": lambda x, y: csv(x, y, sep=";"),
    "decimal commas": german,
    "quoted decimal commas": lambda x, y: csv(x, y, decimal=","),
    "quoted": lambda x, y: csv(x, y, quoting=1),
    "mark and CRLF": lambda x, y: "\ufeff" + csv(x, y, lineterminator="\r\n"),
    "mark, no header": lambda x, y: "\ufeff" + csv(x, y, header=False),
    "CR": lambda x, y: csv(x, y, lineterminator="\r"),
    "title": lambda x, y: "Results, May 2024\n\n" + csv(x, y),
    "title, no header": lambda x, y: "Results\n" + csv(x, y, header=False),
    "padded title": lambda x, y: "sep=;\nMessung;;;;\nJahr:;2024;;;\n;;;;\n" + german(x, y),
    "empty rows": lambda x, y: "\n" + csv(x, y).replace("\n", "\n,,,,\n\n"),
    "blank rows": lambda x, y: csv(x, y).replace("\n", "\n  \n"),
    "margins": lambda x, y: "".join(f",{line},,\n" for line in csv(x, y).splitlines()),
    "padding": lambda x, y: csv(x, y, sep="|").replace("|", " | "),
    "remarks": lambda x, y: frame(x, label=y, Remarks=["ok", ""] * (len(x) // 2)).to_csv(),
    "counter": lambda x, y: frame(x, label=y).rename_axis("patient").to_csv(),
    "totals": lambda x, y: csv(x, y, index=True) + "Total,1.5,2.5,3.5,4.5,\n",
    "minus sign": lambda x, y: csv(x, y).replace("-", "\u2212"),
    "ledger": lambda x, y: re.sub(r"-([\d.]+)", r"\1-", csv(x, y)),
    "units": lambda x, y: csv(x, y).replace("label\n", "label\nmg/l,-,°C,%,\n"),
    "footer": lambda x, y: csv(x, y, index=True) + "\nExported by LabView 12\n",
    "accountant": lambda x, y: re.sub(r"-([\d.]+)", r"($\1)", csv(x, y)),
}


@pytest.fixture(autouse=True)
def clean_files(here, clean):
    np.savez("s.npz", x=clean.xs, y=clean.ys)
    np.savez("t.npz", x=clean.xt, y=clean.yt)
    write("s.csv", csv(clean.xs, clean.ys))
    write("t.csv", csv(clean.xt, clean.yt))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_in_each_role(form, clean, same):
    write("S.csv", FORMS[form](clean.xs, clean.ys))
    write("T.csv", FORMS[form](clean.xt, clean.yt))
    for source, target in [("S.csv", "T.csv"), ("S.csv", "t.npz"), ("S.csv", "t.csv")]:
        same(source, target)
    same("s.npz", "T.csv")
    same("s.csv", "T.csv")
    write("S.csv", FORMS[form](clean.xs, NAMES[clean.ys]))
    write("T.csv", FORMS[form](clean.xt, NAMES[clean.yt]))
    same("S.csv", "T.csv", ys=NAMES[clean.ys], yt=NAMES[clean.yt])


@pytest.mark.parametrize("fmt", ["%.6e", "%10.4f"])
@pytest.mark.parametrize("delimiter", ", \t")
@pytest.mark.parametrize("header", ["", "a b c d label"])
def test_savetxt(fmt, delimiter, header, clean, same):
    how = {"fmt": fmt, "delimiter": delimiter, "header": header.replace(" ", delimiter)}
    np.savetxt("amazon_amazon.csv", np.c_[clean.xs, clean.ys], **how)
    np.savetxt("amazon_webcam.csv", np.c_[clean.xt, clean.yt], **how)
    same("amazon_amazon.csv", "amazon_webcam.csv")
    np.savetxt("amazon_webcam.csv", clean.xt, fmt, delimiter)
    same("amazon_amazon.csv", "amazon_webcam.csv", yt=None)


def test_parquet(clean, same):
    pl.DataFrame(clean.xs, list("abcd")).with_columns(
        kind=pl.Series(NAMES[clean.ys], dtype=pl.Categorical), __index_level_0__=np.arange(30)
    ).write_parquet("s.parquet")
    pl.DataFrame(clean.xt[:, ::-1], list("dcba")).write_parquet("t.parquet")
    same("s.parquet", "t.parquet", ys=NAMES[clean.ys], yt=None)
    pl.DataFrame({"embedding": clean.xs.tolist(), "label": clean.ys}).write_parquet("s.parquet")
    pl.DataFrame({"embedding": clean.xt, "label": clean.yt}).write_parquet("t.parquet")
    same("s.parquet", "t.parquet")


def test_target_columns_are_matched_by_name(clean, same, refused):
    ids = [f"{i:03}" for i in range(12)]
    target = frame(clean.xt, id=ids)[["d", "id", "b", "a", "c"]].rename(columns={"a": "A "})
    target.to_csv("t.csv")
    source, found = same("s.csv", "t.csv", yt=None)
    assert found.ids.tolist() == ids and source.columns == found.columns == tuple("abcd")
    assert np.array_equal(read_target("t.csv", 4, tuple("abcd")).features, clean.xt)
    target.rename(columns={"b": "x", "c": "y", "d": "z"}).to_csv("t.csv")
    refused("s.csv", "t.csv", "t.csv has 1 of the source's 4 features", "'c'")
    target.assign(e=0.5).to_csv("t.csv")
    same("s.csv", "t.csv", yt=None, ignore_columns="e")
    refused("s.csv", "t.csv", "no column 'f' (data.ignore_columns)", ignore_columns="e,f")


@pytest.mark.parametrize("width", [3, 5, 6])
def test_widths_differ(width, refused):
    np.savetxt("t.csv", np.random.default_rng(0).random((12, width)), delimiter=",")
    refused("s.csv", "t.csv", f"t.csv has {width} features and the source has 4")


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (["007", "08", "9"], ["7", "8.0"], ["007", "08", "9"]),
        (["3.0", "1.000000e+01", "-1"], ["3", "10.00"], [3, 10, -1]),
        (["1", "2", "x"], ["1.0", "2.0"], ["1", "2", "x"]),
        (["1.1", "1.10", "2"], ["1.1", "1.10"], ["1.1", "1.10", "2"]),
        (["cafe\u0301", "a b", "c"], ["caf\xe9", "a\xa0b"], ["caf\xe9", "a b", "c"]),
        (["None", "-", "x"], ["none", "-"], ["None", "-", "x"]),
        (["True", "False", "=1+1"], ["TRUE", "FALSE"], ["True", "False", "=1+1"]),
    ],
)
def test_labels_are_spelled_as_the_source_spells_them(source, target, expected, clean, same):
    write("s.csv", csv(clean.xs, np.array(source)[clean.ys]))
    write("t.csv", csv(clean.xt, np.array(target)[clean.yt]))
    same("s.csv", "t.csv", ys=np.array(expected)[clean.ys], yt=np.array(expected)[clean.yt])


@pytest.mark.parametrize("blank", ["", "nan", "?", "NA", "-1"])
@pytest.mark.parametrize("header", [True, False])
def test_blank_target_labels(blank, header, clean, same, read):
    write("t.csv", csv(clean.xt, blank, header=header))
    same("s.csv", "t.csv", yt=None)
    known = np.arange(12) % 3 > 0
    write("t.csv", csv(clean.xt, np.where(known, clean.yt.astype(str), blank), header=header))
    target = read("s.csv", "t.csv")[1]
    assert np.array_equal(target.labelled, known) and np.array_equal(target.features, clean.xt)
    np.testing.assert_array_equal(target.labels[known], clean.yt[known], strict=True)


def test_target_labels_of_other_classes(clean, same, caplog):
    write("t.csv", csv(clean.xt, clean.yt * 9))
    same("s.csv", "t.csv", yt=clean.yt * 9)
    aligned = align_labels(read_target("t.csv", 4, None), np.array(["00", "x"]))
    assert set(aligned.labels) == {"00", "9"}
    write("t.csv", csv(clean.xt, "cat"))
    same("s.csv", "t.csv", yt=None)
    assert "t.csv is not scored" in caplog.text


def test_labels_under_an_unknown_name(clean, same, refused):
    frame(clean.xs, grade=clean.ys).to_csv("s.csv", index=False)
    frame(clean.xt, grade=clean.yt).to_csv("t.csv", index=False)
    refused("s.csv", "t.csv", "s.csv", "'grade'", "data.label_column")
    refused("s.csv", "t.csv", "no column 'mark' (data.label_column)", label_column="mark")
    same("s.csv", "t.csv", label_column="grade")
    frame(clean.xt).to_csv("t.csv", index=False)
    same("s.csv", "t.csv", yt=None)
    same("s.csv", "t.csv", yt=None, label_column="-1")


def test_a_class_number_beside_its_name_is_no_feature(clean, same, refused):
    frame(clean.xs, target=clean.ys, species=NAMES[clean.ys]).to_csv("s.csv")
    same("s.csv", "t.npz", ys=NAMES[clean.ys], yt=None)
    same("s.csv", "t.npz", ys=NAMES[clean.ys], yt=None, label_column="species")


def test_text_is_never_dropped_or_made_the_labels_in_silence(clean, same, refused, caplog):
    frame(clean.xs, colour=["red", "blue"] * 15, grade=clean.ys).to_csv("s.csv")
    refused("s.csv", "s.csv", "'colour', 'grade'", "data.label_column")
    frame(clean.xt, colour="red").to_csv("t.csv")
    same("s.csv", "t.csv", yt=None)
    assert "left out 'colour' (text)" in caplog.text
    frame(clean.xs, mass=[f"{i}.5 kg" for i in range(30)], label=clean.ys).to_csv("s.csv")
    refused("s.csv", "s.csv", "line 2, column 'mass' holds '0.5 kg'")


def test_an_axis_called_y_is_a_feature(clean, read):
    table = pd.DataFrame(
        {"x": clean.xs[:, 0], "y": np.arange(30) * 7 % 23, "activity": NAMES[clean.ys]}
    )
    table[["y", "x", "activity"]].to_csv("s.csv", index=False)
    assert read("s.csv", "s.csv")[0].columns == ("y", "x")


def test_features_do_not_become_labels(clean, refused):
    for header in (True, False):
        frame(clean.xs).to_csv("s.csv", index=False, header=header)
        refused("s.csv", "t.csv", "s.csv has no labels", "data.label_column")


def test_pixels_without_a_header(read, refused):
    digits = load_digits()[1]
    x, y = digits.features[:200], digits.labels[:200]
    for name, table in {"last": np.c_[x, y], "first": np.c_[y, x], "none": x}.items():
        np.savetxt(f"{name}.csv", table, "%d", ",")
    refused("first.csv", "none.csv", "first.csv", "data.label_column")
    refused("none.csv", "none.csv", "none.csv", "data.label_column")
    for source, target in [
        read("last.csv", "none.csv"),
        read("first.csv", "none.csv", label_column="0"),
    ]:
        assert np.array_equal(source.features, x) and np.array_equal(source.labels, y)
        assert np.array_equal(target.features, x) and target.labels is None


def test_numbers_that_may_be_ids(clean, same, read, refused):
    frame(clean.xs, label=clean.ys).set_axis(np.arange(30) * 411 % 997).to_csv(
        "s.csv", index_label="who"
    )
    refused("s.csv", "s.csv", "'who'", "data.id_column")
    assert same("s.csv", "t.csv", id_column="who")[0].ids[1] == "411"
    assert read("s.csv", "s.csv", id_column="none")[0].columns[0] == "who"


def test_a_header_of_wavelengths(read, refused):
    x = np.random.default_rng(0).random((20, 9)).astype(np.float32)
    table = pd.DataFrame(x, columns=np.arange(400, 418, 2))
    table.assign(label=["a", "b"] * 10).to_csv("s.csv", index=False)
    table.to_csv("t.csv", index=False)
    np.savez("s.npz", x=x, y=[0, 1] * 10)
    refused("s.npz", "t.csv", "t.csv: line 1", "data.header")
    for domain in (*read("s.csv", "t.csv"), *read("s.npz", "t.csv", header="yes")):
        assert np.array_equal(domain.features, x)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.234,5;1.000", [1234.5, 1000]),
        ('"1,234.5","1,000"', [1234.5, 1000]),
        ("1\u00a0234,5;12,5 %", [1234.5, 0.125]),
        ("1'234.5;TRUE", [1234.5, 1]),
        ("1,5E+03;-,5", [1500, -0.5]),
    ],
)
def test_spreadsheet_numbers(text, expected):
    write("t.csv", ("a;b\n" if ";" in text else "a,b\n") + text)
    assert read_target("t.csv", 2, ("a", "b")).features.tolist() == [expected]


def test_a_mark_that_reads_either_way():
    write("t.csv", "a\tb\n1,250\t7\n")
    with pytest.raises(ValueError, match=r"'1,250'.*data\.decimal"):
        read_target("t.csv", 2, None)
    assert read_target("t.csv", 2, None, Options(decimal=",")).features[0, 0] == 1.25
    assert read_target("t.csv", 2, None, Options(decimal=".")).features[0, 0] == 1250


def test_what_the_first_lines_do_not_show(read):
    write("s.csv", "a;b;label\n" + "0,5;2;1\n" * 500 + "1.250;2,5;007\n")
    source = read("s.csv", "s.csv")[0]
    assert source.features[-1].tolist() == [1250, 2.5] and source.labels[-1] == "007"


@pytest.mark.parametrize("before", [0, 3, 500])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.5,,0", "column 'b' is empty"),
        ("1.5,NaN,0", "column 'b' holds"),
        ("1e99,2.5,0", "column 'a' holds"),
        ("1.5,#DIV/0!,0", "'#DIV/0!'"),
        ("1.5,oops,0", "'oops'"),
        ("1.5,0", "has 2 cells and the table has 3"),
        ("1.5,2.5,3.5,0", "has 4 cells and the table has 3"),
    ],
)
def test_a_bad_row_is_named(before, row, message, refused):
    write("s.csv", "a,b,label\n\n" + "0.5,1.5,1\n" * before + row + "\n0.5,1.5,1" * 3)
    refused("s.csv", "s.csv", f"s.csv: line {before + 3}", message)


@pytest.mark.parametrize("row", [",,,cat", "1.5,,,", "1.5,cat", "NA,NA,NA,cat", "0,1,2,3"])
def test_a_first_row_is_never_passed_over(row, refused):
    write("s.csv", row + "\n" + ("4,5,6,0\n7,5,6,1\n" if "0" in row else "1.5,2,3,cat\n") * 2)
    refused("s.csv", "s.csv", "s.csv: line 1")


def test_labels_do_not_stand_in_for_a_missing_feature(clean, refused):
    np.savetxt("t.csv", np.c_[clean.xt[:, 1:], clean.yt], delimiter=",")
    refused("s.csv", "t.csv", "t.csv has 3 features and the source has 4")


@pytest.mark.parametrize("text", ["\n\n", "a,b,label\n", "a,b,c\n"])
def test_no_rows(text, refused):
    write("t.csv", text)
    refused("s.csv", "t.csv", "t.csv", "empty" if text == "\n\n" else "no rows")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings(encoding, clean, same, refused):
    Path("s.csv").write_bytes(german(clean.xs, NAMES[clean.ys]).encode(encoding))
    np.save("t.npy", clean.xt)
    same("s.csv", "t.npy", ys=NAMES[clean.ys], yt=None)
    refused("s.csv", "t.npy", "s.csv", "data.encoding", encoding="utf-8")
    same("s.csv", "t.npy", ys=NAMES[clean.ys], yt=None, encoding=encoding)


LABEL_FILES = {
    "y.npy": np.save,
    "y.npz": lambda p, y: np.savez(p, labels=y[:, None]),
    "y.txt": np.savetxt,
    "row.csv": lambda p, y: np.savetxt(p, y[None], "%d", ","),
    "header.csv": lambda p, y: write(p, "label\r\n" + "".join(f"{v}\r\n" for v in y) + "\r\n"),
    "titled.csv": lambda p, y: write(p, "Trial 1\n\nclass\n" + "".join(f"{v}\n\n" for v in y)),
    "index.csv": lambda p, y: pd.Series(y, name="kind").to_csv(p),
    "series.csv": lambda p, y: pd.Series(y).to_csv(p),
    "y.parquet": lambda p, y: pl.DataFrame({"y": y}).write_parquet(p),
}


@pytest.mark.parametrize("form", LABEL_FILES)
def test_files_of_labels(form, clean, same, refused):
    np.save("s.npy", clean.xs)
    frame(clean.xt).to_csv("t.csv", index=False)
    LABEL_FILES[form](f"s_{form}", clean.ys)
    LABEL_FILES[form](f"t_{form}", clean.yt)
    same("s.npy", "t.csv", source_labels=f"s_{form}", target_labels=f"t_{form}")
    same("s.csv", "t.csv", source_labels=f"s_{form}", yt=None)
    refused("s.npy", "t.csv", f"t_{form} has 1", "s.npy has 30 rows", source_labels=f"t_{form}")


def test_a_file_of_labels_is_joined_by_id(clean, same, read):
    ids = [f"p{i}" for i in range(30)]
    frame(clean.xs, id=ids).to_csv("s.csv", index=False)
    labels = pd.DataFrame({"id": ids, "label": NAMES[clean.ys]})
    labels[::-1].to_csv("y.csv", index=False)
    same("s.csv", "t.npz", ys=NAMES[clean.ys], yt=None, source_labels="y.csv")
    labels["label"].to_csv("y.csv")
    same("s.csv", "t.npz", ys=NAMES[clean.ys], yt=None, source_labels="y.csv")
    labels[1:].to_csv("y.csv", index=False)
    assert read("s.csv", "t.npz", source_labels="y.csv")[0].ids.tolist() == ids[1:]
