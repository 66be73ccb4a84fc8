"""Each `…-paper` preset has its source's figures, and each `…-laptop` has the same equations."""

import pytest

import marl_core
from marl_core.toolkit import plan, read_config
from marl_experiments.claims.findings import read_claims
from marl_experiments.grid import expand, read_sweep
from marl_experiments.keys import differing, flatten

QMIX = {
    "steps": 2_000_000,
    "wrappers.name": ["terminal-time-limit"],
    "buffer.capacity": 5_000,
    "eval": {"every": 10_000, "episodes": 32},
    "learner": {
        "hidden": 64,
        "recurrent": True,
        "last_action": True,
        "dead_utilities": True,
        "mixing_width": 32,
        "hyper_width": 64,
        "discount": 0.99,
        "trace_decay": 0,
        "batch_size": 32,
        "updates_per_episode": 1,
        "target_interval": 200,
        "double_q": True,
        "optimiser": "rmsprop",
        "learning_rate": 5e-4,
        "final_rate_share": 1,
        "max_gradient_norm": 10,
        "scale_rewards": False,
        "exploration": [1, 0.05],
        "exploration_steps": 50_000,
    },
}
MESHES = {"features": "paper", "price_range": [1e-4, 0.03], "horizon": 6, "element_limit": 20_000}
GRAPH = {
    "width": 64,
    "rounds": 2,
    "hidden": [64, 64],
    "edge_dropout": 0.1,
    "action_bias": 0,
    "value_resolution": 0,
}
SOURCES = {
    "qmix-paper": QMIX,
    "qsim-paper": QMIX
    | {
        "learner.target": {
            "candidates": 15,
            "similarity.name": "id-cosine",
            "weights": "softmax",
            "with_greedy": False,
            "drawn_from": "target",
        }
    },
    "ace-paper": {
        "steps": 1_000_000,
        "buffer.capacity": 1_000_000,
        "learner": {
            "hidden": [1024] * 3,
            "first_activation": "elu",
            "batch_size": 512,
            "learning_rate": 3e-4,
            "discount": 0.99,
            "target_rate": 0.005,
            "actor_interval": 2,
            "warmup_steps": 10_000,
            "early_updates": True,
            "updates_per_step": 1,
            "causal_fit": "unconstrained",
            "causal_interval": 10_000,
            "causal_window": 10_000,
            "reset_mode": "reset",
            "reset_interval": 100_000,
            "reset_warmup": 5_000,
            "keep_min": 0.2,
            "keep_max": 0.9,
            "dormant_threshold": 0.05,
            "reset_targets": "own",
        },
    },
    "asmr-paper": {
        "steps": 400 * 256,
        "env": MESHES | {"reference_refinements": 6, "pool": 100},
        "shapers.name": ["spatial-max"],
        "buffer": {"discount": 1, "trace_decay": 0.95, "global_weight": 0.5, "form": "authors"},
        "learner": {
            **GRAPH,
            "shared": False,
            "rollout_steps": 256,
            "epochs": 5,
            "batch_size": 32,
            "learning_rate": 3e-4,
            "final_rate_share": 1,
            "clip": 0.2,
            "value_clip": 0.2,
            "value_weight": 0.5,
            "entropy_weight": 0,
            "normalise_values": False,
            "max_gradient_norm": 0.5,
        },
    },
    "asmr-dqn-paper": {
        "env": MESHES,
        "buffer": {"capacity": 5_000, "priority_exponent": 0.6, "initial_correction": 0.4},
        "learner": {
            **GRAPH,
            "warmup_steps": 500,
            "updates_per_step": 1,
            "temperature": [1, 0.01],
            "normalise": False,
            "global_weight": 0.5,
            "mean_of_children": True,
        },
    },
    "comaddpg-paper": {
        "steps": 5_000 * 200,
        "env": {"variant": "standard", "horizon": 200, "subcarriers": 64},
        "buffer.capacity": 100_000,
        "shapers.coopetition": {"steepness": 5, "threshold": 0.6},
        "learner": {
            "actor_hidden": [256, 256, 128],
            "critic_hidden": [512, 512, 256],
            "actor_rate": 1e-4,
            "critic_rate": 3e-4,
            "final_rate_share": 1,
            "batch_size": 256,
            "discount": 0.95,
            "target_rate": 0.01,
            "updates_per_step": 1,
            "noise": [0.2, 0.01],
            "noise_reversion": 0.15,
            "other_actions": "current",
            "standardise": False,
            "saturation_penalty": 0,
        },
    },
    "pomo-paper": {
        "copies": 64,
        "env": {"customers": 100, "starts": 100, "regret": True, "keep_coordinates": True},
        "eval.env.repeats": 8,
        "learner": {
            "width": 128,
            "layers": 6,
            "heads": 8,
            "feed_forward": 512,
            "logit_clip": 10,
            "learning_rate": 1e-4,
            "weight_decay": 1e-6,
            "max_gradient_norm": 0,
            "distance_weight": 0,
            "depot_features": False,
            "standardise": False,
            "warmup_updates": 0,
            "decay_share": 0,
            "rate_drops": pytest.approx([8_000 / 8_100, 8_050 / 8_100], abs=1e-5),
        },
    },
}
SIZES = {
    *("steps", "copies", "log_every", "every", "episodes", "map", "customers", "pool"),
    *("hidden", "actor_hidden", "critic_hidden", "width", "layers", "heads", "feed_forward"),
    *("batch_size", "rollout_steps", "epochs", "learning_rate", "reference_refinements"),
}
NAMES = {
    kind: [one["name"] for one in marl_core.list_components(kind)] for kind in ("preset", "sweep")
}


@pytest.mark.parametrize("preset", [name for name in NAMES["preset"] if name.endswith("-paper")])
def test_a_papers_preset_has_its_figures(preset):
    expected, resolved = flatten(SOURCES[preset]), flatten(plan(preset).config)
    assert {key: resolved[key] for key in expected} == expected


@pytest.mark.parametrize("method", ["ace", "asmr", "comaddpg", "pomo", "qmix", "qsim"])
def test_a_laptops_preset_differs_only_in_size(method):
    both = (flatten(read_config(f"{method}-{kind}")) for kind in ("paper", "laptop"))
    assert set() < {key.rpartition(".")[2] for key in differing(both)} <= SIZES


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES["sweep"])
def test_a_shipped_study_is_valid_and_has_seeds_enough_for_a_verdict(name):
    if name.startswith("smax"):
        pytest.importorskip("jaxmarl")
    table = read_sweep(name)
    assert len(table["sweep"]["seed"]) >= 4
    points = expand(table | {"sweep": {"seed": [0]}})
    assert read_claims(table["claims"], {point.variant for point in points}, ())
