"""From a method's own answer to one that allows for new classes, batches and checked rows."""

import dataclasses
from collections.abc import Callable

import numpy as np

from pda_jax.api import checked
from pda_jax.api import survey as surveys
from pda_jax.api.assessment import NEW, normalized, widened
from pda_jax.api.knowledge import Knowledge
from pda_jax.api.result import Judgement, Later, Result

Label = Callable[[np.ndarray], Result]  # The method alone, on some of the target's rows.
FEWEST_ROWS = 20  # A smaller group is only fitted together with the others.


def judge(bare: Result, source: surveys.Landmarks, x: np.ndarray, wild: np.ndarray) -> Judgement:
    """Adds novelty to a method's confidence. In `x`, ordinary rows stand in for `wild` ones."""
    survey = surveys.make(source, x, bare.probabilities, surveys.spread(x, surveys.TARGET_ROWS))
    return Judgement(bare.confidence, np.maximum(survey.over(x)[:, 0], wild), survey)


def fit(
    label: Label, source: surveys.Landmarks, x: np.ndarray, wild: np.ndarray, told: Knowledge
) -> Result:
    """Labels a target with what the user knows of it."""
    bare, chances, parts = _by_group(label, x, told.groups)
    rows, answers = told.rows[~wild[told.rows]], told.answers[~wild[told.rows]]
    survey = surveys.make(source, x, chances, _mapped(x, rows, answers))
    novelty = survey.over(x)[:, 0]
    for members, own, features in parts:
        novelty[members] = judge(own, source, features, wild[members]).stray

    def corrected(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances, stray = widened(chances, told.fitted), novelty.copy()
        if len(rows):
            before = stray[survey.rows], chances[survey.rows]
            moves = np.column_stack(checked.spread(survey, *before, rows, answers))
            moves = np.column_stack([0 * before[0], moves - np.column_stack(before)])
            moves = survey.holding(moves).over(x)  # The first column is for rows far from all.
            stray, chances = (stray + moves[:, 1]).clip(0, 1), normalized(chances + moves[:, 2:])
        stray[wild], stray[told.rows], given = 1, told.answers < 0, told.answers >= 0
        chances[told.rows[given]] = told.answers[given, None] == np.arange(len(told.classes))
        return chances, stray

    final, stray = corrected(chances)
    kept = np.flatnonzero((stray <= NEW) & told.in_source[final.argmax(axis=1)])
    if told.unknown is not None and 0 < len(kept) < len(x):
        groups = [np.flatnonzero(np.isin(kept, group)) for group in told.groups]
        refit, again, _ = _by_group(label, x[kept], groups)
        bare = _extended(refit, x, kept, bare)
        chances = bare.probabilities
        chances[kept] = again
        final = corrected(chances)[0]

    scores, confidence, values = widened(bare.scores, told.fitted), bare.confidence, stray[:, None]
    if told.corrects:
        scores, confidence = final, final.max(axis=1)
        values = np.hstack([values, final - widened(bare.probabilities, told.fitted)])
    return dataclasses.replace(
        bare,
        classes=told.classes,
        scores=scores,
        judged=Later(Judgement, confidence, stray, survey.holding(values[survey.rows])),
        in_source=told.in_source,
        possible=told.possible,
        known_rows=told.rows,
        unknown=told.unknown,
        corrected=told.corrects,
    )


def _extended(refit: Result, x: np.ndarray, kept: np.ndarray, first: Result) -> Result:
    """Returns a fit of the `kept` rows as one of all. The details stay those of all the rows."""
    whole = refit.on(x)
    scores, confidence = whole.scores.copy(), whole.confidence.copy()
    scores[kept], confidence[kept] = refit.scores, refit.confidence
    judged = Later(Judgement, confidence)
    return dataclasses.replace(refit, scores=scores, judged=judged, details=first.details)


def _mapped(x: np.ndarray, known: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Returns the rows to survey: known ones of every class, and others spread over the target."""
    if len(x) <= surveys.TARGET_ROWS:
        return np.arange(len(x))
    classes = np.unique(answers, return_inverse=True)[1]
    known = known[surveys.spread(x[known], surveys.TARGET_ROWS // 2, classes)]
    return np.union1d(known, surveys.spread(x, surveys.TARGET_ROWS - len(known)))


def _by_group(
    label: Label, x: np.ndarray, groups: list[np.ndarray]
) -> tuple[Result, np.ndarray, list[tuple]]:
    """Returns the pooled fit, each row's probabilities, and the fits that see past the shifts.

    A group alone has its own shift, and all together have more rows of each class. So its own
    answer is multiplied by those of the pool, as it is and with each group centred, and the more
    so the more its classes are the others'.
    """
    pooled = label(x)
    if not (groups := [*filter(len, groups)]):
        return pooled, pooled.probabilities, []
    moved, mean = x.copy(), x.mean(axis=0)
    for rows in groups:
        # The mean of very few rows says more about their classes than about their shift.
        moved[rows] -= (x[rows].mean(axis=0) - mean) * len(rows) / (len(rows) + 1)
    centred = label(moved)
    surer = max((pooled, x), (centred, moved), key=lambda fit: fit[0].expected_accuracy)
    chances, both = surer[0].probabilities, pooled.probabilities * centred.probabilities
    parts: list[tuple] = [(g, label(x[g]), x[g]) for g in groups if len(g) >= FEWEST_ROWS]
    for rows, own, _ in parts:
        chances[rows] = own.probabilities
    counts = normalized(chances**4)
    for rows, _, _ in parts:
        shares = np.stack([own := counts[rows].sum(axis=0), counts.sum(axis=0) - own])
        weight = np.sqrt(normalized(shares).prod(axis=0)).sum() ** 3
        chances[rows] = normalized((chances[rows] * both[rows] ** weight) ** (1 / (1 + 2 * weight)))
    return pooled, chances, [(slice(None), *surer)] * (len(parts) < len(groups)) + parts
