"""The study's plan: what is trained, and where it is scored."""

from collections.abc import Mapping
from typing import Any, Literal

from attrs import field, frozen

from marl_core.toolkit import read_config
from marl_env_wireless.config import WirelessSettings

Settings = dict[str, Any]
BudgetName = Literal["smoke", "laptop", "paper"]

OURS = "Co-MADDPG"
LEARNERS = {
    OURS: "wireless-comaddpg",
    "Pure cooperative": "wireless-cooperative",
    "Pure competitive": "wireless-competitive",
    "Fixed λ": "wireless-fixed",
    "Independent DDPG": "wireless-iddpg",
    "Single-agent DQN": "wireless-dqn",
    "Semantic only": "wireless-semantic-only",
}
CONSTANT, ORACLE = "Best constant", "Grid oracle"
HEURISTICS = {
    "Equal allocation": "equal-allocation",
    CONSTANT: "best-constant",
    ORACLE: "grid-oracle",
}
UNORDERED = "Without update order"
ABLATIONS = {
    OURS: OURS,
    UNORDERED: UNORDERED,
    "Without dynamic λ": "Fixed λ",
    "Without joint critic": "Independent DDPG",
}
SENSITIVITIES = {"steepness": (1, 3, 5, 10, 20), "threshold": (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)}
_USUAL_SHAPER = {"steepness": 5, "threshold": 0.6}
_DQN, _DQN_ONLY = LEARNERS["Single-agent DQN"], ("hidden", "learning_rate", "exploration")
_DDPG_ONLY = ("actor_", "critic_", "noise", "saturation_", "other_")


@frozen(kw_only=True)
class Budget:
    name: str
    seeds: int
    episodes: int  # held out, for each score
    settings: Settings  # of every run
    learner: Settings = field(factory=dict)  # of the study's own methods
    retrain: bool = False  # in each changed cell; otherwise policies are only re-evaluated there
    published: bool = False  # with the networks, rates and length of `comaddpg-paper`


BUDGETS: dict[BudgetName, Budget] = {
    "smoke": Budget(
        name="smoke",
        learner={"warmup_steps": 320},
        seeds=2,
        episodes=8,
        settings={
            "steps": 3_200,
            "copies": 16,
            "log_every": 320,
            "env.horizon": 20,
            "eval": {"every": 640, "episodes": 8},
        },
    ),
    "laptop": Budget(name="laptop", seeds=3, episodes=50, settings={"steps": 192_000}),
    "paper": Budget(
        name="paper",
        seeds=5,
        episodes=200,
        settings={"env.variant": "standard"},
        retrain=True,
        published=True,
    ),
}


def cells(usual: WirelessSettings) -> dict[str, dict[int, Settings]]:
    """For each scenario that changes the cell: its x values, and what each changes."""

    def users(semantic: int, total: int) -> Settings:
        return {"semantic_users": semantic, "traditional_users": total - semantic}

    share, total = usual.semantic_users / usual.users, usual.users
    totals = sorted({min(max(round(total * n / 3), 2), usual.subcarriers) for n in range(2, 7)})
    semantic = sorted({min(max(round(total * n / 6), 1), total - 1) for n in range(1, 6)})
    every = {
        "snr": {x: {"noise_dbm_per_hz": usual.noise_dbm_per_hz - x} for x in range(-20, 21, 10)},
        "users": {x: users(min(max(round(x * share), 1), x - 1), x) for x in totals},
        "semantic": {x: users(x, total) for x in sorted({*semantic, usual.semantic_users})},
    }
    return {
        scenario: {
            x: {
                f"env.{key}": value
                for key, value in changes.items()
                if getattr(usual, key) != value
            }
            for x, changes in points.items()
        }
        for scenario, points in every.items()
    }


def in_cell(method: str, changes: Mapping[str, Any]) -> str:
    """The name of a method's variant that trains in a changed cell."""
    return ", ".join([method, *(f"{key[4:]} {value:g}" for key, value in changes.items())])


def with_shaper(key: str, value: float) -> str:
    return OURS if _USUAL_SHAPER[key] == value else f"{OURS}, {key} {value:g}"


def sweep_table(
    budget: Budget,
    overrides: Mapping[str, Any],
    usual: WirelessSettings,
    own: Mapping[str, str] | None = None,
) -> Settings:
    """`overrides` are nested tables, and `own` has the user's presets by name.

    Each of the study's learners gets the `learner` settings that it has, and a user's gets none.
    """
    methods = {**LEARNERS, **(own or {})}
    variants: dict[str, Settings] = {name: {"preset": preset} for name, preset in methods.items()}
    variants[UNORDERED] = variants[OURS] | {"learner.name": "maddpg"}
    for key, values in SENSITIVITIES.items():
        for value in values:
            shaper = {"shapers": [{"name": "coopetition", key: value}]}
            variants.setdefault(with_shaper(key, value), variants[OURS] | shaper)
    for points in cells(usual).values() if budget.retrain else ():
        for changes in points.values():
            variants |= {in_cell(name, changes): variants[name] | changes for name in methods}
    if budget.published:
        variants = {name: _published(variant) | variant for name, variant in variants.items()}
    learner = budget.learner | overrides.get("learner", {})
    late = {key: value for key, value in overrides.items() if key not in ("env", "learner")}
    for variant in variants.values():
        others = _DDPG_ONLY if variant["preset"] == _DQN else _DQN_ONLY
        variant |= late
        if variant["preset"] in LEARNERS.values():
            variant |= {f"learner.{k}": v for k, v in learner.items() if not k.startswith(others)}
    seeds = {"seed": list(range(budget.seeds))}
    return {
        "sweep": seeds,
        **budget.settings,
        "env": overrides.get("env", {}),
        "variants": variants,
    }


def _published(variant: Settings) -> Settings:
    paper = read_config("comaddpg-paper")
    learner = {key: value for key, value in paper["learner"].items() if key != "name"}
    if variant["preset"] == _DQN:
        own = {"hidden": learner["actor_hidden"], "learning_rate": learner["critic_rate"]}
        learner = own | {k: v for k, v in learner.items() if not k.startswith(_DDPG_ONLY)}
    loop = {key: value for key, value in paper.items() if not isinstance(value, dict)}
    if variant["preset"] not in LEARNERS.values():
        return {"steps": loop["steps"]}
    return loop | {"learner": learner | {"discount": 0.95}}
