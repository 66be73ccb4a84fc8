"""The `marl-core` commands in the manual run, with their training cut short: `nox -s docs`."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*/*/README.md"))]
PROGRAM = Path(sys.executable).with_name("marl-core")
SHORT = ["--steps", "200", "--set", "eval.episodes=1", "--set", "copies=2"]


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    split = (shlex.split(line, comments=True) for line in lines)
    return [words[1:] for words in split if words[:1] == ["marl-core"] and "--slurm" not in words]


def shortened(words):
    if words[:2] == ["afem", "pareto"]:
        return [*words, "--problems", "1"]
    if words[0] == "tune":
        return [*words, "--seeds", "1"]
    if words[0] != "run":
        return words
    at = words.index("--steps") if "--steps" in words else len(words)
    return [*words[:at], *words[at + 2 :], *SHORT]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_a_pages_commands_run(tmp_path, page):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for module in ROOT.glob("examples/*.py"):  # as the manual says to
        shutil.copy(module, tmp_path)
    for sweep in tmp_path.glob("examples/*.toml"):
        text = re.sub(r"(?m)^steps = .*", "steps = 200", sweep.read_text())
        sweep.write_text(re.sub(r"(?m)^seed = .*", "seed = [0]", text))
    for words in commands(page):
        if words[0] in ("check", "describe") and any("my-" in word for word in words):
            continue  # it follows a `pip install`, as in test_installs.py
        words = [
            str(path) for word in words for path in (tmp_path.glob(word) if "*" in word else [word])
        ]
        done = subprocess.run(
            [PROGRAM, *shortened(words)], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{shlex.join(words)}\n{done.stderr}"
