"""NumPy, MATLAB and svmlight files."""

import os

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from pda_jax.data import Options, load_digits, read_domains, read_target

NAMES = np.array(["cat", "zebra", "émeu"])


def save_v73(path, **variables):
    """Writes HDF5 as MATLAB does: transposed, behind a header of 512 bytes."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if scipy.sparse.issparse(value):
                node = file.create_group(name)
                node.update(data=value.data, ir=value.indices, jc=value.indptr)
                node.attrs["MATLAB_sparse"] = value.shape[0]
            elif value.dtype.kind == "U":
                for i, text in enumerate(value):
                    file[f"#refs#/{i}"] = np.array([[ord(c)] for c in text], np.uint16)
                    file[f"#refs#/{i}"].attrs["MATLAB_class"] = np.bytes_("char")
                references = [[file[f"#refs#/{i}"].ref for i in range(len(value))]]
                node = file.create_dataset(name, data=references, dtype=h5py.ref_dtype)
                node.attrs["MATLAB_class"] = np.bytes_("cell")
            else:
                file[name] = value.T
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_h5(path, x, y):
    with h5py.File(path, "w") as file:
        file.update(features=x, labels=y)


def mat(path, **variables):
    scipy.io.savemat(path, variables)


FORMS = {
    "clean.npz": lambda p, x, y: np.savez(p, features=x, labels=y, class_names=NAMES),
    "half.npz": lambda p, x, y: np.savez(p, X=x.astype("f2"), y=y.astype("f4")),
    "unnamed.npz": lambda p, x, y: np.savez(p, x, y),
    "sklearn.npz": lambda p, x, y: np.savez(p, data=x, target=y, target_names=NAMES),
    "pooled.npz": lambda p, x, y: np.savez(p, emb=x[:, :, None, None], labels=y),
    "surf.mat": lambda p, x, y: mat(p, fts=x, labels=y[:, None].astype("u1")),
    "decaf.mat": lambda p, x, y: mat(p, feas=x, labels=y[:, None] * 1.0),
    "noft.mat": lambda p, x, y: mat(p, resnet50_features=x[:, :, None, None], labels=y[None]),
    "columns.mat": lambda p, x, y: mat(p, fea=x.T, gnd=y),
    "struct.mat": lambda p, x, y: mat(p, data={"X": x, "y": y}),
    "sparse.mat": lambda p, x, y: mat(
        p, X=scipy.sparse.csc_array(x.T), Y=scipy.sparse.csc_array(y[:, None] * 1.0)
    ),
    "v73.mat": lambda p, x, y: save_v73(p, fts=x, labels=y[:, None] * 1.0),
    "v73sparse.mat": lambda p, x, y: save_v73(p, fts=scipy.sparse.csc_array(x), labels=y[None]),
    "plain.h5": save_h5,
    "zero.svm": lambda p, x, y: dump_svmlight_file(x, y, p),
    "one.txt": lambda p, x, y: dump_svmlight_file(x, y, p, zero_based=False, comment="made"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_in_each_role(form, clean, same):
    for name in {form, "clean.npz"}:
        FORMS[name](f"s_{name}", clean.xs, clean.ys)
        FORMS[name](f"t_{name}", clean.xt, clean.yt)
    same(f"s_{form}", f"t_{form}")
    same(f"s_{form}", "t_clean.npz")
    same("s_clean.npz", f"t_{form}")


@pytest.mark.parametrize(
    "save",
    [
        lambda p, x, y: mat(p, fts=x, labels=y),
        lambda p, x, y: mat(p, fts=x, labels=y.astype(object)),
        lambda p, x, y: save_v73(p, fts=x, labels=y),
    ],
)
def test_matlab_strings(save, clean, same):
    save("s.mat", clean.xs, NAMES[clean.ys])
    np.savez("t.npz", x=clean.xt, y=np.strings.encode(NAMES[clean.yt], "utf-8"))
    same("s.mat", "t.npz", ys=NAMES[clean.ys], yt=NAMES[clean.yt])


@pytest.mark.parametrize(
    "names",
    [
        "X_src Y_src X_tar Y_tar",
        "Xs Ys Xt Yt",
        "source_features source_labels target_features target_labels",
    ],
)
def test_both_domains_in_one_file(names, clean, same, read):
    xs, ys, xt, yt = names.split()
    mat("both.mat", **{xs: clean.xs.T, ys: clean.ys, xt: clean.xt.T, yt: clean.yt})
    same("both.mat")
    same("both.mat", "both.mat")
    source, target = read("both.mat", source_variable=xt, target_variable=xs)
    assert (source.labels == clean.yt).all() and (target.labels == clean.ys).all()
    for rows in (1, 4, 12):  # Four is square.
        mat("both.mat", **{xs: clean.xs.T, ys: clean.ys, xt: clean.xt[:rows].T})
        target = read("both.mat")[1]
        assert target.labels is None and np.array_equal(target.features, clean.xt[:rows])


def test_a_target_never_borrows_the_sources_labels(clean, read):
    np.savez("f.npz", x_train=clean.xs, y_train=clean.ys, x_test=-clean.xs)
    source, target = read("f.npz", source_variable="x_train", target_variable="x_test")
    assert (source.labels == clean.ys).all() and target.labels is None


def test_a_target_is_turned_only_on_evidence(clean, same, refused):
    np.savez("s.npz", x=clean.xs, y=clean.ys)
    np.savez("turned.npz", x=clean.xs.T, y=clean.ys)
    np.save("t.npy", clean.xt.T)
    refused("s.npz", "t.npy", "t.npy has 12 features and the source has 4", "data.samples_in")
    same("s.npz", "t.npy", yt=None, samples_in="columns")
    same("turned.npz", "t.npy", yt=None)


def test_labels_in_a_matrix(clean, same, refused):
    np.save("s.npy", np.c_[clean.xs, clean.ys])
    np.save("t.npy", np.c_[clean.xt, clean.yt])
    np.save("y.npy", clean.ys)
    refused("s.npy", "t.npy", "s.npy has no labels", "data.source_labels", "data.label_column")
    refused("s.npy", "t.npy", "last column is the labels", source_labels="y.npy")
    same("s.npy", "t.npy", label_column="-1")


def test_ids_and_one_new_row(clean, here):
    np.savez("t.npz", x=clean.xt[:2], paths=["a.jpg", "b.jpg"])
    assert read_target("t.npz", 4, None).ids.tolist() == ["a.jpg", "b.jpg"]
    for row in (clean.xt[0], clean.xt[:1]):
        np.savez("t.npz", features=row, labels=[1])
        assert np.array_equal(read_target("t.npz", 4, None).features, clean.xt[:1])


def test_ambiguous_variables(clean, same, refused):
    np.savez("s.npz", fc6=-clean.xs, fc7=clean.xs, kind=clean.ys, camera=clean.ys * 0)
    np.savez("t.npz", x=clean.xt, camera=clean.yt)
    refused("s.npz", "t.npz", "s.npz", "'fc6', 'fc7'", "data.source_variable")
    refused("s.npz", "t.npz", "no variable 'fc8'", "'fc6'", source_variable="fc8")
    refused("s.npz", "t.npz", "'kind', 'camera'", "source_label_variable", source_variable="fc7")
    same("s.npz", "t.npz", yt=None, source_variable="fc7", source_label_variable="kind")


def test_bad_arrays(clean, refused):
    np.savez("t.npz", x=clean.xt)
    for x, y, message in [
        (clean.xs, clean.ys[:-1], "29 labels for 30 rows"),
        (clean.xs, np.eye(3)[clean.ys], "one-hot"),
        (clean.xs, clean.xs[:, 0], "measurements, not classes"),
        (np.r_[clean.xs[:-1], [[0, 0, np.inf, 0]]], clean.ys, "row 29, column 2"),
        (clean.xs[:0], clean.ys[:0], "empty"),
    ]:
        np.savez("s.npz", x=x, y=y)
        refused("s.npz", "t.npz", "s.npz", message)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_nothing_is_unpickled(clean, here, same, refused):
    trap = np.array([Trap()] * 30)
    np.save("trap.npy", trap)
    np.savez("labels.npz", x=clean.xs, y=trap)
    np.savez("features.npz", x=trap, y=clean.ys)
    np.savez("s.npz", x=clean.xs, y=clean.ys, notes=trap)
    np.savez("t.npz", x=clean.xt, y=trap)
    trap.dump("trap.pkl")
    trap.dump("disguised.npz")
    for name in ("trap.npy", "labels.npz", "features.npz", "trap.pkl", "disguised.npz"):
        refused(name, "t.npz", name, "pickles are never loaded")
    same("s.npz", "t.npz", yt=None)
    assert not (here / "unpickled").exists()


@pytest.mark.parametrize("suffix", ["npz", "npy", "mat", "h5", "parquet", "svm", "csv", "xlsx"])
@pytest.mark.parametrize("contents", [b"", b"PK\3\4\xff" * 99])
def test_damaged_files(suffix, contents, here, refused):
    (here / f"bad.{suffix}").write_bytes(contents)
    refused(f"bad.{suffix}", f"bad.{suffix}", f"bad.{suffix}")


def test_missing_paths(clean, refused):
    np.savez("s.npz", x=clean.xs, y=clean.ys)
    refused("s.npz", "", "data.target is not set")
    refused("", "s.npz", "data.source is not set")
    refused("s.npz", "gone.csv", "gone.csv does not exist (data.target)")
    refused("s.npz", "s.npz", "data.header must be 'yes' or 'no'", header="true")


def test_svmlight_files_share_their_columns(here, read, refused):
    (here / "s.svm").write_text("1 0:1 1:2\n-1 1:3\n")
    (here / "t.svm").write_text("+1 1:5 2:6\n")
    refused("s.svm", "t.svm", "t.svm", "data.svmlight_base")
    source, target = read("s.svm", "t.svm", svmlight_base="0")
    assert source.features.tolist() == [[1, 2, 0], [0, 3, 0]]
    assert target.features.tolist() == [[0, 5, 6]]
    with pytest.raises(ValueError, match=r"data\.svmlight_base"):
        read_target("t.svm", 3, None)
    assert read_target("t.svm", 3, None, Options(svmlight_base="1")).features.tolist() == [
        [5, 6, 0]
    ]


def test_embedded_digits():
    source, target = read_domains("", "")
    assert np.bincount(source.labels).tolist() == [250] * 10
    assert np.bincount(target.labels).tolist() == [178, 182, 177, 183, 181]
    assert source.features.max() == target.features.max() == 16
    np.testing.assert_array_equal(load_digits()[1].features, target.features)


@pytest.mark.parametrize(
    ("source", "target", "rows", "width", "classes"),
    [
        ("amazon_SURF_L10", "webcam_SURF_L10", (958, 295), 800, 10),
        ("webcam_decaf", "dslr_decaf", (295, 157), 4096, 10),
        ("dslr_dslr_fc7", "dslr_dslr_fc7", (498, 498), 4096, 31),
        ("USPS_vs_MNIST", "USPS_vs_MNIST", (1800, 2000), 256, 10),
    ],
)
def test_published_files(shared, source, target, rows, width, classes):
    domains = read_domains(*(str(shared / f"files/{name}.mat") for name in (source, target)))
    for domain, count in zip(domains, rows, strict=True):
        assert domain.features.shape == (count, width)
        assert len(set(domain.labels)) == classes and domain.labels.dtype == np.int64


def test_published_surf_equals_the_clean_file(shared):
    paths = "files/amazon_SURF_L10.mat", "data/office_caltech_surf/amazon.npz"
    published, clean = read_domains(*(str(shared / path) for path in paths))
    np.testing.assert_array_equal(published.features, clean.features)
    np.testing.assert_array_equal(published.labels - 1, clean.labels)
