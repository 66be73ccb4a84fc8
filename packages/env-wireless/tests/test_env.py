import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from wireless_loop import plain_step

import marl_core
from marl_core import Context, IllegalActionError, UsageError, make_env
from marl_env_wireless import WirelessSettings, allocation, channel, quality
from marl_env_wireless.coopetition import Coopetition
from marl_env_wireless.heuristics import Grid, GridSettings

USUAL = WirelessSettings()


def test_path_loss_and_noise():
    assert channel.path_loss_db(USUAL, np.array(100.0)) == pytest.approx(110.2458, abs=1e-4)
    assert channel.noise_watts(USUAL) == pytest.approx(6.2204e-16, rel=1e-4, abs=0)


def test_fading_is_rayleigh_about_the_path_loss_and_independent():
    cell = WirelessSettings(distance_m=(100.0, 100.0))
    drawn = channel.draw(cell, np.zeros(500, int), np.arange(500))
    amplitude = np.sqrt(drawn.gain / 15_191)  # 10^(−11.02458) / 6.2204e-16
    assert stats.kstest(amplitude.ravel(), stats.rayleigh(scale=0.5**0.5).cdf).pvalue > 0.01
    for axis in range(3):
        neighbours = amplitude.ravel(), np.roll(amplitude, 1, axis).ravel()
        assert abs(np.corrcoef(*neighbours)[0, 1]) < 0.01
    assert stats.kstest(drawn.load.ravel(), stats.loguniform(0.2, 3).cdf).pvalue > 0.01


def test_distances_last_an_episode_and_fading_a_step():
    env = make_env("wireless")
    env.reset({0: 5})
    gains = []
    for _ in range(200):
        gains.append(env.now.gain[0])
        env.step(np.full((2, 3), 0.5, np.float32))
    assert len({gain.tobytes() for gain in gains}) == 200
    early, late = np.mean(gains[:50], axis=(0, 2)), np.mean(gains[-50:], axis=(0, 2))
    assert early == pytest.approx(late, rel=0.1)


@pytest.mark.parametrize(
    ("variant", "semantic", "traditional"),
    [
        # SNR 4 at ρ = 0.5: similarity 1 − exp(−(0.8 / 0.6) × 4^0.7) = 0.97036. SNRs 3 and 15 give
        # 6 bits a hertz, or 6 of the 8 Mbit/s required.
        ("standard", 0.7 * 0.97036 + 0.15, 0.75),
        ("contested", 0.4**2 * 0.97036 * (0.7 * 0.5**0.5 + 0.15), 0.375**2),
    ],
)
def test_snr_rate_and_qoe(variant, semantic, traditional):
    sizes = {"semantic_users": 1, "traditional_users": 1, "subcarriers": 4, "bandwidth_mhz": 4.0}
    cell = WirelessSettings(variant=variant, required_mbps=8.0, power_watts=2.0, **sizes)
    gain = np.array([[[24, 1, 8, 1], [99, 4, 99, 20]]], np.float32)
    now = channel.Conditions(gain=gain, load=np.array([[0.5, 2]]), sensitivity=np.array([0.5]))
    holder = allocation.holders(cell, channel.group_gains(cell, gain), np.array([[2, 2]]))
    assert holder.tolist() == [[0, 1, 0, 1]]
    service = quality.serve(
        cell,
        make_env("wireless").similarity,
        now,
        holder,
        np.array([[[0.25, 0.75]]]),
        np.array([[0.5]]),
    )
    assert service.semantic.item() == pytest.approx(semantic, rel=1e-4)
    assert service.traditional.item() == pytest.approx(traditional, rel=1e-5)


def test_jain_fairness():
    values = np.array([[1, 1, 1], [1, 0, 0], [1, 2, 3], [0, 0, 0.0]])
    assert quality.jain_fairness(values) == pytest.approx([1, 1 / 3, 6 / 7, 0])


@pytest.mark.parametrize(("fixed", "blend"), [(None, 0.622459), (1.0, 1), (0.0, 0)])
def test_coopetition(fixed, blend):
    env = make_env("wireless")
    table = env.reset({0: 0})
    step = env.step(np.zeros((2, 3), np.float32))
    step.signals.update(qoe=np.array([0.9, 0.5]), qoe_system=np.array([0.7]))
    shaper = Coopetition(Coopetition.Settings(fixed=fixed), Context(spec=env.spec))
    reward, logged = shaper.shape(table, step)
    assert logged == {"coopetition/lambda": pytest.approx(blend)}  # sigmoid(5 × 0.1)
    assert reward == pytest.approx(
        blend * np.array([0.74, 0.66]) + (1 - blend) * np.array([0.86, 0.54])
    )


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


def test_the_oracles_values_are_what_its_actions_earn():
    env = make_env("wireless", 40)
    env.reset(dict.fromkeys(range(40), 3))
    grid = Grid(GridSettings(), env)
    assert len(grid.actions) == 3_564
    chosen = np.random.default_rng(0).integers(3_564, size=40)
    expected = grid.system_qoe(env.now)[0, chosen]
    earned = env.step(grid.actions[chosen].reshape(-1, 3)).signals["qoe_system"]
    assert earned == pytest.approx(expected, abs=1e-5)


def test_a_constant_is_optimal_only_in_the_standard_variant():
    def scores(variant):
        values = {"env.variant": variant, "env.horizon": 3, "eval.copies": 50}
        return [
            marl_core.evaluate(policy, env="wireless", settings=values, episodes=100).metrics[
                "qoe_system"
            ]
            for policy in ("equal-allocation", "best-constant", "grid-oracle")
        ]

    assert scores("standard") == pytest.approx([0.891, 0.992, 0.992], abs=0.005)
    assert scores("contested") == pytest.approx([0.641, 0.744, 0.792], abs=0.03)


def test_the_picture_shows_each_groups_share():
    env = make_env("wireless")
    env.reset({0: 0})
    env.step(np.array([[0.2, 0.5, 0.5], [0.6, 0.5, 0.5]], np.float32))
    spectrum = env.draw(0)[:, :510]
    blue, red = ((spectrum == colour).all(axis=2).sum() for colour in ((0, 114, 178), (213, 94, 0)))
    assert red / blue == pytest.approx(38 / 13, rel=0.1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"subcarriers": 5}, "6 users need a subcarrier each, and there are 5"),
        ({"semantic_users": 0}, "'semantic_users' must be >= 1"),
        ({"power_watts": -1}, "'power_watts' must be > 0"),
        ({"distance_m": [500, 50]}, "'distance_m' must give its lower end first"),
        ({"ratio": [0.9, 0.1]}, "'ratio' must give its lower end first"),
        ({"similarity_table": "absent.csv"}, "can't be read"),
    ],
)
def test_impossible_cells_are_refused(values, message):
    with pytest.raises(UsageError, match=message):
        make_env("wireless", 1, values)


def test_a_non_finite_action_is_refused():
    env = make_env("wireless")
    env.reset({0: 0})
    with pytest.raises(IllegalActionError, match="row 1"):
        env.step(np.array([[0, 0, 0], [0, np.nan, 0]], np.float32))
