"""What a reader of a run's scores must know, as `run.json` and the summary say it."""

from collections.abc import Sequence


def untrained(remedy: str) -> str:
    return f"This run learned nothing: no update was made, so its policy is as it began. {remedy}"


def restarted(steps: Sequence[int]) -> str:
    when = " and ".join(f"{step:,}" for step in steps)
    return (
        "This run is no longer exact. Its task didn't repeat, so its open episodes were restarted "
        f"on resuming at step {when}. Everything else was kept."
    )


def cut_off(count: int, episodes: int) -> str:
    return (
        f"{count:,} of {episodes:,} evaluation episodes had not ended at eval.max_steps. "
        "They were cut off, and scored as they stood."
    )
