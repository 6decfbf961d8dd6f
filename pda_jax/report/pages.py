"""`report.html`: text and figures in one file that needs no network."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from pda_jax.api.result import Result
from pda_jax.data import Domain
from pda_jax.report import figures
from pda_jax.sweeps.swept import Swept

if TYPE_CHECKING:
    from pda_jax.experiments.bench.tables import Table

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2330; background: white;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.2rem 0 0 } p { color: #556; margin: .2rem 0 .8rem } img { width: 100% }
table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.2rem .25rem 0;
         border-bottom: 1px solid #e3e6ea }
th { white-space: nowrap }
div { font-size: 1.2rem; padding: .8rem 1rem; margin-bottom: 1rem; border-radius: .4rem }
.Trustworthy { background: #dcf2e0 } .Use { background: #fdf0cf } .Doubtful { background: #fbdcd9 }
"""


def _page(title: str, parts: Iterable[str]) -> str:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        body = "\n".join(parts)
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style>\n"
        f"<h1>{escape(title)}</h1>\n{body}\n</html>\n"
    )


def _table(rows: Iterable[Sequence[Any]], header: Sequence[str] = ()) -> str:
    def line(cells: Sequence[Any], headings: int) -> str:
        tags = ["th" if i < headings else "td" for i in range(len(cells))]
        return "".join(f"<{t}>{escape(str(c))}</{t}>" for t, c in zip(tags, cells, strict=True))

    lines = [line(header, len(header)), *(line(row, 1) for row in rows)]
    return "<table>" + "".join(f"<tr>{text}</tr>\n" for text in lines if text) + "</table>"


def _section(title: str, caption: str, content: Figure | str) -> str:
    if isinstance(content, Figure):
        content.savefig(buffer := io.BytesIO(), format="png", dpi=120)
        data = base64.b64encode(buffer.getvalue()).decode()
        content = f'<img alt="{title}" src="data:image/png;base64,{data}">'
    return f"<h2>{title}</h2><p>{escape(caption)}</p>{content}"


def _sweep_sections(swept: Swept, accuracy: np.ndarray | None) -> Iterator[str]:
    caption = (
        "The star is the point chosen without target labels, and other axes are held there."
        " The ring is the method's default."
    )
    yield _section("Sensitivity", caption, figures.sensitivity(swept, accuracy))
    if len(swept.grid) > 1:
        yield _section("Pairs of settings", caption, figures.heat_maps(swept, accuracy))


def run_page(
    summary: Mapping[str, str],
    result: Result,
    source: Domain,
    target: Domain,
    to_check: np.ndarray,
    unadapted: np.ndarray | None = None,
    swept: Swept | None = None,
    swept_accuracy: np.ndarray | None = None,
) -> str:
    """Returns the report of a fit, and of the sweep that chose its settings if there was one."""
    truth = None if target.labels is None else target.labels[target.scored]
    names = source.class_names

    def parts() -> Iterator[str]:
        grade, _, rest = summary["Verdict"].partition(":")
        yield f'<div class="{grade.split()[0]}"><b>{escape(grade)}:</b>{escape(rest)}</div>'
        yield _table(item for item in summary.items() if item[0] != "Verdict")
        caption = (
            "Similar target rows lie together, in a t-SNE map that no label has shaped. Doubt a"
            " cluster of mixed colours, and a colour that has several clusters."
        )
        yield _section("Map", caption, figures.target_map(result, to_check, names))
        caption = "Labels for these rows would help most. They are in to_check.csv, to fill in."
        yield _section("Rows to check", caption, _rows_to_check(result, target, to_check, names))
        caption = "The share of the target's rows that each source class is estimated to have."
        yield _section("Classes", caption, figures.class_weights(result, truth, names))
        caption = "Cosines before adapting. Two dark cells in a row mean a risk of confusion."
        inputs = result, source.features, source.labels, target.features
        yield _section("Class similarity", caption, figures.class_similarity(*inputs, names))
        caption = "Many rows on the left mean that the answer is in doubt."
        yield _section("Confidence", caption, figures.confidence(result))
        if truth is not None:
            labels = {"no adaptation": unadapted, result.method: result.labels}
            scored = {k: v[target.scored] for k, v in labels.items() if v is not None}
            bars = figures.per_class_accuracy(truth, scored, names)
            yield _section("Accuracy by class", "On the rows that the target's file labels.", bars)
            if (
                "label_history" in result.details
                and not result.corrected
                and np.all(result.possible)
            ):
                curves = figures.convergence(result, truth, target.scored)
                yield _section("Convergence", "Round 0 holds the first labels.", curves)
        if swept:
            yield from _sweep_sections(swept, swept_accuracy)
        yield _section(
            "Settings", "config.json has the whole config.", _table(result.settings.items())
        )

    return _page(f"pda_jax: {result.method}", parts())


def _rows_to_check(result: Result, target: Domain, rows: np.ndarray, names: Mapping) -> str:
    second = result.classes[np.argsort(-result.scores[rows], axis=1, kind="stable")[:, :2][:, -1]]
    columns = {name: values[rows] for name, values in result.to_columns().items()}
    cells: dict[str, Any] = {"": range(1, len(rows) + 1), "id": target.ids[rows]}
    for name, values in (columns | {"runner-up": second}).items():
        is_label = name in ("label", "runner-up")
        cells[name] = [names.get(v, v) if is_label else f"{v:.2f}" for v in values.tolist()]
    cells |= {f"{name} ": values[rows] for name, values in target.carried.items()}
    return _table(zip(*cells.values(), strict=True), [*cells])


def table_page(title: str, table: "Table", curve: "Table | None") -> str:
    """Returns the report of a benchmark. The lines of `curve` are numbers of target classes."""

    def plotted(table: "Table") -> tuple:
        return table.figures("value"), table.figures("interval"), f"{table.title}, %"

    def parts() -> Iterator[str]:
        header, *cells = table.cells("{} ★".format)
        notes = " ".join([*table.notes, "A star marks the best."])
        yield _section("Results", notes, _table(cells, header))
        if curve:
            caption = "The mean over all tasks with that many, and its interval, as in curve.csv."
            lines = figures.class_curve(*plotted(curve))
            yield _section("By number of target classes", caption, lines)
        yield _section("By task", "Measured in this run.", figures.ablation_bars(*plotted(table)))

    return _page(f"pda_jax: {title}", parts())
