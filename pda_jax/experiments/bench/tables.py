"""Means, intervals and paired tests of a benchmark's rows, as Markdown, CSV and LaTeX."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

Row = dict[str, Any]
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"→": r"$\to$", "±": r"$\pm$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}"}


class Cell(NamedTuple):
    value: float  # In per cent.
    interval: float | None = None  # Half the width of the 95% interval.
    p: float | None = None  # Of a paired t-test against the baseline.
    seconds: float | None = None


def _means(rows: Iterable[Row], key: str, field: str) -> dict[Any, float]:
    grouped: dict[Any, list[float]] = {}
    for row in rows:
        grouped.setdefault(row[key], []).append(row[field])
    return {name: float(np.mean(values)) for name, values in grouped.items()}


def _samples(rows: list[Row], field: str) -> dict[str, np.ndarray]:
    """Returns the independent figures behind each line: draws, or else its tasks or groups."""
    draws = sorted({row["draw"] for row in rows})
    by_draw = [
        _means((row for row in rows if row["draw"] == draw), "group", field) for draw in draws
    ]
    if len(draws) > 1:
        lines = {group: np.array([means[group] for means in by_draw]) for group in by_draw[0]}
        return lines | {"mean": np.mean([*lines.values()], axis=0)}
    lines = {
        group: np.array([r[field] for r in rows if r["group"] == group]) for group in by_draw[0]
    }
    return lines | {"mean": np.array([*by_draw[0].values()])}


def _cell(values: np.ndarray, baseline: np.ndarray | None, seconds: np.ndarray) -> Cell:
    from scipy.special import stdtr, stdtrit

    cell, freedom = Cell(100 * float(values.mean()), seconds=float(seconds.mean())), len(values) - 1
    if not freedom:
        return cell
    cell = cell._replace(interval=100 * stdtrit(freedom, 0.975) * values.std() / np.sqrt(freedom))
    if baseline is None:
        return cell
    gains = values - baseline
    t = abs(gains.mean()) * np.sqrt(freedom) / max(gains.std(), 1e-12)
    return cell._replace(p=2 * stdtr(freedom, -t))


class Table:
    """One column for each method, and one line for each group of tasks and for their mean."""

    def __init__(self, rows: list[Row], baseline: str) -> None:
        self.measure = "h_score" if "h_score" in rows[0] else "accuracy"
        self.rows, self.baseline = rows, baseline
        by_method: dict[str, list[Row]] = {}
        for row in rows:
            by_method.setdefault(row["method"], []).append(row)
        theirs, self.measured = _samples(by_method[baseline], self.measure), {}
        for name, found in by_method.items():
            values, times = (_samples(found, field) for field in (self.measure, "seconds"))
            self.measured[name] = {
                line: _cell(values[line], None if name == baseline else theirs[line], times[line])
                for line in values
            }
        self.columns, self.lines = dict(self.measured), [*theirs]
        units = "draws" if rows[-1]["draw"] else "a line's tasks, or over the lines for the mean"
        self.title = "H-score" if self.measure == "h_score" else "Accuracy"
        self.notes = [
            f"{self.title} in %, with 95% intervals over {units}. p is of a paired t-test against"
            f" {baseline}, uncorrected. Seconds are for one task, compiling included."
        ]

    def cite(self, name: str, figures: dict[str, float], note: str) -> None:
        self.columns[name] = {line: Cell(value) for line, value in figures.items()}
        self.notes.append(f"{name}: {note}.")

    def by_classes(self) -> "Table":
        """Returns the table whose lines are the numbers of target classes."""
        rows = sorted(self.rows, key=lambda row: (row["draw"], row["classes"]))
        return Table([row | {"group": str(row["classes"])} for row in rows], self.baseline)

    def figures(self, field: str) -> dict[str, dict[str, float]]:
        """Returns a field of each measured cell, by method and line, or 0 where it has none."""
        return {
            name: {line: getattr(cell, field) or 0 for line, cell in cells.items()}
            for name, cells in self.measured.items()
        }

    def records(self, heading: str = "task") -> list[Row]:
        """Returns the lines as plain numbers: the means first, then what else is known of each."""
        records = []
        for line in self.lines:
            cells = {name: column[line] for name, column in self.columns.items() if line in column}
            record = {heading: line} | dict.fromkeys(self.columns, "")
            record |= {name: f"{cell.value:.2f}" for name, cell in cells.items()}
            for field in Cell._fields[1:]:
                values = {name: getattr(cell, field) for name, cell in cells.items()}
                record |= {
                    f"{name} {field}": f"{v:.3g}" for name, v in values.items() if v is not None
                }
            records.append(record)
        return records

    def cells(
        self, bold: Callable[[str], str], escape: Callable[[str], str] = str
    ) -> list[list[str]]:
        """Returns the lines as text. A point chosen with target labels does not compete."""
        rivals = [name for name in self.measured if not name.endswith("(best point)")]

        def shown(name: str, line: str) -> str:
            if (cell := self.columns[name].get(line)) is None:
                return ""
            value = f"{cell.value:.2f}"
            best = f"{max(self.measured[rival][line].value for rival in rivals):.2f}"
            interval = "" if cell.interval is None else escape(f" ± {cell.interval:.1f}")
            return (bold(value) if name in rivals and value == best else value) + interval

        text = [
            [escape(line), *(shown(name, line) for name in self.columns)] for line in self.lines
        ]
        for field in "p", "seconds":
            values = [getattr(column.get("mean"), field, None) for column in self.columns.values()]
            cells = ("" if v is None else f"{v:.2g}" if v < 10 else f"{v:.0f}" for v in values)
            text.append([field, *cells])
        return [["task", *map(escape, self.columns)], *text]

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"[\\|*<`\[]|(?<![^\W_])_", r"\\\g<0>", text)

        cells = self.cells("**{}**".format, escape)
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
        lines = [
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
            for row in (cells[0], rule, *cells[1:])
        ]
        notes = "".join(f"\n{escape(note)}\n" for note in self.notes)
        return "".join(f"| {' | '.join(line)} |\n" for line in lines) + notes

    def latex(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"[\\~^→±<>|\[&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), text)

        header, *lines = (
            " & ".join(row) + r" \\" for row in self.cells(r"\textbf{{{}}}".format, escape)
        )
        body = [
            r"\toprule",
            header,
            r"\midrule",
            *lines[:-3],
            r"\midrule",
            *lines[-3:],
            r"\bottomrule",
        ]
        notes = [
            f"% {' '.join(note.split())}" for note in (*self.notes, "Needs the booktabs package.")
        ]
        return "\n".join(
            [*notes, rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}", *body, "\\end{tabular}\n"]
        )
