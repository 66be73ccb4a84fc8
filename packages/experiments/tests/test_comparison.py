import csv
import json
import shutil
from pathlib import Path

import pytest
from experiment_samples import config, fake_run

import marl_core
from marl_core import UsageError
from marl_experiments import compare


def method(name, scores, **more):
    for seed, score in enumerate(scores):
        fake_run(Path("all", name, str(seed)), score, seed=seed, **more)


def learner(name, **values):
    return {"learner": {"name": name, **values}}


def summary(table):
    return [(row.label, row.iqm.value) for row in table.rows]


@pytest.mark.parametrize("lower", [False, True])
def test_final_scores_are_ranked_in_the_metrics_direction(lower):
    method("a", [1, 2, 3, 4], lower=lower)
    method("b", [5, 6, 7, 80], lower=lower, **learner("b"))
    (table,) = compare("all").tasks
    assert summary(table) == [("b", 6.5), ("a", 2.5)][:: -1 if lower else 1]
    assert (table.pairs[0].probability.value, table.pairs[0].verdict) == (1, "better")


def test_too_few_seeds_and_no_difference_are_said_plainly(cli):
    method("a", [1, 2, 3])
    method("b", [5, 6, 7], **learner("b"))
    assert "b against a: too few seeds to tell" in cli("compare", "all")[1]
    method("c", [1, 4, 5, 9, 10], **learner("c"))
    assert "b against c: no clear difference" in cli("compare", "all")[1]


def test_labels_show_what_a_name_does_not_explain():
    method("1", [1], **learner("a", size=1, rate=0.1))
    method("2", [2], **learner("a", size=1, rate=0.2))
    method("3", [3], steps=31, **learner("b", size=7, other=True))
    labels = [row.label for row in compare("all").tasks[0].rows]
    assert labels == ["b, steps=31", "a, steps=30, rate=0.2", "a, steps=30, rate=0.1"]
    pooled = compare("all", ignore=["learner.rate"])
    assert [len(row.scores) for row in pooled.tasks[0].rows] == [1, 1]
    assert "but another result" in pooled.left_out[0].reason


def test_runs_made_again_under_other_versions_are_compared_with_the_old():
    method("old", [1, 2])
    method("new", [5, 6])
    for path in Path("all/new").glob("*/run.json"):
        path.write_text(path.read_text().replace('"python": "3"', '"python": "4"'))
    assert summary(compare("all").tasks[0]) == [("a, python=4", 5.5), ("a, python=3", 1.5)]


def test_no_verdict_is_given_where_the_test_and_the_probability_disagree():
    for task, count, lead in (("t1", 12, 50), ("t2", 2, -50), ("t3", 2, -50)):
        method(f"{task}a", range(lead, lead + count), env={"name": task})
        method(f"{task}b", range(count), env={"name": task}, **learner("b"))
    (pair,) = compare("all").overall.pairs
    assert (pair.p_value < 0.001, pair.verdict) == (True, "no clear difference")


def test_tasks_are_pooled_only_by_rank_or_when_normalised():
    for task, scale, lower in (("maze", 1, False), ("race", -1000, True)):
        more = {"env": {"name": task}, "lower": lower, "steps": len(task) + abs(scale)}
        method(f"{task}-a", [0, scale, 2 * scale], **more)
        method(f"{task}-b", [8 * scale, 9 * scale, 10 * scale], **more, **learner("b"))
    comparison = compare("all")
    assert [table.task for table in comparison.tasks] == ["maze", "race"]
    assert comparison.overall.rows == []
    assert comparison.overall.pairs[0].verdict == "better"
    assert any("not pooled" in note for note in comparison.notes)
    pooled = compare("all", normalise=True).overall
    assert summary(pooled) == [("b", pytest.approx(0.9)), ("a", pytest.approx(0.1))]


def test_the_task_is_the_environment_as_evaluated():
    method("1", [1], env={"name": "maze", "size": 5})
    method("2", [2], env={"name": "maze", "size": 9})
    assert [table.task for table in compare("all").tasks] == [
        "maze, env.size=5",
        "maze, env.size=9",
    ]
    (table,) = compare("all", same_task=["env.size"]).tasks
    assert summary(table) == [("a, env.size=9", 2), ("a, env.size=5", 1)]
    method("3", [3], env={"name": "maze", "size": 5}, eval={"env": {"size": 9}})
    assert [len(table.rows) for table in compare("all").tasks] == [1, 2]
    with pytest.raises(UsageError, match="aren't pooled"):
        compare("all", ignore=["env.size"])


def test_runs_that_cannot_count_are_listed_by_name(cli):
    method("a", [1, 2, 30, 40, 50])
    fake_run(Path("all/stopped"), 99, seed=7, status="interrupted")
    fake_run(Path("all/failed"), 99, seed=8, status="failed")
    Path("all/a/2/run.json").write_text("")
    Path("all/a/3/metrics.jsonl").write_text('{"step": 0, "seconds": 0}\n')
    Path("all/a/4/config.toml").unlink()
    shutil.copytree("all/a/0", "all/copy")
    data = json.loads(cli("compare", "all", "all/a/1", "--json")[1])
    assert data["tasks"][0]["groups"][0]["scores"] == [1, 2]
    assert {run["name"]: run["status"] for run in data["left_out"]} == {
        **{f"all/a/{seed}": "damaged" for seed in (2, 3, 4)},
        "all/stopped": "unfinished",
        "all/failed": "failed",
        "all/copy": "repeated",
    }
    assert cli("compare", "all/failed")[0] == 1


def test_an_edited_configuration_is_damage():
    path = marl_core.run(config(), out="run", progress=False).folder / "config.toml"
    path.write_text(path.read_text().replace("rate = 0.03", "rate = 0.5"))
    assert "was changed" in compare("run").left_out[0].reason


def test_another_metric_and_the_curves(cli):
    method("a", [2, 4])
    assert summary(compare("all", metric="q").tasks[0]) == [("a", 6)]
    (group,) = json.loads(cli("compare", "all", "--json")[1])["tasks"][0]["groups"]
    curve = group["curve"]
    assert (curve["steps"], curve["seconds"]) == ([0, 10, 20, 30], [0, 1, 2, 3])
    assert (curve["iqm"], curve["interval"][-1]) == ([0, 1.5, 27, 3], group["interval"])
    assert "Did you mean 'gain'" in cli("compare", "all", "--metric", "gian")[2]


def test_names_stay_text_in_csv_and_figures(cli):
    method("a", [-1, -2], **learner("=cmd|$\\frac{$"))
    assert cli("compare", "all", "--csv", "t.csv", "--plot", "f.pdf")[0] == 0
    (row,) = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert (row["method"], row["iqm"]) == ("'=cmd|$\\frac{$", "-1.5")
    assert Path("f.pdf").read_bytes().startswith(b"%PDF")
    assert "already exists" in cli("compare", "all", "--csv", "t.csv")[2]


def rewrite(folder, lines=lambda lines: lines, **summary):
    path = Path(folder, "run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | summary))
    path = Path(folder, "metrics.jsonl")
    changed = lines(list(map(json.loads, path.read_text().splitlines())))
    path.write_text("".join(json.dumps(line) + "\n" for line in changed))


def test_a_curve_ends_at_the_tables_figures_though_runs_end_at_different_steps():
    method("a", [-500, -500, -433, -100, -480])
    rewrite("all/a/3", lambda lines: [*lines[:-1], lines[-1] | {"step": 90}], step=90)
    (table,) = compare("all").tasks
    curve, estimate = table.curve(table.rows[0]), table.rows[0].iqm
    assert [curve.value[-1], *curve.band[:, -1]] == [estimate.value, estimate.low, estimate.high]


def test_a_training_metric_is_a_mean_over_the_last_episodes():
    def with_training(lines):
        # After the first 5 episodes come 9 that score 10, one that scores 110, and none.
        more = [
            (5, {"train/return": -99}),
            (14, {"train/return": 10}),
            (15, {"train/return": 110}),
            (15, {}),
        ]
        return [
            line | {"episodes": count} | own for line, (count, own) in zip(lines, more, strict=True)
        ]

    method("a", [1])
    rewrite("all/a/0", with_training)
    (table,) = compare("all", metric="train/return").tasks
    assert table.rows[0].iqm.value == table.curve(table.rows[0]).value[-1] == 20


def test_runs_on_different_files_are_not_pooled():
    method("a", [1, 2, 30, 40])
    for seed, digest in enumerate([0xA, 0xA, 0xB, 0xB]):
        rewrite(f"all/a/{seed}", file_digests=[digest, digest])
    assert [(table.task, summary(table)) for table in compare("all").tasks] == [
        ("maze, env.file_digest=0000000a", [("a", 1.5)]),
        ("maze, env.file_digest=0000000b", [("a", 35)]),
    ]


def test_runs_that_trained_on_different_files_are_different_methods():
    method("a", [1, 2], eval={"env": {"files": "test"}})
    for seed in (0, 1):
        rewrite(f"all/a/{seed}", file_digests=[1 + seed, 7])
    (table,) = compare("all").tasks
    assert [len(row.scores) for row in table.rows] == [1, 1]


def test_cut_off_episodes_and_runs_that_learned_nothing_are_mentioned(cli):
    method("a", [1, 2, 3])
    rewrite("all/a/0", lambda lines: [*lines[:-1], lines[-1] | {"eval/cut_off": 4}])
    rewrite("all/a/1", learned=False)
    rewrite("all/a/2", exact=False)
    text = cli("compare", "all", "--csv", "t.csv")[1]
    assert (
        "4 evaluation episodes were cut off at eval.max_steps, and scored as they stood, in all/a/0"
        in text
    )
    assert "nothing was learned, in all/a/1" in text
    assert "not exact: all/a/2" in text
    assert next(csv.DictReader(Path("t.csv").read_text().splitlines()))["cut_off"] == "4"


def test_a_run_that_never_reported_success_has_none():
    method("a", [1, 2])
    first, second = sorted(path.parent for path in Path("all").rglob("run.json"))
    rewrite(first, lambda lines: [line | {"train/success": 1.0} for line in lines])
    with pytest.raises(UsageError, match="no final value"):
        compare("all", metric="train/success")
    rewrite(second, optional_metrics=["success"])
    assert compare("all", metric="train/success").tasks[0].rows[0].scores.tolist() == [1, 0]
