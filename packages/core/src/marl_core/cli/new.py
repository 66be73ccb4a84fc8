"""`new`: a plugin's package, from a template that works as it is."""

import re
from pathlib import Path
from string import Template

from packaging.utils import canonicalize_name
from packaging.version import Version

from marl_core.contracts.errors import UsageError, suggestion
from marl_core.plugins.registry import Registry
from marl_core.plugins.versions import core_version
from marl_core.storage.files import creating, writing

TEMPLATES = Path(__file__).with_name("templates")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_LONGEST_NAME = 40
_KINDS = {  # what the template is, and how to train with it
    "env": ("Walk to a goal on a grid", "--env $name --learner ppo --steps 20000"),
    "learner": ("REINFORCE with a linear policy", "--env gym:CartPole-v1 --learner $name"),
    "encoder": (
        "Dense layers with LayerNorm and a residual connection",
        "--env gym:Pendulum-v1 --learner sac --set learner.encoder.name=$name --steps 15000",
    ),
    "buffer": (
        "Replay that favours recent steps",
        "--env gym:Pendulum-v1 --learner sac --buffer $name --steps 15000",
    ),
    "shaper": (
        "A bonus for doing better than on the step before",
        "--env gym:Pendulum-v1 --learner sac --shaper $name --steps 15000",
    ),
}


_TORCH_LEARNER = ("Deep Q-learning with a one-step target", "--env gym:CartPole-v1 --learner $name")
_TORCH_NEEDS = ', "marl-algo-common>=0.1.1,<0.2", "torch>=2.11"'


def new_plugin(kind: str, name: str, out: str | Path | None = None, *, torch: bool = False) -> Path:
    """Write a working plugin package into a new or empty folder, and return that folder.

    With `torch`, a learner starts from torch and `marl_algo_common`, in place of plain NumPy.
    """
    if torch and kind not in ("learner", "encoder"):
        raise UsageError("Only a learner or an encoder can start from torch.")
    if kind not in _KINDS:
        raise UsageError(f"There is no template for '{kind}'. {suggestion(kind, _KINDS)}")
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise UsageError(
            f"{name!r} can't be a name. Start with a letter, and use up to {_LONGEST_NAME} "
            "letters, digits and single hyphens, as in my-maze."
        )
    package, folder = canonicalize_name(f"marl-{kind}-{name}"), Path(name if out is None else out)
    for other in Registry().components:
        if (other.kind, other.name) == (kind, name) or canonicalize_name(other.package) == package:
            raise UsageError(f"The name '{name}' is taken by {other.package}. Choose another.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is already in use. Choose another --out.")

    core, (summary, options) = Version(core_version()), _KINDS[kind]
    template = f"{kind}.py.in" if kind == "encoder" else f"{kind}.py"
    if torch and kind == "learner":
        (summary, options), template = _TORCH_LEARNER, "torch_learner.py.in"
    module = package.replace("-", "_")
    cls = "".join(map(str.capitalize, [*re.split("[-_]", name), kind]))
    words = {
        "kind": kind,
        "name": name,
        "package": package,
        "module": module,
        "cls": cls,
        "summary": summary,
        "needs": _TORCH_NEEDS if template.endswith(".in") else "",
        "options": options.replace("$name", name),
        "core": f">={core.major}.{core.minor},<{core.major}.{core.minor + 1}",
    }
    files = {
        path: Template(_read(f"{Path(path).name}.in")).substitute(words)
        for path in (
            "pyproject.toml",
            "README.md",
            f"src/{module}/plugin.py",
            "tests/test_contract.py",
        )
    } | {
        f"src/{module}/__init__.py": f'"""{summary}."""\n',
        f"src/{module}/py.typed": "",
        f"src/{module}/{kind}.py": _read(template).replace(f"My{kind.capitalize()}", cls),
    }
    with writing(folder):
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with creating(folder / path) as draft:
                draft.write_text(text, encoding="utf-8")
    return folder


def _read(template: str) -> str:
    return (TEMPLATES / template).read_text(encoding="utf-8")
