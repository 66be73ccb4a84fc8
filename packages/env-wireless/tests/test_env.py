import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wireless_loop import plain_step

from marl_core import IllegalActionError, make_env
from marl_env_wireless import allocation


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    variant=st.sampled_from(["standard", "contested"]),
    users=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    spare=st.integers(0, 40),
    seed=st.integers(0, 2**31),
    values=st.lists(st.sampled_from([0, 1]) | st.floats(0, 1, width=32), min_size=6, max_size=6),
)
def test_the_batch_agrees_with_a_plain_loop_and_keeps_its_budgets(
    variant, users, spare, seed, values
):
    sizes = {
        "semantic_users": users[0],
        "traditional_users": users[1],
        "subcarriers": sum(users) + spare,
    }
    env = make_env("wireless", 3, {"variant": variant, **sizes})
    env.reset({copy: seed + copy for copy in range(3)})
    actions, now = np.array([values, [0] * 6, [1] * 6], np.float32).reshape(3, 2, 3), env.now
    step = env.step(actions.reshape(6, 3))
    assert (allocation.within_budget(actions[..., 1].astype(float)).sum(axis=1) <= 1 + 1e-12).all()
    cells = env.state()["cells"]
    assert ((cells["qoe"] >= 0) & (cells["qoe"] <= 1)).all()
    for copy in range(3):
        moment = now.gain[copy].tolist(), now.load[copy], now.sensitivity[copy]
        qoe, held = plain_step(env.settings, *moment, actions[copy].tolist())
        assert all(held)
        assert sum(map(len, held)) == len(set().union(*held))
        assert [
            np.flatnonzero(cells["holder"][copy] == u).tolist() for u in range(sum(users))
        ] == list(map(sorted, held))
        assert cells["qoe"][copy] == pytest.approx(qoe, abs=1e-5)
        assert step.metrics["qoe_system"][copy] == pytest.approx(np.mean(qoe), abs=1e-5)
        assert step.reward[2 * copy :][:2].sum() == pytest.approx(np.mean(qoe), abs=1e-5)


def test_what_each_agent_observes():
    env = make_env("wireless")
    env.reset({0: 1})
    step = env.step(np.array([[0.25, 0.5, 0.5], [0.5, 0.5, 0.5]], np.float32))
    features, now = step.observation.features, env.now
    assert features.shape == (2, 68)
    assert features[1, :64] == pytest.approx(
        (10 * np.log10(now.gain[0, 3:].mean(axis=0)) - 30) / 20, abs=1e-6
    )
    assert features[:, 64] == pytest.approx(0.45 + 0.1 * step.signals["qoe"])
    assert features[:, 65:].T.ravel() == pytest.approx(
        [now.sensitivity[0], 0.5, 0.25, 0.5, *now.load[0]]
    )


def test_a_non_finite_action_is_refused():
    env = make_env("wireless")
    env.reset({0: 0})
    with pytest.raises(IllegalActionError, match="row 1"):
        env.step(np.array([[0, 0, 0], [0, np.nan, 0]], np.float32))
