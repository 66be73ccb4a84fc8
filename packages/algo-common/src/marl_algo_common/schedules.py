"""How values change over a run."""


def linear_schedule(first: float, last: float, progress: float) -> float:
    """From `first` at progress 0 to `last` at 1, where it stays."""
    return first + (last - first) * min(max(progress, 0.0), 1.0)
