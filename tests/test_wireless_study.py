"""The study, end to end, with almost no training."""

import csv
import json

import pytest

from marl_core import UsageError
from marl_core.cli import main
from marl_env_wireless import WirelessSettings, run_study, scenarios
from marl_experiments import worker
from marl_experiments.grid import expand

TINY = {"steps": 64, "env.horizon": 4, "env.subcarriers": 12, "learner.warmup_steps": 32}


class InThisProcess:
    """Stands in for a worker, to spare each run the import of torch."""

    def __init__(self, job):
        worker.marl_core.run(job.config, out=job.slot.folder, progress=False)

    def poll(self):
        return 0


@pytest.mark.slow
def test_the_study_gives_every_figure_its_data_and_a_report(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(worker.Job, "start", lambda job: InThisProcess(job))
    monkeypatch.setattr(worker.Job, "finish", lambda job, process: None)
    monkeypatch.setattr(scenarios, "SENSITIVITIES", {"steepness": (5, 9), "threshold": (0.6,)})
    options = [
        f"--set={key}={value}" for key, value in (TINY | {"learner.actor_rate": 0.01}).items()
    ]
    command = ["wireless", "study", "--out", str(tmp_path), "--budget", "smoke", "--seeds", "1"]
    (own := tmp_path.with_name("my-ppo.toml")).write_text('env = "wireless"\nlearner = "ppo"')
    assert main([*command, *options, "--method", str(own), "--json"]) == 0
    summary = {row["method"]: row for row in json.loads(capsys.readouterr().out)["summary"]}
    assert (len(summary), "my-ppo" in summary) == (12, True)
    assert [summary[name]["gap_closed"] for name in ("Best constant", "Grid oracle")] == [0, 1]
    for pattern in ("figures/*.svg", "figures/*.pdf", "data/*.csv"):
        assert len(list(tmp_path.glob(pattern))) == 12
    rows = list(csv.reader((tmp_path / "data/03-snr-qoe.csv").read_text().splitlines()))
    oracle = [float(row[2]) for row in rows if row[0] == "Grid oracle"]
    assert oracle == sorted(set(oracle))
    assert oracle[2] == summary["Grid oracle"]["qoe_system"]
    assert "only re-evaluated" in (tmp_path / "figures/03-snr-qoe.svg").read_text()
    for figure in tmp_path.glob("figures/*.svg"):
        assert all(word in figure.read_text() for word in ("Budget:", "Cell:", "subcarriers"))
    assert "Grid oracle" in (tmp_path / "report.html").read_text()


def test_the_paper_budget_retrains_the_published_networks():
    table = scenarios.sweep_table(scenarios.BUDGETS["paper"], {}, WirelessSettings())
    assert len(table["variants"]) * len(table["sweep"]["seed"]) == 505
    names = "Single-agent DQN, noise_dbm_per_hz -154", "Without update order"
    few = {"sweep": {"seed": [0]}, "variants": {name: table["variants"][name] for name in names}}
    dqn, maddpg = (point.resolved for point in expand(table | few))
    assert (dqn["env"]["noise_dbm_per_hz"], dqn["learner"]["hidden"]) == (-154, [256, 256, 128])
    assert (maddpg["learner"]["name"], maddpg["learner"]["discount"]) == ("maddpg", 0.95)
    assert maddpg["env"]["variant"] == dqn["env"]["variant"] == "standard"
    assert maddpg["steps"] == 5_000 * 200


@pytest.mark.parametrize(
    "settings", [{"eval": {"env": {"variant": "standard"}}}, {"seed": 1}, {"env.subcarriers": 5}]
)
def test_what_would_spoil_the_study_is_refused_before_training(tmp_path, settings):
    with pytest.raises(UsageError, match=r"sets .* itself|need a subcarrier each"):
        run_study(tmp_path, settings=settings)
    assert not any(tmp_path.iterdir())
