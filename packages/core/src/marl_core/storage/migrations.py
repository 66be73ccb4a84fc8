"""What earlier formats stored, in today's form. `tests/released` has a sample of each.

Core upgrades what core wrote. A component whose own state has changed reads its earlier form
in its `restore`.
"""

from marl_core.contracts.records import State

_DIGEST_KEYS = ("map", "files", "table")  # under which format 1's environments saved their digest


def upgraded(state: State, content: str, version: int) -> State:
    """A policy file's or a checkpoint's state. Fields that a policy has gained have defaults."""
    if content == "checkpoint" and version < 2:
        state |= {"initial_checksum": None, "restarts": []}
        state["trainer"]["reported_metrics"] = []
    return state


def file_digests(checkpoint: State) -> list[int | None]:
    """What `run.json` holds from format 2 on, as far as a checkpoint of format 1 tells."""
    env, config = checkpoint["trainer"]["env"], checkpoint["config"]
    for _ in config["wrappers"]:
        env = env.get("env", env)
    digest = next((env[key] for key in _DIGEST_KEYS if type(env.get(key)) is int), None)
    return [digest, None if config["eval"]["env"] else digest]
