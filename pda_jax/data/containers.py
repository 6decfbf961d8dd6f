"""The named arrays in NumPy, MATLAB and HDF5 files. Nothing is unpickled."""

import warnings
from typing import Any

import numpy as np

# Arrays, sparse matrices, and None for an array that only unpickling could read.
Variables = dict[str, Any]


def read_numpy(path: str) -> Variables:
    """Reads an .npz file, or an .npy file as one variable without a name."""
    try:
        file = np.load(path, allow_pickle=False)
    except ValueError as error:
        if "pickle" in str(error):  # NumPy's own advice is to unpickle.
            raise ValueError(
                f"{path} is no array of numbers or strings, and pickles are never loaded;"
                " save it again after .astype(float) or .astype(str)."
            ) from None
        raise
    if isinstance(file, np.ndarray):
        return {"": file}
    with file:
        if {"format", "shape", "data"} <= set(file.files):
            import scipy.sparse

            return {"": scipy.sparse.load_npz(path)}
        variables: Variables = dict.fromkeys(file.files)
        for name in variables:
            try:
                variables[name] = np.asarray(file[name])
            except ValueError as error:
                if "pickle" not in str(error):
                    raise
        return variables


def read_matlab(path: str) -> Variables:
    """Reads a .mat file of any version. A struct's fields are named `struct.field`."""
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] == 2:
        return read_hdf5(path)
    variables: Variables = {}
    with warnings.catch_warnings(action="ignore"):  # Each of MATLAB's objects is called "None".
        pending = [item for item in scipy.io.loadmat(path).items() if not item[0].startswith("__")]
    for name, value in pending:
        if isinstance(value, scipy.io.matlab.MatlabOpaque) or not hasattr(value, "dtype"):
            continue
        if value.dtype.names and value.size == 1:
            pending += [(f"{name}.{field}", value[field].item()) for field in value.dtype.names]
        elif value.dtype == object and all(np.size(cell) <= 1 for cell in value.flat):
            cells = [np.asarray(cell).item() if np.size(cell) else "" for cell in value.flat]
            variables[name] = np.array(cells).reshape(value.shape)
        elif value.dtype.kind == "U":
            variables[name] = np.strings.rstrip(value)  # MATLAB pads the rows of a char matrix.
        elif value.dtype.kind not in "OV":
            variables[name] = value
    return variables


def read_hdf5(path: str) -> Variables:
    """Reads an HDF5 file. MATLAB's arrays are turned back to the shape that MATLAB shows."""
    import h5py
    import scipy.sparse

    variables: Variables = {}

    def text(codes: np.ndarray) -> str:
        return codes.astype("<u2").tobytes().decode("utf-16-le").rstrip(" \0")

    def visit(key: str, node: Any) -> None:
        name, kind = key.replace("/", "."), node.attrs.get("MATLAB_class")
        if (
            key.startswith("#")
            or "MATLAB_object_decode" in node.attrs
            or "MATLAB_sparse" in node.parent.attrs
        ):
            return
        if "MATLAB_sparse" in node.attrs:
            shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
            parts = node.get("data", [])[:], node.get("ir", [])[:], node["jc"][:]
            variables[name] = scipy.sparse.csc_array(parts, shape=shape)
        elif not isinstance(node, h5py.Dataset) or node.attrs.get("MATLAB_empty"):
            return
        elif kind == b"char":
            variables[name] = np.array([text(row) for row in node[()].T])
        elif kind == b"cell":
            cells = [node.file[reference] for reference in node[()].flat]
            if all(cell.attrs.get("MATLAB_class") == b"char" for cell in cells):
                variables[name] = np.array([text(cell[()]) for cell in cells])
        elif h5py.check_string_dtype(node.dtype):
            variables[name] = np.array(node.asstr()[()], str)
        else:
            variables[name] = np.asarray(node[()]).T if kind or is_matlab else np.asarray(node[()])

    with h5py.File(path, "r") as file:
        is_matlab = path.lower().endswith(".mat")
        file.visititems(visit)
    return variables
