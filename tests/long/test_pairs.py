"""Every environment with every learner, as `matrix` finds them: `nox -s pairs`."""

import pytest
from core_samples import outcome

import marl_core
from marl_core.plugins.registry import Registry

REGISTRY, PAIRS = Registry(), marl_core.matrix()
HALF = 80


def quick(kind, name):
    """The component as its own contract checks set it, which is small."""
    settings = getattr(REGISTRY.find(kind, name).load(), "check_settings", [{}])[0]
    return {**settings, "name": name}


def chosen(fits):
    pairs = [pair for pair in PAIRS if pair["fits"] == fits]
    return pytest.mark.parametrize("pair", pairs, ids=lambda p: f"{p['learner']}-{p['env']}")


def test_everything_has_a_partner():
    for kind in ("env", "learner"):
        assert {p[kind] for p in PAIRS if p["fits"]} == {p[kind] for p in PAIRS} != set()


@chosen(fits=True)
def test_a_pair_that_fits_trains_evaluates_and_resumes_exactly(tmp_path, pair):
    config = {
        "env": quick("env", pair["env"]),
        "learner": quick("learner", pair["learner"]),
        "steps": HALF,
        "copies": 2,
        "log_every": 20,
        "eval": {"episodes": 1},
    }
    # A task with long episodes needs more steps before a learner of episodes makes an update.
    for attempt in range(5):
        half, broken = HALF * 3**attempt, tmp_path / f"broken{attempt}"
        halfway = marl_core.run(config, steps=half, out=broken, progress=False)
        if logs_an_update(marl_core.read_run(broken).metrics):
            break
    before = (broken / "policy.safetensors").read_bytes()
    resumed = marl_core.resume(broken, steps=2 * halfway.step, progress=False)
    marl_core.run(broken / "config.toml", out=tmp_path / "whole", progress=False)
    assert outcome(broken) == outcome(tmp_path / "whole")
    assert (broken / "policy.safetensors").read_bytes() != before
    assert logs_an_update(marl_core.read_run(broken).metrics)
    assert resumed.score in marl_core.evaluate(broken, episodes=1).metrics


def logs_an_update(lines):
    return any("loss" in name or "gradient" in name for line in lines for name in line)


@chosen(fits=False)
def test_any_other_pair_is_refused_with_its_reason(tmp_path, pair):
    with pytest.raises(marl_core.UsageError) as refusal:
        marl_core.run(env=pair["env"], learner=pair["learner"], out=tmp_path / "run")
    assert pair["reason"].partition(" needs ")[2] in str(refusal.value)
    assert " needs " in pair["reason"]
    assert not (tmp_path / "run").exists()
