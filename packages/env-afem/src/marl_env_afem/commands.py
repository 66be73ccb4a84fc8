"""`marl-core afem refine` and `marl-core afem pareto`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import attrs
from cyclopts import App, Parameter

from marl_core.toolkit import (
    Count,
    Json,
    Overrides,
    creating,
    parse_overrides,
    print_json,
    require_new,
    whole,
)
from marl_env_afem import pareto_curves
from marl_env_afem.refining import refine_file
from marl_env_afem.summary import summary

app = App(name="afem", help="Refine your own mesh, or compare refinement policies.")


@app.command
def refine(
    mesh: Path,
    /,
    *,
    out: Path,
    tolerance: float | None = None,
    elements: Count | None = None,
    problem: Path | None = None,
    geometry: Literal["curved", "straight"] = "curved",
    policy: str | None = None,
    plot: Path | None = None,
    json: Json = False,
) -> int:
    """Solve a problem on your mesh, refine it, and write it with the solution and its error.

    The exit status is 1 if the tolerance could not be met.

    Args:
        mesh: A file of triangles or tetrahedra, such as Gmsh's .msh or Abaqus's .inp.
        out: A new file; its ending gives the format.
        tolerance: The relative error in the energy norm to refine down to, such as 0.02.
        elements: The most that the result may have. Without a tolerance, it is the aim too.
        problem: A TOML file. By default, −Δu = 1 with u = 0 on the boundary.
        geometry: Put new vertices on the curves behind the mesh, or keep its polygon.
        policy: A run folder or a trained policy that picks the elements, in the estimator's place.
        plot: A new picture of the solution, the mesh, and its finest part.
    """
    result = refine_file(
        mesh,
        None if elements is None else whole(elements, "elements"),
        out,
        problem=problem,
        tolerance=tolerance,
        geometry=geometry,
        policy=policy,
        plot=plot,
    )
    if json:
        print_json(attrs.asdict(result))
    else:
        print("\n".join([*summary(result), *([f"Plot: {plot}"] if plot else [])]))
    if json and result.tolerance_met is False:
        print("The cap on elements was reached short of the tolerance.", file=sys.stderr)
    return 1 if result.tolerance_met is False else 0


@app.command
def pareto(
    *runs: str,
    out: Path | None = None,
    problems: Count = 100,
    seed: Count = 0,
    at: Annotated[tuple[float, ...], Parameter(consume_multiple=True)] = (500, 1000, 2000),
    metric: pareto_curves.Metric = "squared",
    overrides: Overrides = (),
    json: Json = False,
) -> None:
    """Plot and tabulate error against elements on held-out problems, beside every baseline.

    Args:
        runs: Run folders or trained policies.
        out: A new picture. By default, the first free name like pareto.png.
        problems: How many held-out problems.
        seed: Picks them.
        at: The element counts of the table.
        metric: Which error.
        overrides: A setting of the environment, such as env.pde=heat. Can be repeated.
    """
    counts = [whole(count, "at") for count in at]
    names = (Path(f"pareto-{n}.png" if n > 1 else "pareto.png") for n in range(1, sys.maxsize))
    out = out or next(name for name in names if not name.exists())
    require_new(out, (".png", ".pdf", ".svg"))
    found = pareto_curves.pareto(
        runs,
        problems=whole(problems, "problems"),
        seed=whole(seed, "seed"),
        metric=metric,
        settings=parse_overrides(overrides),
        on_curve=lambda name: print(f"Sweeping {name}", file=sys.stderr),
    )
    from marl_env_afem.pictures import pareto_figure  # matplotlib is slow to import

    with creating(out) as draft:
        pareto_figure({name: curve.means() for name, curve in found.items()}, metric).savefig(draft)
    if json:
        rows = [
            {
                "policy": name,
                "error_at": {count: curve.error_at(count) for count in counts},
                "coverage": {count: curve.coverage(count) for count in counts},
                "elements": curve.means()[0].tolist(),
                "errors": curve.means()[1].tolist(),
            }
            for name, curve in found.items()
        ]
        print_json({"plot": out, "metric": metric, "curves": rows})
        return
    width = max(map(len, found))
    print(
        f"Geometric mean {metric} error, relative to the first mesh's, on {problems:.0f} problems"
    )
    print("elements".ljust(width) + "".join(f"{count:>11,}" for count in counts))
    for name, curve in found.items():
        errors = [curve.error_at(count) for count in counts]
        print(
            name.ljust(width)
            + "".join(f"{'-' if e is None else format(e, '.2e'):>11}" for e in errors)
        )
    print(f"The oracles see the true error. A dash is a size seldom reached.\nPlot: {out}")
