"""What the readers take and what they return."""

import dataclasses
from typing import Any, NamedTuple, Self

import numpy as np

from pda_jax.ops.choices import items

_CHOICES = {
    "samples_in": ("rows", "columns"),
    "svmlight_base": ("0", "1", "0,1", "1,0"),
    "header": ("yes", "no"),
    "decimal": (".", ","),
    "backbone": ("dinov2", "resnet50"),
}


class Domain(NamedTuple):
    """The rows of one domain.

    Attributes:
        features: One row per sample, of float32 unless that would blur a column. Only a very
            wide matrix stays sparse.
        labels: One number or string per row, or None for an unlabelled target.
        ids: The file's ids as strings, or else row numbers from 0.
        columns: The features' names, where the file has them.
        name: The file, for messages.
        labelled: For a partly labelled target, the rows whose `labels` mean something.
        groups: Each row's file or value of `group_column`, if there are several.
        carried: The `keep_columns`, by name.
        class_names: What the file calls each label, if it says.
        notes: Which columns and rows were taken and left, as phrases.
        settled: The options with which new rows of this kind must be read.
    """

    features: Any
    labels: np.ndarray | None
    ids: np.ndarray
    columns: tuple[str, ...] | None
    name: str
    labelled: np.ndarray | None = None
    groups: np.ndarray | None = None
    carried: dict[str, np.ndarray] = {}  # noqa: RUF012
    class_names: dict[Any, str] = {}  # noqa: RUF012
    notes: tuple[str, ...] = ()
    settled: dict[str, str] = {}  # noqa: RUF012

    @property
    def scored(self) -> np.ndarray | slice:
        """An index of the rows whose labels mean something."""
        return slice(None) if self.labelled is None else self.labelled

    def rows(self, kept: np.ndarray | slice) -> Self:
        """Returns the domain with only these rows."""
        arrays = {name: v[kept] for name, v in self._asdict().items() if hasattr(v, "shape")}
        return self._replace(**arrays, carried={k: v[kept] for k, v in self.carried.items()})


@dataclasses.dataclass(frozen=True)
class Options:
    """Settles what a file leaves open. docs/inputs.md explains each.

    An empty string leaves the choice to the reader. Columns are given by name, or by position
    from 0 (from the end if negative), and several are separated by commas.
    """

    label_column: str = ""
    id_column: str = ""
    group_column: str = ""
    text_column: str = ""
    feature_columns: str = ""
    ignore_columns: str = ""
    keep_columns: str = ""
    literal_labels: bool = False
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
    encoding: str = ""
    image_range: str = ""
    backbone: str = "dinov2"
    text_encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    cache: bool = True

    def __post_init__(self) -> None:
        for option, valid in _CHOICES.items():
            if (value := getattr(self, option)) and value not in valid:
                raise ValueError(
                    f"data.{option} must be {' or '.join(map(repr, valid))}: {value!r}."
                )

    def named(self) -> list[tuple[str, str]]:
        """Returns each column that an option names, after the option."""
        single = [(name, v) for name, v in vars(self).items() if name.endswith("_column") and v]
        lists = [name for name in vars(self) if name.endswith("_columns")]
        return single + [(name, key) for name in lists for key in items(getattr(self, name))]
