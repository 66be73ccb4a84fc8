import json

import pytest

import marl_core


@pytest.mark.parametrize(
    "preset", [listing["name"] for listing in marl_core.list_components("preset")]
)
@pytest.mark.slow
def test_a_preset_starts(tmp_path, preset):
    settings = {"eval.episodes": 1, "copies": 2}
    if preset.startswith("asmr"):  # a full reference solution takes seconds
        settings |= {"env.reference_refinements": 3, "eval.env.reference_refinements": 3}
    result = marl_core.run(preset, steps=1, settings=settings, out=tmp_path, progress=False)
    assert result.status == "finished"
    assert result.score in result.evaluation


def test_another_learner_keeps_the_settings_that_it_shares(tmp_path, caplog):
    marl_core.run("ace-demo", learner="sac", steps=1, out=tmp_path, progress=False)
    assert marl_core.load_policy(tmp_path).model.actor.encoder.layers[2].weight.shape == (128, 128)
    assert "no use for causal_interval, reset_interval" in caplog.text
    assert json.loads((tmp_path / "run.json").read_text())["learner"] == "sac"
