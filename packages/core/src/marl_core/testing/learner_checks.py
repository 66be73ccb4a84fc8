"""The contract of a learner, tried in core's own trainer."""

from copy import deepcopy
from typing import Any

from attrs import evolve

from marl_core.config.merge import overridden
from marl_core.config.schema import RunConfig
from marl_core.contracts.needs import needs_of
from marl_core.contracts.plain_data import State
from marl_core.contracts.protocols import Learner, Policy
from marl_core.contracts.records import Array, Context, Observation, Transition
from marl_core.contracts.torch_generator import TorchGenerator
from marl_core.runtime.building import Parts, assemble
from marl_core.runtime.episodes import play_episodes
from marl_core.runtime.trainer import Trainer
from marl_core.testing.cases import (
    Case,
    Subject,
    leaving_global_generators,
    once,
    require,
    require_same,
    through_disk,
)
from marl_core.testing.delayed_toy import DISCOUNT, THRIFTY, DelayedToyEnv
from marl_core.testing.policy_checks import (
    follow,
    require_independent_copies,
    require_inputs_unchanged,
)
from marl_core.testing.toy import SOLVED, ToyEnv

LEARNING_STEPS = 1_000
"""Steps allowed for solving a toy, unless the learner's `check_steps` says otherwise."""
_PATIENCE = 10_000


def _parts(subject: Subject, seed: int, **settings: Any) -> Parts:
    """`settings` are dotted keys of the run."""
    layer = {"env": subject.env.to_table(), "learner": subject.choice.to_table(), "seed": seed}
    if quick := getattr(subject.choice.cls, "check_buffer", None):
        layer["buffer"] = quick
    config = RunConfig.resolve(subject.registry, overridden(layer, settings))
    return assemble(subject.registry, config, subject.scope)


def _trainer(subject: Subject, case: Case) -> Trainer:
    return Trainer(
        _parts(subject, case.seed, copies=case.copies, steps=2 * case.steps * case.copies)
    )


def _train(trainer: Trainer, rounds: int) -> Trainer:
    """At least `rounds` steps of the environment, and on until the learner can save."""
    for _ in range(rounds):
        trainer.advance()
    for _ in range(_PATIENCE):
        if trainer.parts.learner.can_save():
            break
        trainer.advance()
    require(trainer.parts.learner.can_save(), f"`can_save` stayed false for {_PATIENCE:,} steps.")
    return trainer


def _outcome(trainer: Trainer) -> State:
    """The policy is compared as well, since it shows what `state` leaves out."""
    return through_disk({"policy": trainer.parts.learner.policy().state(), **trainer.state()})


def _trained(subject: Subject, case: Case) -> tuple[Policy, State]:
    trainer = _train(_trainer(subject, case), case.steps)
    return trainer.parts.learner.policy(), _outcome(trainer)


def _behaviour(subject: Subject, policy: Policy, case: Case) -> object:
    return follow(subject.make_env(case.copies), policy, case)


def actions_are_legal(subject: Subject, case: Case) -> None:
    with TorchGenerator(case.seed):  # as in a run, where a learner may draw from torch's
        trainer = _train(_trainer(subject, case), case.steps)
        _behaviour(subject, trainer.parts.learner.policy(), case)


def seeds_repeat(subject: Subject, case: Case) -> None:
    (_, first), (_, second) = subject.shared(_trained, case), _trained(subject, case)
    require_same(first, second, "The same seed gave another run. Draw only from `context.seed`.")


def copies_are_independent(subject: Subject, case: Case) -> None:
    case = evolve(case, copies=max(case.copies, 2))
    policy, _ = subject.shared(_trained, case)
    require_independent_copies(lambda: (subject.make_env(case.copies), policy), case)


class _Watched:
    """A learner, with a note of everything that it is given or hands out."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.originals: list[object] = []
        self.shared: list[object] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._learner, name)

    def _note(self, value: Any) -> Any:
        self.originals.append(deepcopy(value))
        self.shared.append(value)
        return value

    def act(self, observation: Observation) -> Array:
        actions: Array = self._note(self._learner.act(self._note(observation)))
        return actions

    def observe(self, transition: Transition) -> None:
        self._learner.observe(self._note(transition))


def inputs_are_not_mutated(subject: Subject, case: Case) -> None:
    parts = _parts(subject, case.seed, copies=case.copies)
    watched: Any = _Watched(parts.learner)
    _train(Trainer(evolve(parts, learner=watched)), case.steps)
    require_same(
        watched.originals,
        watched.shared,
        "The learner wrote to an array that it shares. Work on a copy.",
    )
    require_inputs_unchanged(subject.make_env(case.copies), parts.learner.policy(), case)


def state_restores_exactly(subject: Subject, case: Case) -> None:
    original, twin = _train(_trainer(subject, case), case.steps), _trainer(subject, case)
    twin.restore(through_disk(original.state()))
    require_same(
        _outcome(_train(original, case.steps)),
        _outcome(_train(twin, case.steps)),
        "A restored twin went on differently. Something is missing from `state` or `restore`.",
    )


def policies_are_snapshots(subject: Subject, case: Case) -> None:
    watched, undisturbed = (_train(_trainer(subject, case), case.steps) for _ in range(2))
    policy = watched.parts.learner.policy()
    before = through_disk(policy.state()), _behaviour(subject, policy, case)
    watched.state()
    require_same(
        _outcome(_train(undisturbed, 10)),
        _outcome(_train(watched, 10)),
        "Evaluating or saving changed what the learner did next.",
    )
    after = through_disk(policy.state()), _behaviour(subject, policy, case)
    require_same(before, after, "A policy changed as training went on. Give it its own weights.")


def policies_load_and_are_adopted(subject: Subject, case: Case) -> None:
    (policy, _), choice = subject.shared(_trained, case), subject.choice
    loaded = choice.cls.load_policy(
        choice.settings, Context(spec=subject.make_env(1).spec), through_disk(policy.state())
    )
    expected = _behaviour(subject, policy, case)
    require_same(expected, _behaviour(subject, loaded, case), "A loaded policy acts differently.")
    heir = _parts(subject, case.seed + 1).learner
    heir.adopt(loaded)
    require_same(
        expected, _behaviour(subject, heir.policy(), case), "An adopted policy acts differently."
    )


def _scores_after_training(parts: Parts) -> dict[str, float]:
    trainer, config = Trainer(parts), parts.config
    while trainer.step < config.steps:
        _train(trainer, 1)
    env = parts.make_eval_env(25)
    return play_episodes(
        env, parts.learner.policy(), range(50), copies=25, max_steps=100, env_label="the toy"
    ).metrics


@once
def learns(subject: Subject, case: Case) -> None:
    """It solves the toy and, if it bootstraps, the toy with a delayed reward."""
    steps = getattr(subject.choice.cls, "check_steps", LEARNING_STEPS)
    quality = _scores_after_training(_parts(subject, case.seed, steps=steps))["quality"]
    require(
        quality >= SOLVED,
        f"After {steps:,} steps on a toy task the mean reward is {quality:.2f}, below {SOLVED}. If "
        "the updates are right, give the class faster `check_settings` or more `check_steps`.",
    )
    if (parts := delayed_toy_parts(subject, case.seed)) is not None:
        saved = share_saved(parts)
        require(
            saved >= THRIFTY,
            f"On a toy with a delayed reward it waits for {saved:.0%} of it, and should wait for "
            f"{THRIFTY:.0%} or more. Its target must add the next state's discounted value unless "
            "the step `terminated`, and so also at a time limit. If it does, see `check_bootstrap` "
            "in the manual.",
        )


def delayed_toy_parts(subject: Subject, seed: int) -> Parts | None:
    """The learner on `DelayedToyEnv`, or None if it doesn't bootstrap or another subject has it."""
    cls, toy = subject.choice.cls, subject.env.settings
    needs = needs_of(cls)
    own = getattr(cls, "check_bootstrap", {} if needs.batches else None)
    team = needs.team != "single"
    if own is None or subject.env.cls is not ToyEnv or toy.splitting or (toy.agents > 1) != team:
        return None
    usual = _parts(subject, seed).config
    discounts = {
        f"{section}.{name}": DISCOUNT
        for section, choice in (("learner", usual.learner), ("buffer", usual.buffer))
        for name in ("discount", "gamma")
        if choice and hasattr(choice.settings, name)
    }
    settings = {
        "env.name": subject.registry.name_of(DelayedToyEnv),
        "env.agents": 1 + team,
        "steps": getattr(cls, "check_steps", LEARNING_STEPS),
    }
    return _parts(subject, seed, **settings | discounts | own)


def share_saved(parts: Parts) -> float:
    scores = _scores_after_training(parts)
    return scores["saved"] / scores["chose"]


CHECKS = (
    actions_are_legal,
    leaving_global_generators(actions_are_legal),
    seeds_repeat,
    copies_are_independent,
    inputs_are_not_mutated,
    state_restores_exactly,
    policies_are_snapshots,
    policies_load_and_are_adopted,
    learns,
)
