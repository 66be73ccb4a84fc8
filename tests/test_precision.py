"""Training in bfloat16, natively or not."""

import pytest
from core_samples import outcome

import marl_core
from marl_algo_common.layers import low_precision
from marl_core.testing import ToyEnv


def train(out, learner, precision=None, **more):
    own = {"hidden": [128, 128], "batch_size": 256, "warmup_steps": 10}
    own |= {"precision": precision} if precision else {}
    config = {
        "learner": {"name": learner, **own},
        "copies": 1,
        "log_every": 4,
        "eval": {"episodes": 1},
    }
    return marl_core.run(config, env=ToyEnv, steps=16, out=out, progress=False, **more)


@pytest.mark.parametrize("learner", ["sac", "td3"])
def test_a_run_in_bfloat16_differs_and_resumes_exactly(tmp_path, learner):
    plain, whole, broken = (tmp_path / name for name in ("plain", "whole", "broken"))
    train(plain, learner, "float32")
    train(whole, learner, "bfloat16")
    stopped = train(broken, learner, "bfloat16", callback=lambda line: line["step"] < 12)
    assert stopped.status == "interrupted"
    marl_core.resume(broken, components=[ToyEnv], progress=False)
    assert outcome(broken) == outcome(whole) != outcome(plain)


@pytest.mark.parametrize(("native", "recorded"), [(True, "bfloat16"), (False, "float32")])
def test_the_default_is_what_the_processor_has_and_is_recorded(
    tmp_path, monkeypatch, native, recorded
):
    monkeypatch.setattr(low_precision, "has_native_bfloat16", lambda: native)
    train(tmp_path, "sac")
    assert marl_core.read_run(tmp_path).config["learner"]["precision"] == recorded


def test_a_run_keeps_its_precision_on_another_processor(tmp_path, monkeypatch):
    monkeypatch.setattr(low_precision, "has_native_bfloat16", lambda: False)
    train(tmp_path / "whole", "sac")
    train(tmp_path / "moved", "sac", callback=lambda line: line["step"] < 12)
    monkeypatch.setattr(low_precision, "has_native_bfloat16", lambda: True)
    marl_core.resume(tmp_path / "moved", components=[ToyEnv], progress=False)
    assert outcome(tmp_path / "moved") == outcome(tmp_path / "whole")
