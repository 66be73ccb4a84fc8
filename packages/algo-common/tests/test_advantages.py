import attrs
import numpy as np
import pytest

from marl_algo_common import RolloutBuffer, RolloutSettings
from marl_algo_common.buffers.batches import stack_transitions
from marl_algo_common.equations import advantages
from marl_core import Context, Observation, Transition, make_env
from marl_core.testing import ToyEnv


def advantages_and_targets(steps, settings):
    return advantages.advantages_and_targets(
        stack_transitions(steps), len(steps[0].terminated), settings
    )


def table(copy, running):
    return Observation(
        features=np.zeros((len(copy), 1), np.float32),
        copy=np.array(copy),
        active=np.ones(len(copy), bool),
        running=np.array(running),
    )


def step(
    reward,
    value,
    next_values,
    parent=None,
    copy=None,
    terminated=(False,),
    truncated=None,
    running=None,
):
    parent = np.arange(len(reward)) if parent is None else np.array(parent)
    copy = np.zeros(len(reward), int) if copy is None else np.array(copy)
    terminated = np.array(terminated)
    truncated = np.zeros_like(terminated) if truncated is None else np.array(truncated)
    running = np.ones_like(terminated) if running is None else np.array(running)
    return Transition(
        observation=table(copy, running),
        action=np.zeros(len(reward), int),
        reward=np.array(reward, float),
        next_observation=table(copy[parent], running & ~(terminated | truncated)),
        parent=parent,
        terminated=terminated,
        truncated=truncated,
        extras={"value": np.array(value, float), "next_value": np.bincount(parent, next_values)},
    )


def estimate(rollout, **settings):
    return [
        array.tolist() for array in advantages_and_targets(rollout, RolloutSettings(**settings))
    ]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ({}, [0.5, 2, 8]),
        ({"truncated": [True]}, [0, 0, 8]),
        ({"terminated": [True]}, [-0.5, -2, 8]),
    ],
)
def test_one_agent_gets_the_usual_gae(ending, expected):
    # With γ = ½, the three δ are 0, 0 (or −2 without the bootstrap) and 8; γλ is ¼.
    rollout = [step([1], [2], [2]), step([0], [2], [4], **ending), step([9], [4], [6])]
    advantages, targets = estimate(rollout, discount=0.5, trace_decay=0.5)
    assert advantages == expected
    assert targets == [expected[0] + 2, expected[1] + 2, expected[2] + 4]


# Two agents; the first splits in two. Then the episode ends.
SPLITTING = [
    step([1, 0], [2, 1], [1, 2, 1], parent=[0, 0, 1]),
    step([2, 4, 0], [1, 2, 1], [9, 9, 9], terminated=[True]),
]


def test_children_pass_their_advantages_to_their_parent():
    # The last step's are (1, 2, −1). Then δ = (2, 0), and the children add ½ (3, −1).
    advantages, targets = estimate(SPLITTING, discount=1, trace_decay=0.5)
    assert advantages == [3.5, -0.5, 1, 2, -1]
    assert targets == [5.5, 0.5, 2, 4, 0]


def test_the_plain_form_mixes_advantages():
    # The means give A = 2 − 4/3 last, and ½ + 4/3 − 3/2 + ½ · 2/3 first: both are 2/3.
    advantages, targets = estimate(SPLITTING, discount=1, trace_decay=0.5, global_weight=0.5)
    assert advantages == pytest.approx([(local + 2 / 3) / 2 for local in (3.5, -0.5, 1, 2, -1)])
    assert targets == [5.5, 0.5, 2, 4, 0]


def test_the_authors_form_scales_by_growth_and_mixes_returns():
    # P is scaled by 2/3, so the local returns are (4, 1/3) and (2, 4, 0); the global, 13/6 and 2.
    advantages, targets = estimate(
        SPLITTING, discount=1, trace_decay=0.5, global_weight=0.5, form="authors"
    )
    assert targets == pytest.approx([37 / 12, 15 / 12, 2, 3, 1])
    assert advantages == pytest.approx(np.subtract(targets, [2, 1, 1, 2, 1]), abs=1e-6)


def test_a_reset_copy_does_not_shift_its_neighbours_rows():
    rollout = [
        step(
            [0, 0], [0, 0], [0] * 5, parent=[0, 0, 0, 1, 1], copy=[0, 1], terminated=[True, False]
        ),
        step([100, 1, 2], [0, 0, 0], [0] * 3, copy=[0, 1, 1], terminated=[True, True]),
    ]
    assert estimate(rollout, discount=1, trace_decay=1)[0] == [0, 3, 100, 1, 2]


def test_a_pass_draws_each_running_step_once_and_adding_starts_anew():
    buffer = RolloutBuffer(RolloutSettings(), Context(spec=make_env(ToyEnv).spec, copies=2))
    for time in range(7):
        buffer.add(
            step(
                [time, 0],
                [0, 0],
                [0, 0],
                copy=[0, 1],
                terminated=[False] * 2,
                running=[True, False],
            )
        )
    for _ in range(2):
        batches = [buffer.sample(3).reward for _ in range(len(buffer) // 3)]
        assert sorted(np.concatenate(batches)) == list(range(7))
    buffer.add(SPLITTING[1])
    assert len(buffer) == 1


def with_living(transition, before, after):
    return attrs.evolve(
        transition,
        observation=attrs.evolve(transition.observation, active=np.array(before, bool)),
        next_observation=attrs.evolve(transition.next_observation, active=np.array(after, bool)),
    )


def test_a_team_is_not_paid_for_losing_members():
    def first_advantage(rewards):
        living, zeros = np.array(rewards) > 0, [0, 0, 0]
        rollout = [
            with_living(step(zeros, zeros, zeros), [1, 1, 1], living),
            with_living(step(rewards, zeros, zeros, terminated=[True]), living, living),
        ]
        return estimate(rollout, discount=1, trace_decay=1, global_weight=1)[0][:3]

    assert first_advantage([4, 4, 4]) == first_advantage([12, 0, 0]) == [4, 4, 4]
    assert first_advantage([6, 0, 0]) == [2, 2, 2]


def test_a_late_reward_goes_to_its_agents_last_action_discounted():
    zeros = [0, 0]
    rollout = [
        with_living(step([0, 1], zeros, zeros), [1, 1], [1, 0]),
        with_living(step([0, 2], zeros, zeros), [1, 0], [1, 0]),
        with_living(step([0, 8], zeros, zeros, terminated=[True]), [1, 0], [0, 0]),
        with_living(step([0, 100], zeros, zeros), [1, 0], [1, 1]),  # in another episode
    ]
    assert estimate(rollout, discount=0.5, trace_decay=0)[1] == [0, 1 + 1 + 2, 0, 0, 0, 0, 0, 0]


def test_an_episode_that_owes_a_reward_waits_for_the_rollout_in_which_it_ends():
    def episode(pay):
        zeros = [0, 0]
        return [
            with_living(step([0, 0], zeros, zeros), [1, 1], [1, 0]),
            with_living(step([0, pay], zeros, zeros, terminated=[True]), [1, 0], [0, 0]),
        ]

    def drawn_targets():
        return sorted(buffer.sample(100).value_target[1::2].tolist())

    settings, context = RolloutSettings(discount=1), Context(spec=make_env(ToyEnv).spec, copies=1)
    buffer = RolloutBuffer(settings, context)
    for one in [*episode(3), episode(5)[0]]:
        buffer.add(one)
    assert (len(buffer), drawn_targets()) == (2, [0, 3])
    state, buffer = buffer.state(), RolloutBuffer(settings, context)
    buffer.restore(state)
    buffer.add(episode(5)[1])
    assert (len(buffer), drawn_targets()) == (2, [0, 5])
