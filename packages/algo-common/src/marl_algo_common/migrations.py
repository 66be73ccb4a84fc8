"""What formats 1 and 2 stored of the learners and buffers built on this package, in today's form.

It is a record of the past, so it names those learners and changes only when a layout does.
"""

import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial

import numpy as np

from marl_core import Outdated, State

_MLP = {"name": "mlp"}
_GREEDY = {"name": "greedy"}
_SAC = {
    "compiled": False,
    "precision": "float32",
    "encoder": _MLP,
    "target": _GREEDY,
    "final_rate_share": 1.0,
    "early_updates": False,
}
_DDPG = {"compiled": False, "encoder": _MLP, "other_actions": "stored"}
_QMIX = {"compiled": False, "encoder": _MLP, "dead_utilities": False}
_SAMPLED = {"with_greedy": True, "drawn_from": "online", "weights": "sum"}
_PPO = {
    "groups_share_weights": False,
    "recurrent": False,
    "sequence_length": 16,
    "compiled": False,
    "value_unit": "returns",
}
_DQN = {
    "compiled": False,
    "target": _GREEDY,
    "double_q": True,
    "dueling": False,
    "loss": "squared",
    "max_gradient_norm": 0.0,
    "exploration_share": 0.5,
}


def upgrade(old: Outdated) -> None:
    name, table = old.table["name"], old.table
    if old.kind == "buffer" and old.state and old.format == 1:
        if name == "rollout":
            old.state["pays_late"] = False
        if name == "prioritised":
            _prioritised(table, old.state)
    if (old.kind, name) == ("learner", "pomo"):
        table.setdefault("compiled", False)
    if old.kind != "learner" or name not in _LEARNERS:
        return
    settings, model, learner = _LEARNERS[name]
    table |= {key: deepcopy(value) for key, value in settings.items() if key not in table}
    if old.policy is not None:
        _replace(old.policy, model(table, old.policy))
    if old.state is not None:
        _replace(old.state, learner(table, old.state, partial(model, table)))
    if (target := table.get("target", _GREEDY))["name"] == "qsim-sampled":
        target |= _SAMPLED | {"similarity": {"name": target.get("similarity", "gaussian")}}
        if old.state is not None:
            old.state["target"]["similarity"] = {}


def _replace(state: State, new: State) -> None:
    state.clear()
    state.update(new)


def _prioritised(table: State, state: State) -> None:
    """Each step was a table of its own."""
    from marl_algo_common.buffers.batches import restore_transition, stack_transitions
    from marl_algo_common.buffers.step_queue import StepQueue

    queue = StepQueue(first=state["added"] - len(state["steps"]))
    if state["steps"]:
        queue.append(stack_transitions(list(map(restore_transition, state["steps"]))))
    chances = state["priorities"] ** table["priority_exponent"]
    _replace(state, {"queue": queue.state(), "chances": chances, "rng": state["rng"]})


# Models. A stack of dense layers was one module, with "weight0", "bias0", "weight1" and so on.


def _renamed(weights: State, networks: str, names: Mapping[str, str] | None = None) -> State:
    """Stacks that match `networks` become an `mlp` and a head, and the others `nn.Sequential`."""
    new = {}
    for key, array in weights.items():
        if match := re.fullmatch(r"(.*)\.(weight|bias)(\d+)", key):
            stack, kind, index = match[1], match[2], int(match[3])
            key = f"{stack}.{2 * index}.{kind}"
            if re.fullmatch(networks, stack):
                last = f"{stack}.weight{index + 1}" not in weights
                key = (
                    f"{stack}.head.0.{kind}"
                    if last
                    else f"{stack}.encoder.layers.{2 * index}.{kind}"
                )
        for pattern, replacement in (names or {}).items():
            key = re.sub(pattern, replacement, key)
        new[key] = array
    return new


def _with_totals(weights: State) -> State:
    """A normaliser's three running totals are now one array."""
    weights = dict(weights)
    for name in [key.removesuffix("count") for key in weights if key.endswith(".count")]:
        totals = [weights.pop(name + part) for part in ("count", "running_mean", "squares")]
        weights[f"{name}_extra_state"] = np.stack(np.broadcast_arrays(*totals))
    return weights


def _with_normaliser(weights: State) -> State:
    weights = dict(weights)
    mean, gain = weights.pop("centre").ravel(), weights.pop("gain").ravel()
    scale = {"mean": mean, "std": 1 / gain, "_extra_state": np.zeros((3, len(mean)))}
    return weights | {f"scales.features.{k}": v for k, v in scale.items()} | _unscaled()


def _unscaled() -> State:
    return {"scaled": np.array(False)}


def _sac_model(table: State, weights: State) -> State:
    names = {
        r"^actor\.mlp": "actor",
        r"^critic\.first": "critics.0",
        r"^critic\.second": "critics.1",
    }
    weights = {key: array for key, array in weights.items() if key != "entropy_weights"}
    return _renamed(weights, ".*", names) | _unscaled()


def _ddpg_model(table: State, weights: State) -> State:
    return _renamed(_with_normaliser(weights), ".*")


def _dqn_model(table: State, weights: State) -> State:
    return _renamed(_with_normaliser(weights), "mlp", {"^mlp": "q"})


def _ppo_model(table: State, weights: State) -> State:
    return _renamed(_with_totals(weights), ".*")


def _graph_model(table: State, weights: State) -> State:
    critic = "critic" if table.get("shared") else "critic.head"
    names = {
        r"^(bod.*)\.0\.(weight|bias)$": r"\1.\2",  # stacks of one layer
        r"^actor\.": "actor.head.",
        r"^critic\.": f"{critic}.",
        r"^head\.": "q.head.",
        r"^bodies\.0": "actor.encoder",
        r"^bodies\.1": "critic.encoder",
        r"^body": "q.encoder",
    }
    return _renamed(_with_totals(weights), "", names)


def _qmix_model(table: State, weights: State) -> State:
    names = {r"^agents\.last": "agents.head", r"^agents\.body": "agents.encoder.layers"}
    if table["recurrent"]:
        names |= {
            r"\.layers\.2\.(weight|bias)": r".cell.\1_ih",
            r"\.layers\.0": ".base.layers.0",
            r"\.gru_(weight|bias)": r".encoder.cell.\1_hh",
        }
    return _renamed(weights, "", names) | _unscaled()


# Learners. An optimiser's slots are in the order of its parameters.

Convert = Callable[[State], State]


def _off_policy(
    state: State, model: Convert, optimisers: State, target: State | None = None
) -> State:
    return {
        "model": model(state.get("online") or state["model"]),
        "target_network": model(state["target"]),
        "optimisers": optimisers,
        "rng": state["rng"],
        "target": target or {},
        "after_update": None,
        "entropy": None,
        "schedule": state["pace"],
        "adopted": state.get("adopted", False),
    }


def _sac(table: State, state: State, model: Convert) -> State:
    optimisers = {name: state[f"{name}_optimiser"] for name in ("critic", "actor")}
    new = _off_policy(state | {"model": state["networks"]}, model, optimisers)
    new["target_network"] = _renamed(state["target"], ".*", {"^first": "0", "^second": "1"})
    if table["name"] == "sac":
        return new
    causal = {
        "weights": state["networks"]["entropy_weights"],
        "recent": state["recent"],
        "next_fit": state["next_fit"],
        "steps": state["pace"]["steps"],
    }
    return new | {"entropy": causal, "after_update": {"rng": state["reset_rng"], "resets": 0}}


def _ddpg(table: State, state: State, model: Convert) -> State:
    zeros = np.zeros(len(state["noise"]))
    late = state.get("late", {"last_step": zeros.astype(np.int64), "weight": zeros})
    new = _off_policy(state, model, state["optimisers"], state["backup"])
    return new | {"noise": state["noise"], "late_rewards": late}


def _dqn(table: State, state: State, model: Convert) -> State:
    optimisers = state.get("optimisers") or {"q": state["optimiser"]}
    return _off_policy(state, model, optimisers) | {"late_rewards": None}


def _ppo(table: State, state: State, model: Convert) -> State:
    slots = state["optimiser"]["slots"]
    if table.get("shared") is False and table["name"] == "asmr":  # both encoders came first
        head = 2 * (len(table["hidden"]) + 1)
        body = (len(slots) - 1 - 2 * head) // 2
        slots[1 + body : -head] = slots[1 + 2 * body : -head] + slots[1 + body : 1 + 2 * body]
    return {
        "model": model(state["model"]),
        "optimisers": {"model": {"slots": slots}},
        **{key: state[key] for key in ("rng", "steps")},
        "updates": int(max(own[0] for own in slots)),
        **dict.fromkeys(("memory", "after_update", "entropy", "waiting")),
    }


def _qmix(table: State, state: State, model: Convert) -> State:
    slots, target = state["optimiser"]["slots"], state["target"]
    if table["recurrent"]:  # the GRU's own weight and bias came first
        slots[:6] = [slots[index] for index in (2, 3, 4, 0, 5, 1)]
    if "embedding" in target:
        target["embedding"] = _renamed(target["embedding"], "")
    schedule = {key: state[key] for key in ("steps", "updates", "episodes")}
    old = state | {"target": state["lagging"], "pace": schedule}
    new = _off_policy(old, model, {"model": {"slots": slots}}, target)
    return new | {"reward": state["reward"], "memory": state["memory"]}


# By name: the values that later settings had in effect, then the model's and the learner's upgrade.
_LEARNERS: dict[str, tuple[State, Callable[..., State], Callable[..., State]]] = {
    "sac": (_SAC, _sac_model, _sac),
    "ace": (_SAC | {"reset_targets": "same"}, _sac_model, _sac),
    **dict.fromkeys(("maddpg", "co-maddpg", "iddpg"), (_DDPG, _ddpg_model, _ddpg)),
    **dict.fromkeys(("ppo", "mappo"), (_PPO | {"encoder": _MLP}, _ppo_model, _ppo)),
    **dict.fromkeys(("iql", "vdn", "qmix", "qsim"), (_QMIX, _qmix_model, _qmix)),
    "dqn": (_DQN | {"encoder": _MLP | {"layer_norm": False}}, _dqn_model, _dqn),
    "asmr": (_PPO | {"encoder": {"name": "gnn"}}, _graph_model, _ppo),
    "asmr-dqn": (
        {
            "encoder": {"name": "gnn"},
            "target": _GREEDY,
            "double_q": True,
            "normalise": True,
            "weigh_graphs_alike": True,
        },
        _graph_model,
        _dqn,
    ),
}
