"""Labels, tables and figures for a paper."""

import re
from pathlib import Path

import pytest
from experiment_samples import Moody, config, fake_run

import marl_core
from marl_experiments import compare, latex_table


@pytest.fixture
def _two_tasks():
    for task in ("maze", "race_2"):
        for name, rate, lead in (("a", 0.1, 0), ("a", 0.2, 1), ("b", 0.1, 2_000)):
            for seed in range(4):
                tables = {"env": {"name": task}, "learner": {"name": name, "rate": rate}}
                fake_run(Path("all", f"{task}{name}{rate}{seed}"), lead + seed, seed=seed, **tables)


@pytest.mark.usefixtures("_two_tasks")
def test_the_latex_table_escapes_names_and_marks_only_a_clear_winner():
    text = latex_table(compare("all", rename={"b": r"[Ours] 100% & $\x$ γ"}))
    assert r"{race\_2}: {gain} $\uparrow$" in text
    assert (
        r"{[Ours] 100\% \& \${\textbackslash}x\$ \ensuremath{\gamma}} & $\mathbf{2{,}002}$" in text
    )
    assert text.count("mathbf") == 2
    assert "mathbf" not in latex_table(compare(*Path("all").glob("*a0.*")))


@pytest.mark.usefixtures("_two_tasks")
def test_a_figure_has_the_panels_asked_for_a_legend_and_an_explained_band(cli):
    options = (
        "--normalise",
        "--panels",
        "steps",
        "--rename",
        "a, rate=0.1=Slow (η=0.1)",
        "--rename",
        "a=A",
    )
    assert cli("compare", "all", "--plot", "figure.svg", "--latex", "table.tex", *options)[0] == 0
    texts = re.findall(r"<!-- (.*?) -->", Path("figure.svg").read_text(encoding="utf-8"))
    assert (texts.count("steps"), texts.count("final normalised score")) == (2, 1)
    assert "wall time, seconds" not in texts
    assert {"Slow (η=0.1)", "A, rate=0.2", "b"} <= set(texts)
    assert "interquartile means of 4 runs a task, and bands their 95% intervals" in " ".join(texts)
    assert "Slow" in Path("table.tex").read_text(encoding="utf-8")


@pytest.mark.usefixtures("_two_tasks")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rename c=C", "No method, task or metric is called 'c'"),
        ("--rename b", "has no new name"),
        ("--rename maze=race_2", "one name"),
        ("--plot a.pdf --panels step", "no panel 'step'"),
        ("--panels steps", "needs --plot"),
    ],
)
def test_a_mistaken_option_writes_nothing(cli, options, message):
    status, _, said = cli("compare", "all", "--latex", "table.tex", *options.split())
    assert (status, message in said) == (2, True)
    assert not {"table.tex", "a.pdf"} & {path.name for path in Path().iterdir()}


def test_labels_leave_out_what_only_follows_from_a_learners_defaults():
    other = type("Other", (Moody,), {"defaults": {"copies": 2, "eval": {"max_steps": 9}}})
    marl_core.run(config(), out="all/moody", progress=False)
    marl_core.run(config(), learner=other, out="all/other", progress=False)
    assert sorted(compare("all").methods) == ["local:Other", "moody"]
    marl_core.run(config(copies=3), out="all/more", progress=False)
    assert sorted(compare("all").methods) == ["local:Other", "moody, copies=1", "moody, copies=3"]
