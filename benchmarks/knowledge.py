"""What knowledge is worth: python -m benchmarks.knowledge known,curve,open,possible,groups

`suites.py` defines the figures of `known` and `open`. A second argument names another method.
"""

import functools
import sys
from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse.csgraph
import scipy.sparse.linalg
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import StandardScaler

import pda_jax
from benchmarks import suites
from benchmarks.common import row

COUNTS = (0, 2, 5, 10, 20, 40)
GROUPED = (
    *("bulk_stemcells", "dsads_subjects", "emg_days", "flow_hipc_tcells", "news_languages"),
    *("wifi_months", "office_caltech_surf", "office_caltech_resnet50", "pacs_resnet50"),
)


def show(adapt: Callable, suite: str, measure: str) -> None:
    figures = suites.score(suites.tasks(suite), measure, adapt)
    row(suite, *(f"{name} {100 * value:.1f}" for name, value in figures.items()))


def spreading(x: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Label spreading (Zhou et al., 2004) from the given rows, without the source.

    Of four settings, this one is the best on the field suite.
    """
    z = StandardScaler().fit_transform(x)
    graph = kneighbors_graph(z, 10, metric="cosine")
    laplacian = scipy.sparse.csgraph.laplacian(graph.maximum(graph.T), normed=True)
    system = (laplacian + 0.2 * scipy.sparse.eye(len(y))).tocsc()
    classes, seeds = np.unique(y[rows]), np.zeros((len(y), len(np.unique(y[rows]))))
    seeds[rows] = y[rows, None] == classes
    scores = scipy.sparse.linalg.splu(system).solve(seeds)
    # A row that no label reaches takes the nearest one.
    nearest = y[rows][pairwise_distances_argmin(z, z[rows])]
    return np.where(scores.max(axis=1) > 1e-12, classes[scores.argmax(axis=1)], nearest)


def curve_task(adapt: Callable, *task: np.ndarray) -> dict[str, float] | None:
    """Accuracy on the other rows: with chosen rows, random ones, and random ones alone."""
    *inputs, truth = task
    if len(truth) < 60:
        return None
    first, figures = adapt(*inputs), {}
    orders = {
        "chosen": first.to_check(40),
        "random": np.random.default_rng(0).permutation(len(truth)),
    }
    for count in COUNTS:
        for name, order in orders.items():
            known = {int(i): truth[i] for i in order[:count]}
            labels = (adapt(*inputs, known=known) if count else first).labels
            figures[f"{name}:{count}"] = np.delete(labels == truth, order[:count]).mean()
        if count:
            labels = spreading(inputs[2], truth, rows := orders["random"][:count])
            figures[f"spreading:{count}"] = np.delete(labels == truth, rows).mean()
    return figures


def possible_task(adapt: Callable, *task: np.ndarray) -> dict[str, float]:
    *inputs, truth = task
    labels = adapt(*inputs, possible_classes=np.unique(truth)).labels
    return {"accuracy": np.mean(labels == truth), "others": np.mean(~np.isin(labels, truth))}


def grouped_tasks(dataset: str) -> Iterator[tuple]:
    """Three domains as one target, with the same half of the classes, other halves, or all."""
    rng, names = np.random.default_rng(1), sorted((suites.DATA / dataset).glob("*.npz"))
    for kind in ("same", "other", "all") * 2:
        source, *targets = (
            suites.domain(suites.DATA, dataset, names[i].stem)
            for i in rng.permutation(len(names))[:4]
        )
        classes = np.unique(source[1])
        halves = [rng.permutation(classes)[: max(len(classes) // 2, 2)] for _ in targets]
        wanted = {"same": halves[:1] * 3, "other": halves, "all": [classes] * 3}[kind]
        parts = []
        for (x, y), kept in zip(targets, wanted, strict=True):
            rows = rng.permutation(np.flatnonzero(np.isin(y, kept)))[:300]
            parts.append((x[rows], y[rows]))
        yield source, *zip(*parts, strict=True)


def groups(adapt: Callable) -> None:
    row("dataset", "pooled", "one by one", "target_groups")
    means = []
    for dataset in GROUPED:
        found = []
        for source, xs, ys in grouped_tasks(dataset):
            x, batches = np.vstack(xs), np.repeat(range(3), [*map(len, xs)])
            apart = np.concatenate([adapt(*source, part).labels for part in xs])
            labels = (
                adapt(*source, x).labels,
                apart,
                adapt(*source, x, target_groups=batches).labels,
            )
            found.append(100 * np.mean(np.array(labels) == np.concatenate(ys), axis=1))
        means.append(np.mean(found, axis=0))
        row(dataset, *means[-1].tolist())
    row("mean", *np.mean(means, axis=0).tolist())


RUNS = {
    "known": [("field_suite", "known"), ("wide_suite", "known")],
    "curve": [("field_suite", "curve")],
    "open": [
        *(("open_suite", "open"), ("office31_universal", "open")),
        *(("office31_partial", "rejection"), ("field_suite", "rejection")),
    ],
    "possible": [("field_suite", "possible")],
}

if __name__ == "__main__":
    suites.MEASURES |= {"curve": curve_task, "possible": possible_task}
    adapt = functools.partial(pda_jax.adapt, method=[*sys.argv[2:], "auto"][0])
    for name in sys.argv[1].split(","):
        for suite, measure in RUNS[name] if name != "groups" else groups(adapt) or ():
            show(adapt, suite, measure)
