"""Our learners beside their peers at equal settings, and QSIM's update beside QMIX's."""

from collections.abc import Iterator
from functools import partial
from timeit import timeit

import numpy as np
from env_speeds import spread_rate
from timing import Contest, Duel, Training, peer_rate

from marl_core import Context, as_transition, make_env, random_actions
from marl_core.toolkit import structure

_TARGETS = {"sampled": "qsim-sampled", "neighbourhood": "qsim-neighbourhood"}


def _control(python: str) -> Iterator[Contest]:
    task, warmup, steps = "HalfCheetah-v5", 1_000, 1_500
    settings = {
        "env.name": f"gym:{task}",
        "learner.name": "sac",
        "log_every": 100,
        "steps": warmup + steps + 1,
    }
    sac = Training(settings, warmup, warmup + steps, idle=warmup)
    theirs = partial(
        peer_rate, python, "baselines.py", steps, "stable_baselines3", "sac", task, warmup, steps
    )
    yield Contest("`sac` on HalfCheetah, steps", sac.rate, "Stable-Baselines3", theirs, sac.floor)
    # A fit and a reset fall within the timing, and lingam's import just before it.
    often = {"name": "ace", "causal_interval": warmup, "reset_interval": steps, "reset_warmup": 0}
    ace = sac._replace(settings={**settings, "learner": often})
    yield Contest("`ace` on HalfCheetah, steps", ace.rate, "`sac`", sac.rate)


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
    yield Contest("`pomo` at 50 customers, instances", pomo.rate, "rl4co", theirs, pomo.floor)


def _teams(python: str) -> Iterator[Contest]:
    copies, batch, updates, warmup, rounds = 16, 32, 8, 4, 12
    steps = copies * 25  # of a round of episodes, which so many updates follow
    learner = {"batch_size": batch, "updates_per_episode": updates / copies, "last_action": False}
    settings = {
        "env.name": "pettingzoo:mpe2.simple_spread_v4",
        "learner": {"name": "qmix", "team_reward": "sum", **learner},
        "copies": copies,
        "steps": (warmup + rounds) * steps + 1,
        "log_every": steps,
    }
    qmix = Training(settings, warmup * steps, (warmup + rounds) * steps, idle=2 * steps)
    arguments = copies, batch, updates, rounds, warmup
    theirs = partial(peer_rate, python, "benchmarl_qmix.py", rounds * steps, *arguments)
    floor = partial(floor_on_spread, qmix)
    yield Contest("`qmix` on simple_spread, steps", qmix.rate, "BenchMARL", theirs, floor)


def floor_on_spread(training: Training) -> float:
    """The simulator isn't ours, so its steps count with the matrix products."""
    return 1 / (1 / training.floor() + 1 / spread_rate())


def update_rates(battle: str, target: str, updates: int = 12) -> tuple[float, float]:
    """With that target and with the greedy one, on episodes of random play."""
    from marl_algo_common import EpisodeReplay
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
        learner.learn(buffer.sample(learner.settings.batch_size))

    seconds = [
        [timeit(partial(update, own), number=1) for own in learners] for _ in range(updates + 2)
    ]
    ours, plain = 1 / np.median(seconds[2:], axis=0)
    return ours, plain


def contests(python: str) -> Iterator[Contest | Duel]:
    for group in (_control, _routing, _teams):
        yield from group(python)
    for form, target in _TARGETS.items():
        for battle in ("3m", "8m", "2c_vs_64zg"):
            job = f"`qsim`, {form}, on `{battle}`, updates"
            yield Duel(job, "`qmix`", partial(update_rates, battle, target))
