import attrs
import numpy as np
import pytest
import torch

import marl_core
from marl_algo_common import EpisodeReplay
from marl_algo_qmix import Iql, Qmix, Vdn
from marl_algo_qmix.network_inputs import unrolling
from marl_core import Context, UsageError, as_transition, make_env
from marl_core.testing import ToyEnv
from marl_core.toolkit import read_toml, structure

TOY = {"agents": 3, "actions": "discrete"}


def played(cls, buffer_settings=None, rounds=1, **settings):
    """A learner that has seen eight episodes a round, and its buffer."""
    env = make_env(ToyEnv, 8, TOY)
    context = Context(spec=env.spec, copies=8)
    buffer = EpisodeReplay(EpisodeReplay.Settings(**buffer_settings or {}), context)
    learner = cls(structure(cls.Settings, {"hidden": 8, **settings}, ""), context, buffer)
    for first in range(0, 8 * rounds, 8):
        table = env.reset({copy: first + copy for copy in range(8)})
        while table.running.any():
            actions = learner.act(table)
            step = env.step(actions)
            learner.observe(as_transition(table, actions, step))
            table = step.observation
    return learner, buffer


def test_training_sees_the_utilities_that_acting_does():
    learner, buffer = played(Qmix)
    batch, agents = buffer.sample(8), learner.policy().model
    assert len(set(batch.lengths)) > 1
    assert not batch.observation.active.all()
    points = unrolling(batch, agents.recalled)
    unrolled = agents.unroll(points)[points.now]
    features = batch.observation.features * batch.observation.active[:, None]
    active = torch.from_numpy(batch.observation.active).view(-1, 3, 1)
    for step, seen in enumerate(torch.from_numpy(features).split(3)):
        if step == 0 or step in np.cumsum(batch.lengths):
            memory = torch.zeros(3, 8 + 3)
        utilities, hidden = agents.step(agents.inputs_from(seen, {}), memory)
        memory = agents.remember(hidden, torch.from_numpy(points.actions[step]))
        torch.testing.assert_close(unrolled[step], utilities * active[step])


@pytest.mark.parametrize("cls", [Iql, Vdn, Qmix])
def test_an_episodes_loss_does_not_depend_on_the_lengths_of_others(cls):
    learner, buffer = played(cls)
    batch = buffer.sample(8)
    whole, parts = learner.loss(batch).item() * batch.lengths.sum(), []
    for episode in list(buffer._episodes):
        buffer._episodes = [episode]
        parts.append(learner.loss(buffer.sample(1)).item() * (len(episode) - 1))
    assert whole == pytest.approx(sum(parts), rel=1e-5)


@pytest.mark.parametrize("double_q", [True, False])
def test_illegal_actions_and_dead_agents_never_affect_the_loss(double_q):
    learner, buffer = played(Qmix, double_q=double_q)
    batch = buffer.sample(8)

    def changed(junk):
        tables = {
            name: attrs.evolve(
                table,
                features=np.where(table.active[:, None], table.features, np.float32(junk)),
                mask=np.broadcast_to([True, True, False], table.mask.shape),
            )
            for name in ("observation", "next_observation")
            for table in [getattr(batch, name)]
        }
        action = np.where(batch.observation.active, batch.action % 2, junk)
        return attrs.evolve(batch, action=action, **tables)

    before = learner.loss(changed(0)).item()
    for model in (learner.model, learner.target_network.network):
        model.agents.head[0].bias.data[2] += 1e6
    assert learner.loss(changed(77)).item() == before
    learner.target_network.network.agents.head[0].bias.data[1] += 1
    assert learner.loss(changed(0)).item() != before


def test_only_a_cut_off_episode_looks_at_its_final_observation():
    learner, buffer = played(Vdn, trace_decay=0)
    batch = buffer.sample(8)

    def loss(moved):
        after = batch.next_observation
        after = attrs.evolve(after, features=after.features + moved[after.copy, None])
        return learner.loss(attrs.evolve(batch, next_observation=after)).item()

    assert batch.terminated.any()
    assert loss(batch.terminated) == loss(0 * batch.terminated > 0) != loss(batch.truncated)


def test_in_iql_an_agents_value_ends_with_its_life():
    learner, buffer = played(Iql)
    batch = buffer.sample(8)
    active = batch.observation.active.reshape(-1, 3).copy()
    last = learner.model.agents.head[0]
    for model in (learner.model, learner.target_network.network):
        model.agents.head[0].weight.data[:] = 0
    later = (np.arange(len(active)) > 0)[:, None]
    tables = {
        "observation": attrs.evolve(
            batch.observation, active=((np.arange(3) == 0) & ~later).ravel()
        ),
        "next_observation": attrs.evolve(
            batch.next_observation, active=np.zeros(active.size, bool)
        ),
    }
    assert batch.lengths[0] > 1
    paid_later = attrs.evolve(batch, reward=(later * np.ones(3, np.float32)).ravel(), **tables)
    assert learner.loss(paid_later).item() == 0

    last.bias.data[:] = 9
    memory = np.zeros((active.size, learner.policy().memory_size), np.float32)
    assert not active.all()
    assert learner.policy().predict(batch.observation, memory) == pytest.approx(9)


def test_an_heir_keeps_the_unit_of_the_values():
    (parent, _), (heir, _) = played(Qmix), played(Qmix, scale_rewards=False)
    parent.learn(parent.buffer.sample(4))
    heir.adopt(parent.policy())
    heir.learn(heir.buffer.sample(4))
    assert heir.policy().model.reward_unit == parent.policy().model.reward_unit != 1


def test_unequal_rewards_are_summed_with_one_notice(caplog):
    played(Qmix, team_reward="sum")
    assert not caplog.text
    played(Qmix)
    assert caplog.text.count("learns their sum") == 1
    with pytest.raises(UsageError, match="Only iql"):
        played(Qmix, team_reward="own")


def test_the_buffer_holds_no_padding_and_keeps_within_both_limits():
    _, buffer = played(Qmix, {"capacity": 10}, rounds=3)
    assert len(buffer) == 10
    assert buffer.bytes == 88 * (buffer.sample(10).lengths + 1).sum()
    _, buffer = played(Qmix, {"megabytes": 0.008}, rounds=5)
    assert 4_000 < buffer.bytes <= 8_000
    with pytest.raises(UsageError, match=r"buffer\.megabytes"):
        played(Qmix, {"megabytes": 0.001})


def test_a_target_is_chosen_by_name_and_written_out(tmp_path):
    config = {"env": TOY, "learner": {"name": "qmix", "target": "greedy"}, "steps": 1}
    marl_core.run(config, env=ToyEnv, out=tmp_path, progress=False)
    assert read_toml(tmp_path / "config.toml")["learner"]["target"] == {"name": "greedy"}
    with pytest.raises(UsageError, match="Did you mean 'greedy'"):
        marl_core.run(config, env=ToyEnv, settings={"learner.target": "gredy"})


def test_a_mixer_counts_a_late_reward_at_its_agents_last_action():
    learner, buffer = played(Vdn, discount=0.5, scale_rewards=False)
    context = learner.context
    learner.context = attrs.evolve(context, spec=attrs.evolve(context.spec, late_rewards=True))
    batch = buffer.sample(1)
    active, reward = np.ones((2, batch.lengths[0], 3), np.float32) * [[[1]], [[0]]]
    active[1:, 0], reward[1, 0] = 0, 8
    table = attrs.evolve(batch.observation, active=active.ravel() > 0)
    paid = learner._rewards(attrs.evolve(batch, observation=table, reward=reward.ravel()))[0]
    assert paid[:2, 0].tolist() == [4, 0]
