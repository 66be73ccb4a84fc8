import json
import runpy
from pathlib import Path

import pytest
import tomli_w
from experiment_samples import config, fake_run
from scipy import stats

from marl_core import UsageError
from marl_experiments import Estimate, sweep
from marl_experiments.claims.measures import OverTraining
from marl_experiments.claims.verdicts import difference, verdict


def test_intervals_are_scipys():
    first, second = [1.0, 2, 4, 9], [0.5, 0.1, 0.9, 0.3, 0.2]
    for ours, test in (
        (difference(first, second), stats.ttest_ind(first, second, equal_var=False)),
        (difference(first, 0.0), stats.ttest_1samp(first, 0)),
    ):
        assert (ours.low, ours.high) == pytest.approx(tuple(test.confidence_interval()))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [(0.0, 0.0, "undecided"), (1.0, 1.0, "undecided"), (1.0, 0.0, "confirmed")],
)
def test_a_measure_on_which_all_runs_tie_decides_nothing(first, second, expected):
    assert verdict(difference([first] * 4, [second] * 4), 0.25, 4) == expected


@pytest.mark.parametrize(
    ("low", "high", "seeds", "expected"),
    [
        (0.1, 0.9, 4, "confirmed"),
        (0.1, 0.9, 3, "undecided"),
        (-0.1, 0.9, 4, "undecided"),
        (-0.1, 0.2, 4, "contradicted"),
    ],
)
def test_a_verdict_follows_the_interval(low, high, seeds, expected):
    assert verdict(Estimate((low + high) / 2, low, high), 0.3, seeds) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, 5.25), ({"summary": "largest"}, 18), ({"summary": "oscillation", "start": 0.3}, 16.5)],
)
def test_a_curve_is_summed_up(settings, expected):
    run = fake_run(Path("run"), 2)  # its evaluations are 0, 1, 18 and 2
    assert OverTraining(OverTraining.Settings(**settings)).measure(run, ()) == expected


def study(**claim):
    return config(
        steps=400,
        sweep={"seed": [0, 1, 2, 3]},
        variants={"quick": {}, "still": {"learner.rate": 1e-9}},
        claims=[{"text": "Learning <helps>.", "method": "quick", "against": "still", **claim}],
    )


@pytest.mark.slow
def test_a_sweep_answers_its_claims_once_and_its_report_leads_with_them(cli):
    table = study(measure={"episodes": 20})
    table["claims"].append(table["claims"][0] | {"lower_is_better": True})
    Path("study.toml").write_text(tomli_w.dumps(table))
    command = "sweep", "study.toml", "--out", "out", "--json"
    few = json.loads(cli(*command, "--set", "sweep.seed=[0]")[1])
    assert [claim["verdict"] for claim in few["claims"]] == ["undecided"] * 2
    _, printed, said = cli(*command)
    assert [claim["verdict"] for claim in json.loads(printed)["claims"]] == [
        "confirmed",
        "contradicted",
    ]
    assert said.count("Measuring") == 6
    page = Path("out/report.html").read_text()
    assert page.index("Learning &lt;helps&gt;.") < page.index("Confirmed") < page.index("IQM")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (study(against="stil"), "variant 'stil'.*still"),
        (study(measure="held-up"), "held-out"),
        (study() | {"sweep": {"copies": [1, 2]}}, "only seeds"),
        ("no-such-study", "No sweep named"),
    ],
)
def test_a_mistaken_claim_is_refused_before_training(table, message):
    with pytest.raises(UsageError, match=message):
        sweep(table, "out")
    assert not Path("out").exists()


OWN_MEASURE = """
import marl_core
class Length:
    def __init__(self, settings): pass
    def measure(self, folder, components): return marl_core.read_run(folder).result.step
"""


@pytest.mark.parametrize("by_name", [False, True])
def test_a_claim_may_have_the_users_own_measure(by_name):
    Path("own_measure.py").write_text(OWN_MEASURE)
    name = "own_measure:Length" if by_name else runpy.run_path("own_measure.py")["Length"]
    table = study(measure={"name": name}, against=0) | {"steps": 8, "variants": {"quick": {}}}
    (finding,) = sweep(table | {"sweep": {"seed": [0]}}, "out", reports=False).findings
    assert finding.values == {"quick": [8]}
