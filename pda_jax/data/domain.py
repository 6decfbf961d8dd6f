"""What the readers take and what they return."""

import dataclasses
from typing import Literal, NamedTuple

import numpy as np


class Domain(NamedTuple):
    """The rows of one domain.

    Attributes:
        features: A matrix with one row per sample, of float32 unless that would blur a column.
        labels: One number or string per row, or None for an unlabelled target.
        ids: The file's ids as strings, or else row numbers from 0.
        columns: The features' names, where the file has them.
        name: The file, for messages.
        labelled: For a partly labelled target, the rows whose `labels` mean something.
            None where all rows are labelled, or none is.
    """

    features: np.ndarray
    labels: np.ndarray | None
    ids: np.ndarray
    columns: tuple[str, ...] | None
    name: str
    labelled: np.ndarray | None = None

    @property
    def scored(self) -> np.ndarray | slice:
        """An index of the rows whose labels mean something."""
        return slice(None) if self.labelled is None else self.labelled


@dataclasses.dataclass(frozen=True)
class Options:
    """Settles what a file leaves open. An empty string leaves the choice to the reader.

    Columns are given by name, or by position from 0 (from the end if negative).

    Attributes:
        label_column: The column of labels in a table.
        id_column: The column of ids in a table, or "none" to look for none.
        ignore_columns: Columns to leave out, separated by commas.
        source_labels: A file of the source's labels, one per row.
        target_labels: The same for the target.
        source_variable: The source's features in a .mat or .npz file.
        target_variable: The same for the target.
        source_label_variable: The source's labels in a .mat or .npz file.
        target_label_variable: The same for the target.
        samples_in: "rows" or "columns": how a matrix lies, where its labels do not tell.
        svmlight_base: "0" or "1": the first index in an svmlight file.
        header: "yes" or "no": whether a text table has a row of column names.
        decimal: "." or ",": the decimal mark of a text table.
        encoding: The encoding of a text table.
        backbone: The network that turns images into features: "dinov2" or "resnet50".
        cache: Whether to keep the features of images for the next run.
    """

    label_column: str = ""
    id_column: str = ""
    ignore_columns: str = ""
    source_labels: str = ""
    target_labels: str = ""
    source_variable: str = ""
    target_variable: str = ""
    source_label_variable: str = ""
    target_label_variable: str = ""
    samples_in: str = ""
    svmlight_base: str = ""
    header: str = ""
    decimal: str = ""
    encoding: str = "utf-8"
    backbone: str = "dinov2"
    cache: bool = True

    def __post_init__(self) -> None:
        for option, valid in _CHOICES.items():
            if (value := getattr(self, option)) and value not in valid:
                raise ValueError(f"data.{option} must be {valid[0]!r} or {valid[1]!r}: {value!r}.")


_CHOICES = {
    "samples_in": ("rows", "columns"),
    "svmlight_base": ("0", "1"),
    "header": ("yes", "no"),
    "decimal": (".", ","),
}


class Request(NamedTuple):
    """What a reader is asked for. For a target, it includes what the source was found to be."""

    role: Literal["source", "target"]
    options: Options
    label_count: int = 0  # The length of a separate file of labels.
    width: int = 0
    columns: tuple[str, ...] | None = None
    label_name: str = ""  # The source's label column, in a table with a header.
    label_position: int | None = None  # The same without one; -1 is the last.
    transposed: bool = False

    def option(self, name: str) -> str:
        """Returns this role's value of an option that each role has."""
        return getattr(self.options, f"{self.role}_{name}")
