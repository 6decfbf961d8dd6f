"""What a person reads about a run, in the terminal and at the top of the report."""

from typing import Any

import numpy as np

from pda_jax.api.assessment import SURE
from pda_jax.api.result import Result
from pda_jax.data import Domain
from pda_jax.diagnosis import Diagnosis

Lines = dict[str, str]


def _listed(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def sure(confidence: np.ndarray) -> str:
    return f"{np.mean(confidence >= SURE):.0%} of the rows have a confidence of {SURE} or more"


def verdict(result: Result, diagnosis: Diagnosis, names: dict[Any, str]) -> Lines:
    def name(label: Any) -> str:
        return str(names.get(label, label))

    shares = dict(zip(result.classes.tolist(), result.class_weights, strict=True))
    present = sorted(result.present_classes.tolist(), key=lambda label: -shares[label])
    found = _listed([f"{name(label)} ({shares[label]:.0%})" for label in present], 12)
    lines = {
        "Verdict": diagnosis.verdict,
        "Sure": sure(result.confidence),
        "Classes": f"{len(present)} of {len(shares)} found: {found}",
        "Maybe also": _listed([*map(name, diagnosis.maybe)], 6),
        "Confusable": _listed([f"{name(a)} may be {name(b)}" for a, b in diagnosis.confused], 4),
    }
    if result.unknown is not None:
        lines["New class"] = (
            f"{_share(result.rejected.sum(), result)} are labelled {result.unknown}"
        )
    elif len(diagnosis.novel):
        lines["New class"] = (
            f"{_share(len(diagnosis.novel), result)} may be of a class that the source lacks;"
            " --config.unknown=unknown sets them apart"
        )
    return {name: text for name, text in lines.items() if text}


def _share(count: int, result: Result) -> str:
    return f"{count:,} rows ({count / len(result.scores):.0%})"


def advice(result: Result, target: Domain, to_check: np.ndarray, path: str) -> Lines:
    """Says how a few labels would help. `target` has no labels for the known rows."""
    lines = {}
    if len(result.known_rows):
        lines["Checked"] = f"{len(result.known_rows):,} rows were given their labels"
    if len(to_check):
        lines["Check first"] = "ids " + ", ".join(map(str, target.ids[to_check[:5]]))
    if len(to_check) and result.expected_accuracy < 0.9:
        lines["To improve"] = (
            "a few labels remove many errors: fill in the label column of to_check.csv, and run"
            f" again with --config.data.known={path}"
        )
    if target.labelled is not None and np.sum(~target.labelled) > len(result.known_rows):
        lines["Labelled"] = (
            f"the target's file labels {target.labelled.sum():,} rows, which are only scored; to"
            f" learn from them, add --config.data.known={target.name.replace(', ', ',')}"
        )
    return lines


def columns(**domains: Domain) -> Lines:
    said = {f"In {side}": "; ".join(domain.notes) for side, domain in domains.items()}
    return {name: text for name, text in said.items() if text}


def accuracy(metrics: dict[str, Any]) -> Lines:
    if "accuracy" not in metrics:
        return {}
    text = f"{metrics['accuracy']:.1%} on {metrics['scored_rows']:,} rows"
    if "accuracy_no_adaptation" in metrics:
        text += f" ({metrics['accuracy_no_adaptation']:.1%} without adaptation)"
    return {"Accuracy": text}


def facts(result: Result, source: Domain, target: Domain, metrics: dict[str, Any]) -> Lines:
    lines = {
        "Source": f"{source.name}: {len(source.ids):,} rows, {result.width:,} features,"
        f" {len(np.unique(np.asarray(source.labels)))} classes",
        "Target": f"{target.name}: {len(target.ids):,} rows"
        + ("" if target.groups is None else f" in {len(np.unique(target.groups))} groups"),
        **columns(source=source, target=target),
        "Method": result.method + (", on the large-scale path" if result.path == "large" else ""),
    }
    if "chosen" in metrics:
        chosen = ", ".join(
            f"{name}={getattr(value, '__name__', value)}"
            for name, value in metrics["chosen"].items()
        )
        lines["Chosen"] = f"{chosen} (by {metrics['chosen_by']}, without target labels)"
    lines |= accuracy(metrics)
    if "regret" in metrics:
        lines["Regret"] = f"{100 * metrics['regret']:.1f} points below the best point of the grid"
    if "model_smoothness" in metrics:
        lines["Smoothness"] = f"scores move by up to {metrics['model_smoothness']:.3g} on average"
    lines["Time"] = f"{metrics['seconds']['fit']:.1f} s, compilation included"
    return lines


def show(lines: Lines) -> None:
    print("\n".join(f"{name:<12}{text}" for name, text in lines.items()), flush=True)
