"""The similarities, and the hierarchical, decentralised and uncertainty-aware targets."""

import math

import attrs
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from marl_algo_common import Successors
from marl_algo_qsim import Candidates, losses
from marl_core import Choice, Context, as_transition, chosen, make_env, random_actions
from marl_core.testing import ToyEnv
from marl_core.toolkit import structure

STEPS = 40
ENV = {"agents": 3, "actions": "discrete"}


@attrs.frozen
class Parts:
    target: Choice = chosen("target", "qsim-sampled", "")
    similarity: Choice = chosen("similarity", "gaussian", "")


def built(kind, name, **values):
    choice = getattr(structure(Parts, {kind: {"name": name, **values}}, ""), kind)
    return choice.build(Context(spec=make_env(ToyEnv, 1, ENV).spec))


@pytest.fixture(scope="module")
def successors(additive):
    env, rng = make_env(ToyEnv, STEPS, ENV), np.random.default_rng(0)
    table = env.reset({copy: copy for copy in range(STEPS)})
    actions = random_actions(env.spec, table, rng)
    batch = as_transition(table, actions, env.step(actions))
    utilities = torch.tensor(rng.normal(size=(STEPS, 3, env.spec.action.n)), dtype=torch.float32)
    return additive(utilities, batch=batch)


def candidates(actions, **more):
    actions = torch.tensor([actions])
    usual = {"batch": None, "values": None, "bandwidth": 1.0, "adaptive": False}
    free = torch.ones(1, actions.shape[2], dtype=torch.bool)
    return Candidates(**{"free": free, "probabilities": None, **usual, **more}, actions=actions)


def test_the_example_codes_cosine_and_softmax_on_worked_numbers():
    found, _ = built("similarity", "id-cosine").similarities(
        candidates([[1, 1], [5, 5], [3, 4], [0, 0]])
    )
    assert_close(found[0, 0], torch.tensor([1, 1, 7 / (5 * math.sqrt(2)), 0]))
    assert found[0, 3].tolist() == [0, 0, 0, 0]
    weights = losses.softmax_weights(torch.tensor([[[1.0, 0], [0, 1]]]), None)
    assert weights[0, 0, 0].item() == pytest.approx(math.e / (math.e + 1))


def test_policy_similarity_on_worked_numbers():
    chances = torch.tensor([[[0.5, 0.25, 0.25], [0.1, 0.6, 0.3]]])
    given = candidates([[0, 0], [1, 1], [2, 1]], probabilities=chances, bandwidth=0.5)
    far = math.exp(-(0.25**2 + 0.5**2) / 0.5)
    expected = torch.tensor([[[1, far, far], [far, 1, 1], [far, 1, 1]]])
    assert_close(built("similarity", "policy").similarities(given)[0], expected)


def test_effect_similarity_on_worked_numbers(successors, monkeypatch):
    similarity, angles = built("similarity", "effect"), torch.tensor([0, math.pi / 3, math.pi])
    on_circle = torch.stack([angles.cos(), angles.sin()], dim=1)
    monkeypatch.setattr(similarity._embedding, "directions", lambda *seen: on_circle[seen[-1]])
    found, _ = similarity.similarities(candidates([[0, 0], [1, 0], [1, 2]], batch=successors.batch))
    assert_close(found[0, 0], torch.tensor([0.0, -1, -5]).exp())  # chords of 1 and 2


def test_learned_similarity_comes_to_follow_the_values(successors):
    similarity = built("similarity", "learned", learning_rate=0.003)
    actions = torch.tensor([[0, 0, 0], [1, 0, 0], [2, 0, 0]]).expand(STEPS, 3, 3)
    values = torch.tensor([[0.0], [0.1], [1.0]]).expand(STEPS, 3, 1)
    given = attrs.evolve(
        candidates([[0]]),
        actions=actions,
        free=successors.free,
        values=values,
        batch=successors.batch,
    )
    for _ in range(200):
        found, _ = similarity.similarities(given)
    assert_close(found[:, 0].mean(dim=0), torch.tensor([0, -0.1, -1]).exp(), atol=0.03, rtol=0)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *(("qsim-sampled", {"similarity": kind}) for kind in ("policy", "effect", "learned")),
        *((f"qsim-{name}", {}) for name in ("hierarchical", "decentralised", "uncertain")),
    ],
    ids=str,
)
def test_each_form_smooths_and_becomes_the_plain_maximum_as_its_bandwidth_vanishes(
    successors, name, values
):
    plain = successors.evaluator(successors.greedy[:, None])[:, 0]
    with torch.no_grad():
        assert built("target", name, **values).value(successors)[0].mean() < plain.mean() - 0.03
        narrow = built("target", name, bandwidth=[1e-12] * 2, **values).value(successors)[0]
    assert (narrow - plain).abs().median() < 1e-5


def test_one_group_and_endless_tolerance_are_the_sampled_form(successors):
    with torch.no_grad():
        sampled = built("target", "qsim-sampled").value(successors)[0]
        assert torch.equal(
            built("target", "qsim-hierarchical", groups=1).value(successors)[0], sampled
        )
        assert_close(built("target", "qsim-uncertain", tolerance=1e9).value(successors)[0], sampled)


@pytest.mark.parametrize(("name", "expected"), [("hierarchical", 9.75), ("decentralised", 7.5)])
def test_grouped_targets_on_worked_numbers(additive, monkeypatch, name, expected):
    # Each agent's two candidates weigh alike, so its utility falls from 4 to 2.5, or from 8 to 5.
    target = built("target", f"qsim-{name}", bandwidth=[1e12] * 2)
    monkeypatch.setattr(target, "candidates", lambda _: torch.tensor([[[1, 1], [0, 0]]]))
    value, _ = target.value(additive(torch.tensor([[[1.0, 4], [2, 8]]])))
    assert value.item() == pytest.approx(expected)


def test_decentralised_agents_with_values_of_their_own_smooth_only_those(monkeypatch):
    target, q = (
        built("target", "qsim-decentralised", bandwidth=[1e12] * 2),
        torch.tensor([[1.0, 4], [2, 8]]),
    )
    monkeypatch.setattr(target, "candidates", lambda _: torch.tensor([[[1, 1], [0, 0]]]))
    table = make_env(ToyEnv, 1, ENV | {"agents": 2}).reset({0: 0})
    batch = type("Batch", (), {"next_observation": table})
    value, _ = target.value(Successors.of_q_values(batch, q, q, None, agents=2))
    assert_close(value, torch.tensor([[2.5, 5.0]]))


def test_an_unsure_candidate_is_smoothed_less():
    weights = losses.trusting_weights(torch.full((1, 2, 2), 0.5), torch.tensor([[3.0, 1]]), 1)
    assert_close(weights, torch.tensor([[[0.8, 0.2], [1 / 3, 2 / 3]]]))  # c is 3/5 and 1/3


def test_the_ensemble_is_least_sure_of_actions_that_it_never_saw(successors):
    target = built("target", "qsim-uncertain", learning_rate=0.01)
    table = successors.batch.observation
    alike = attrs.evolve(table, features=np.ones_like(table.features))
    batch = attrs.evolve(successors.batch, observation=alike, action=0 * successors.batch.action)
    for _ in range(150):
        target._learn(batch, torch.ones(STEPS))
    spread = target._predict(
        batch.observation, torch.tensor([[0] * 3, [1] * 3]).expand(STEPS, 2, 3)
    )
    seen, unseen = spread.std(dim=2).mean(dim=0)
    assert unseen > 2 * seen
