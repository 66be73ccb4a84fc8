"""A problem file's keys for each PDE. All of it is data."""

from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from attrs import evolve, field, frozen
from attrs.validators import and_, ge, gt, le, lt, optional

from marl_core import UsageError
from marl_core.toolkit import read_toml, structure

CONDITIONS = ("dirichlet", "neumann", "pressure", "convection", "inlet")
_POSITIVE = optional(gt(0))


@frozen(kw_only=True)
class Source:
    """A Gaussian bump that adds `total` to the load's integral over all space."""

    centre: tuple[float, ...]
    width: float = field(validator=gt(0))
    total: float = 1.0


@frozen(kw_only=True)
class Convection:
    coefficient: float = field(validator=ge(0))
    ambient: float


@frozen(kw_only=True, slots=False)
class Statement:
    """What every file may have. A PDE's `Material` lists the keys that a region may have too."""

    Material: ClassVar[type | None] = None
    pde: Literal["poisson", "laplace", "heat", "elasticity", "stokes"] = "poisson"
    dirichlet: dict[str, Any] = field(factory=dict)
    neumann: dict[str, Any] = field(factory=dict)

    @property
    def conditions(self) -> dict[str, dict[str, Any]]:
        return {table: getattr(self, table, {}) for table in CONDITIONS}


@frozen(kw_only=True, slots=False)
class Conductor:
    conductivity: float | None = field(default=None, validator=_POSITIVE)


@frozen(kw_only=True, slots=False)
class LoadedConductor(Conductor):
    load: float | None = None


@frozen(kw_only=True, slots=False)
class HeatStore(LoadedConductor):
    capacity: float | None = field(default=None, validator=_POSITIVE)
    diffusivity: float | None = field(default=None, validator=_POSITIVE)

    def __attrs_post_init__(self) -> None:
        if self.diffusivity and (self.conductivity or self.capacity):
            raise ValueError("give 'diffusivity', or else 'conductivity' and 'capacity'")


@frozen(kw_only=True, slots=False)
class Solid:
    young: float | None = field(default=None, validator=_POSITIVE)
    poisson_ratio: float | None = field(default=None, validator=optional(and_(gt(-1.0), lt(0.5))))
    load: tuple[float, ...] | None = None


@frozen(kw_only=True, slots=False)
class LaplaceStatement(Statement, Conductor):
    Material: ClassVar[type] = Conductor
    regions: dict[str, Any] = field(factory=dict)
    convection: dict[str, Any] = field(factory=dict)


@frozen(kw_only=True, slots=False)
class PoissonStatement(LaplaceStatement, LoadedConductor):
    Material: ClassVar[type] = LoadedConductor
    sources: tuple[Source, ...] = ()


@frozen(kw_only=True, slots=False)
class HeatStatement(PoissonStatement, HeatStore):
    Material: ClassVar[type] = HeatStore
    duration: float = field(validator=gt(0))
    time_steps: int = field(default=20, validator=[ge(1), le(10_000)])
    initial: float = 0.0


@frozen(kw_only=True, slots=False)
class ElasticityStatement(Statement, Solid):
    Material: ClassVar[type] = Solid
    plane: Literal["strain", "stress"] | None = None
    regions: dict[str, Any] = field(factory=dict)
    pressure: dict[str, Any] = field(factory=dict)


@frozen(kw_only=True, slots=False)
class StokesStatement(Statement):
    viscosity: float = field(default=1.0, validator=gt(0))
    inlet: dict[str, Any] = field(factory=dict)
    pressure: dict[str, Any] = field(factory=dict)


_STATEMENTS: dict[str, type[Statement]] = {
    "poisson": PoissonStatement,
    "laplace": LaplaceStatement,
    "heat": HeatStatement,
    "elasticity": ElasticityStatement,
    "stokes": StokesStatement,
}


def read_statement(path: Path | None) -> Statement:
    """Without a file: −Δu = 1, with u = 0 on the whole boundary."""
    values = read_toml(path) if path else {}
    if path and not values:
        raise UsageError(f'{path} states no problem. Start it with a line such as pde = "poisson".')
    kind = structure(Statement, {"pde": values.get("pde", "poisson")}, "").pde
    if kind == "heat" and "duration" not in values:
        raise UsageError(
            'pde = "heat" changes with time, and needs a `duration`. For steady conduction, '
            'write pde = "laplace", or pde = "poisson" if there are heat sources.'
        )
    return structure(_STATEMENTS[kind], values, "")


def varied(statement: Statement, rng: np.random.Generator, spread: float, size: float) -> Statement:
    """Each load, and each given value, times a factor of its own within 1 ± `spread`.

    A vector also turns, by up to about `spread` radians, and a source moves by up to that share of
    a fifth of `size`.
    """

    def scaled(value: Any) -> Any:
        factor = rng.uniform(1 - spread, 1 + spread)
        if isinstance(value, dict):
            return value | {key: scaled(value[key]) for key in ("load", "ambient") if key in value}
        if not isinstance(value, list | tuple):
            return value and value * factor
        if not all(isinstance(item, int | float) for item in value):  # a roller keeps its direction
            return [item if isinstance(item, str) else item * factor for item in value]
        push = (
            rng.uniform(-spread, spread, len(value)) * np.linalg.norm(value) / np.sqrt(len(value))
        )
        return (factor * (np.array(value) + push)).tolist()

    tables = {**statement.conditions, "regions": getattr(statement, "regions", {})}
    changes: dict[str, Any] = {
        table: {name: scaled(value) for name, value in given.items()}
        for table, given in tables.items()
        if given
    }
    if getattr(statement, "load", None):
        changes["load"] = scaled(getattr(statement, "load", None))
    if isinstance(statement, PoissonStatement):
        changes["sources"] = tuple(
            evolve(
                s,
                total=scaled(s.total),
                centre=tuple(s.centre + size / 5 * rng.uniform(-spread, spread, len(s.centre))),
            )
            for s in statement.sources
        )
    return evolve(statement, **changes)
