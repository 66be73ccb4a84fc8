"""Following a page of the manual as a reader would, with its training cut short."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
_BLOCK = re.compile(r'```(\w+)(?: title="(.+?)")?\n(.*?)```', re.DOTALL)
_SHORT = ["--steps", "200", "--set", "eval.episodes=1", "--set", "copies=2"]


def blocks(page, language):
    return [text for kind, _, text in _BLOCK.findall(page.read_text("utf-8")) if kind == language]


def _short_file(text):
    text = re.sub(r"(?m)^steps = .*", "steps = 200", text)
    return re.sub(r"(?m)^seed = \[.*", "seed = [0]", text)


def _short_command(words):
    if words[:2] == ["afem", "pareto"]:
        return [*words, "--problems", "1"]
    if words[0] == "tune":
        return [*words, "--seeds", "1"]
    if words[0] != "run":
        return words
    at = words.index("--steps") if "--steps" in words else len(words)
    return [*words[:at], *words[at + 2 :], *_SHORT]


class Reader:
    """It works in an empty folder, beside a copy of the examples."""

    def __init__(self, folder):
        self.folder, self.installed = folder, folder / "installed"
        shutil.copytree(ROOT / "examples", folder / "examples")
        for sweep in folder.glob("examples/*.toml"):
            sweep.write_text(_short_file(sweep.read_text("utf-8")), "utf-8")

    def follow(self, page):
        """Save the titled blocks and run the commands, in order. Then run the Python."""
        script = []
        for language, title, text in _BLOCK.findall(page.read_text("utf-8")):
            if title:
                (self.folder / title).write_text(_short_file(text), "utf-8")
            elif language == "python":
                script.append(text)
            elif language == "sh":
                for line in text.replace("\\\n", " ").splitlines():
                    self._type(shlex.split(line, comments=True))
        if script:
            self._run(sys.executable, "-c", "\n".join(script))

    def _type(self, words):
        """Our packages are installed already, and `make`, Slurm and torchrun have other tests."""
        found = (sorted(self.folder.glob(word)) if "*" in word else [word] for word in words)
        match [str(path) for paths in found for path in paths]:
            case ["marl-core", *rest] if "--slurm" not in rest:
                self._run(Path(sys.executable).with_name("marl-core"), *_short_command(rest))
            case ["pip", "install", "-e", plugin] if (self.folder / plugin).is_dir():
                offline = "--no-index", "--no-deps", "--no-build-isolation"
                pip = sys.executable, "-m", "pip", "install", *offline
                self._run(*pip, "--target", self.installed, self.folder / plugin)
            case ["cp", *sources, target]:
                for source in sources:
                    shutil.copy(self.folder / source, self.folder / target)

    def _run(self, *command):
        paths = filter(None, [str(self.installed), os.environ.get("PYTHONPATH")])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "MARL_REPORT": "1"}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{shlex.join(map(str, command))}\n{done.stdout}{done.stderr}"
