"""Registration."""

from marl_core import Chart, Component, hookimpl

_OFFERS = [
    ("env", "afem", "env:AfemEnv", "Adaptive mesh refinement; each element is an agent"),
    (
        "shaper",
        "spatial-max",
        "shapers:SpatialMax",
        "An element's drop in maximum error, less its cost",
    ),
    (
        "shaper",
        "spatial",
        "shapers:Spatial",
        "An element's drop in integrated error, less its cost",
    ),
    ("shaper", "spatial-volume", "shapers:SpatialVolume", "The same for each unit of area"),
    (
        "shaper",
        "shared-log-error",
        "shapers:SharedLogError",
        "The VDGN-like reward of a whole mesh",
    ),
    ("measure", "mesh-error", "measures:MeshError", "Error at equal elements, over a baseline's"),
    ("measure", "wide-domain", "measures:WideDomain", "Error or time on a far wider domain"),
    ("policy", "uniform", "heuristics:Uniform", "Refines every element"),
    ("policy", "oracle", "heuristics:Oracle", "Refines by the true integrated error"),
    ("policy", "max-oracle", "heuristics:MaxOracle", "Refines by the true maximum error"),
    ("policy", "zz", "heuristics:Zz", "Zienkiewicz-Zhu estimator, as in the ASMR papers"),
    ("policy", "zz-dorfler", "heuristics:ZzDorfler", "Area-weighted ZZ with Dörfler marking"),
    (
        "policy",
        "residual-dorfler",
        "heuristics:ResidualDorfler",
        "Residual estimator with Dörfler marking",
    ),
    ("command", "afem", "commands:app", "Refine your own mesh, or compare refinement policies."),
]


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(kind, name, f"marl_env_afem.{target}", text)
        for kind, name, target, text in _OFFERS
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [Chart("Mesh size", "train/elements", "Elements at the end of a training episode.")]
