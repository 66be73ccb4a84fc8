import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_algo_common import Replay, Ring
from marl_algo_common.buffers.replay import step_bytes
from marl_core import Context, UsageError, as_transition, make_env, random_actions
from marl_core.testing import ToyEnv


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 8), st.lists(st.integers(0, 12), min_size=1, max_size=6))
def test_a_ring_holds_exactly_the_latest_rows(capacity, counts):
    ring, total = Ring(capacity), 0
    for count in counts:
        ring.append({"x": np.arange(total, total + count)})
        total += count
        twin = Ring(capacity)
        twin.restore(ring.state())
        ring = twin
    assert sorted(ring.filled()["x"]) == list(range(total))[-capacity:]


def filled_replay(form, copies=10):
    env = make_env(ToyEnv, copies, form)
    buffer = Replay(Replay.Settings(capacity=100), Context(spec=env.spec, copies=copies))
    before = env.reset({copy: copy for copy in range(copies)})
    actions = random_actions(env.spec, before, np.random.default_rng(0))
    buffer.add(as_transition(before, actions, env.step(actions)))
    return env, buffer


def test_draws_are_uniform_over_what_is_filled():
    counts = np.bincount(filled_replay({})[1].sample(10_000).keys)
    assert counts == pytest.approx([1000] * 10, abs=120)


@pytest.mark.parametrize("form", [{}, {"actions": "discrete", "agents": 3, "shared": ["state"]}])
def test_the_estimated_size_is_the_saved_size(form):
    env, buffer = filled_replay(form)
    columns = buffer.state()["ring"]["columns"]
    assert sum(column.nbytes for column in columns.values()) == 10 * step_bytes(env.spec)


def test_a_buffer_too_large_for_memory_is_refused():
    with pytest.raises(UsageError, match=r"needs 44,000.00 GB.*lower buffer.capacity"):
        Replay(Replay.Settings(capacity=10**12), Context(spec=make_env(ToyEnv).spec))


def test_edges_are_refused_and_not_dropped():
    graph = make_env(ToyEnv, 1, {"edges": True}).spec
    assert Replay.needs.unmet_by(graph) == ["agents without edges between them"]
