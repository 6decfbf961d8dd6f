"""What every benchmark's config starts from: `config.variants` and `config.overrides`."""

from pda_jax.experiments.config import STOCK, load


def _grid(name: str) -> dict[str, tuple]:
    return {axis: values for axis, values in load(str(STOCK / name)).grid.items() if values}


# The names that `benchmark.methods` may list, beside the methods' own.
VARIANTS = {
    "idsp_np": {"method": "idsp", "graph": "none"},
    "idsp_st": {"method": "idsp", "graph": "domains"},
    "idsp_cst": {"method": "idsp", "graph": "all"},
    "idsp_eq8": {"method": "idsp", "laplacian": "unnormalized"},
    "idsp_sweep": {"method": "idsp", "grid": _grid("idsp_sweep.py")},
    "dcdf_sweep": {"method": "dcdf", "grid": _grid("dcdf_sweep.py")},
    "dcdf_cv": {"method": "dcdf", "cross_validate": True},
    "network_jacobian": {"method": "network", "penalty": "jacobian"},
    "network_consistency": {"method": "network", "penalty": "consistency"},
    "network_none": {"method": "network", "penalty": "none"},
    "source_free": {"method": "no_adaptation", "refine": True},
    "logistic": {"classifier": "logistic"},
    "random_forest": {"classifier": "random_forest"},
    "harmony": {"classifier": "harmony"},
    "skada_coral": {"skada": "CORALAdapter"},
    "skada_subspace": {"skada": "SubspaceAlignmentAdapter"},
    "skada_transport": {"skada": "OTMappingAdapter"},
}

# The settings that the papers state for some benchmarks. A variant's own settings win.
OVERRIDES = {
    "closed_set": {
        "when": {"closed": True},
        "methods": ("idsp", "idsp_jda"),
        "set": {"smoothness": 1.0},
    },
    "office_caltech": {
        "when": {"name": "office_caltech"},
        "methods": ("dcdf",),
        "set": {"sigma": 0.2},
    },
    "office_home": {
        "when": {"name": "office_home"},
        "methods": ("scs_lp",),
        "set": {"components": 512, "neighbors": 15},
    },
    "decaf": {
        "when": {"features": "decaf"},
        "methods": ("dcdf",),
        "set": {"kernel": "linear", "preprocess": "standardize"},
    },
}
