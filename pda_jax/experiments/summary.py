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


def verdict(result: Result, diagnosis: Diagnosis, target: Domain) -> Lines:
    shares = dict(zip(result.classes.tolist(), result.class_weights, strict=True))
    present = sorted(result.present_classes.tolist(), key=lambda name: -shares[name])
    found = _listed([f"{name} ({shares[name]:.0%})" for name in present], 12)
    lines = {
        "Verdict": diagnosis.verdict,
        "Sure": sure(result.confidence),
        "Classes": f"{len(present)} of {len(shares)} found: {found}",
        "Maybe also": _listed([*map(str, diagnosis.maybe)], 6),
        "Confusable": _listed([f"{a} may be {b}" for a, b in diagnosis.confused], 4),
        "Check first": "ids " + ", ".join(map(str, target.ids[diagnosis.doubtful[:5]])),
    }
    return {name: text for name, text in lines.items() if text}


def facts(result: Result, source: Domain, target: Domain, metrics: dict[str, Any]) -> Lines:
    lines = {
        "Source": f"{source.name}: {len(source.ids):,} rows, {result.width:,} features,"
        f" {len(result.classes)} classes",
        "Target": f"{target.name}: {len(target.ids):,} rows",
        "Method": result.method + (", on the large-scale path" if result.path == "large" else ""),
    }
    if "chosen" in metrics:
        chosen = ", ".join(
            f"{name}={getattr(value, '__name__', value)}"
            for name, value in metrics["chosen"].items()
        )
        lines["Chosen"] = f"{chosen} (by {metrics['chosen_by']}, without target labels)"
    if "accuracy" in metrics:
        lines["Accuracy"] = f"{metrics['accuracy']:.1%}"
    if "accuracy_no_adaptation" in metrics:
        lines["Accuracy"] += f" ({metrics['accuracy_no_adaptation']:.1%} without adaptation)"
    if "regret" in metrics:
        lines["Regret"] = f"{100 * metrics['regret']:.1f} points below the best point of the grid"
    if "model_smoothness" in metrics:
        lines["Smoothness"] = f"scores move by up to {metrics['model_smoothness']:.3g} on average"
    lines["Time"] = f"{metrics['seconds']['fit']:.1f} s, compilation included"
    return lines


def show(lines: Lines) -> None:
    print("\n".join(f"{name:<12}{text}" for name, text in lines.items()), flush=True)
