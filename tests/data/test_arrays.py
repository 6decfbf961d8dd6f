import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from pda_jax.data import as_features, as_labels

X = np.array([[1, 0, 3], [4, 5, 0]], np.float32)


@pytest.mark.parametrize(
    "make",
    [
        *(np.float16, np.float64, np.uint8, np.int64, np.asfortranarray, np.ndarray.tolist),
        *(jnp.asarray, pd.DataFrame, scipy.sparse.csr_matrix, scipy.sparse.coo_array),
        *(np.ma.masked_invalid, list),
        lambda x: x.astype(">f8"),
        lambda x: x.astype(object),
        lambda x: x[:, :, None, None],
        lambda x: jnp.asarray(x, jnp.bfloat16),
        lambda x: pd.DataFrame(x).convert_dtypes(),
    ],
)
def test_every_kind_of_array(make):
    features = as_features(make(X), "x")
    np.testing.assert_array_equal(features, X, strict=True)
    assert features.flags.c_contiguous and type(features) is np.ndarray


@pytest.mark.slow
def test_torch():
    torch = pytest.importorskip("torch")
    x = torch.tensor(X)
    for tensor in (x, x.double(), x.bfloat16(), x.clone().requires_grad_(), x.to_sparse()):
        np.testing.assert_array_equal(as_features(tensor, "x"), X, strict=True)
    assert as_labels(torch.tensor([[3], [1]]), "y", 2).tolist() == [3, 1]


def test_clean_float32_is_not_copied():
    assert as_features(X, "x") is X


def test_numbers_whose_sum_overflows_are_finite():
    assert as_features(np.full((3, 3), 3e38), "x").shape == (3, 3)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([[1, 2], [3, np.nan]], "row 1, column 1 .* nan"),
        ([[1, -np.inf], [np.inf, 4]], "row 0, column 1 .* -inf"),
        ([[1, 1e300]], r"1e\+300.* float32"),
        ([[1, None]], "None"),
        (np.ma.masked_equal(X, 5), "row 1, column 1"),
        (pd.DataFrame([[1, "cat"]]), "column 1 .* 'cat'"),
        ([[1j]], "real numbers"),
        ([[1, 2], [3]], "different lengths"),
        (np.zeros((0, 3)), "empty"),
        (np.zeros(3), r"\(3,\)"),
        (np.zeros((2, 3, 4)), r"\(2, 3, 4\)"),
    ],
)
def test_bad_features(x, message):
    with pytest.raises(ValueError, match=f"^x_source.*{message}"):
        as_features(x, "x_source")


@pytest.mark.parametrize("values", [[3, -1], ["007", "NA"], [2.0, 5.0], [True, False]])
@pytest.mark.parametrize(
    "make",
    [list, np.array, pd.Series, pd.Categorical, pd.DataFrame, lambda y: np.array([y], object)],
)
def test_labels_keep_their_values(values, make):
    np.testing.assert_array_equal(as_labels(make(values), "y", 2), np.array(values), strict=True)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        *(([1, blank], "no label in row 1") for blank in (None, np.nan, pd.NA)),
        *((["a", blank], "no label in row 1") for blank in (np.nan, " ")),
        ([1, "a"], "only numbers or only strings"),
        ([1, 2, 3], "3 labels for 2 rows"),
        (np.eye(2), "one-hot"),
        (None, "NoneType"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=f"^y_source.*{message}"):
        as_labels(y, "y_source", 2)


def test_readers_are_imported_only_when_used():
    heavy = {"polars", "pyarrow", "pandas", "torch", "sklearn", "h5py", "PIL"}
    code = f"import sys, pda_jax.data; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
