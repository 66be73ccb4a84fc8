"""Our learners beside their peers at equal settings, and QSIM's update beside QMIX's."""

from collections.abc import Iterator
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np
from timing import Contest, Duel, Training, peer_rate

from marl_core import Context, as_transition, make_env, random_actions
from marl_core.toolkit import structure

_TARGETS = {"sampled": "qsim-sampled", "neighbourhood": "qsim-neighbourhood"}


_CHEETAH, _CARTPOLE = "HalfCheetah-v5", "CartPole-v1"
_PLAIN_DQN = {"dueling": False, "double_q": False, "standardise": False, "warmup_steps": 1_000}
_SINGLE: dict[str, tuple[str, int, int, dict[str, Any]]] = {  # task, untimed and timed steps
    "sac": (_CHEETAH, 1_100, 1_000, {}),
    "td3": (_CHEETAH, 1_100, 1_200, {}),
    "dqn": (
        _CARTPOLE,
        2_000,
        15_000,
        {
            "copies": 1,
            "learner": {"hidden": [64, 64], "batch_size": 32, **_PLAIN_DQN},
            "learner.encoder.layer_norm": False,
            "learner.exploration_share": 0.1,
        },
    ),
    "ppo": (
        _CARTPOLE,
        3 * 2_048,
        20 * 2_048,
        {"copies": 8, "learner": {"rollout_steps": 2_048, "epochs": 10, "batch_size": 64}},
    ),
}


def _single(learner: str, **changes: Any) -> Training:
    task, untimed, steps, own = _SINGLE[learner]
    settings = {**own, "env.name": f"gym:{task}", "learner.name": learner, **changes}
    settings |= {"log_every": 2_048 if learner == "ppo" else 100, "steps": untimed + steps + 9}
    return Training(settings, untimed, untimed + steps)


def _control(python: str) -> Iterator[Contest]:
    def beside(library: str, rival: str, learner: str) -> Contest:
        task, untimed, steps, _ = _SINGLE[learner]
        arguments = library, learner, task, untimed, steps
        theirs = partial(peer_rate, python, "sb3_or_sbx.py", steps, *arguments)
        return Contest(f"`{learner}` on {task}, steps", _single(learner).rate, rival, theirs)

    yield from (beside("sbx", "SBX", learner) for learner in _SINGLE)
    yield beside("stable_baselines3", "Stable-Baselines3", "sac")
    # A fit and a reset fall within the timing, and lingam's import just before it.
    often = {"causal_interval": 1_000, "reset_interval": 1_000, "reset_warmup": 0}
    ace = _single("sac", **{"learner.name": "ace", **{f"learner.{k}": v for k, v in often.items()}})
    yield Contest(f"`ace` on {_CHEETAH}, steps", ace.rate, "`sac`", _single("sac").rate)


def _smax(python: str, source: str) -> Iterator[Contest]:
    """Both explore at random, so that episodes keep the mean length of JaxMARL's sequences."""
    length = 18
    # The last two replay each step as often as our defaults do.
    for copies, batch, updates in ((16, 32, 80), (16, 128, 80), (128, 1_024, 12)):
        steps, untimed = copies * length * updates, max(5_000, 30 * batch)
        learner = {"batch_size": batch, "updates_per_episode": 1 / copies, "last_action": False}
        settings = {
            "env.name": "smax:3m",
            "learner": {"name": "qmix", "exploration": [1, 1], **learner},
            "copies": copies,
            "steps": untimed + 2 * steps,
            "log_every": 100,
        }
        ours = Training(settings, untimed, untimed + steps)
        arguments = source, copies, batch, length, updates
        theirs = partial(peer_rate, python, "jaxmarl_qmix.py", steps, *arguments)
        job = f"`qmix` on `smax:3m`, {copies} copies, batches of {batch:,}, steps"
        yield Contest(job, ours.rate, "JaxMARL", theirs)


def _routing(python: str) -> Iterator[Contest]:
    customers, batch, starts, updates = 50, 32, 16, 15
    model = {"width": 64, "layers": 3, "heads": 4, "feed_forward": 128}
    instances = updates * batch
    settings = {
        "env": {"name": "cvrp", "customers": customers, "starts": starts, "regret": False},
        "learner": {"name": "pomo", **model},
        "copies": batch,
        "steps": 2 * instances * 80,  # an instance takes fewer
        "log_every": 1,
    }
    pomo = Training(settings, instances, 2 * instances, "episodes")
    arguments = customers, batch, starts, *model.values(), updates
    theirs = partial(peer_rate, python, "rl4co_pomo.py", instances, *arguments)
    yield Contest("`pomo` at 50 customers, instances", pomo.rate, "rl4co", theirs)


def _teams(python: str) -> Iterator[Contest]:
    copies, batch, updates, warmup, rounds = 16, 32, 8, 4, 12
    steps = copies * 25  # of a round of episodes, which so many updates follow
    learner = {"batch_size": batch, "updates_per_episode": updates / copies, "last_action": False}
    settings = {
        "env.name": "pettingzoo:mpe2.simple_spread_v4",
        "learner": {"name": "qmix", "team_reward": "sum", **learner},
        "copies": copies,
        "steps": (warmup + rounds + 1) * steps,
        "log_every": steps,
    }
    qmix = Training(settings, warmup * steps, (warmup + rounds) * steps)
    arguments = copies, batch, updates, rounds, warmup
    theirs = partial(peer_rate, python, "benchmarl_qmix.py", rounds * steps, *arguments)
    yield Contest("`qmix` on simple_spread, steps", qmix.rate, "BenchMARL", theirs)


def update_rates(battle: str, target: str, updates: int = 12) -> tuple[float, float]:
    """With that target and with the greedy one, on episodes of random play."""
    from marl_algo_common import Arithmetic, EpisodeReplay
    from marl_algo_qmix import Qmix, QmixSettings

    env, rng = make_env("battle", 32, {"map": battle}), np.random.default_rng(0)
    context, table = Context(spec=env.spec, copies=32), env.reset({n: n for n in range(32)})
    buffer = EpisodeReplay(EpisodeReplay.Settings(), context)
    while table.running.any():
        actions = random_actions(env.spec, table, rng)
        step = env.step(actions)
        buffer.add(as_transition(table, actions, step))
        table = step.observation
    settings = (structure(QmixSettings, {"target": name}, "") for name in (target, "greedy"))
    learners = [Qmix(own, context, buffer) for own in settings]

    def update(learner: Qmix) -> None:
        with Arithmetic(compiled=True):
            learner.learn(buffer.sample(learner.settings.batch_size))

    seconds = [
        [timeit(partial(update, own), number=1) for own in learners] for _ in range(updates + 2)
    ]
    ours, plain = 1 / np.median(seconds[2:], axis=0)
    return ours, plain


def contests(python: str, jaxmarl_source: str) -> Iterator[Contest | Duel]:
    for group in (_control, _routing, _teams):
        yield from group(python)
    yield from _smax(python, jaxmarl_source)
    for form, target in _TARGETS.items():
        for battle in ("3m", "8m", "2c_vs_64zg"):
            job = f"`qsim`, {form}, on `{battle}`, updates"
            yield Duel(job, "`qmix`", partial(update_rates, battle, target))
