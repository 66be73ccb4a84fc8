"""How values change over a run."""


def linear_schedule(first: float, last: float, progress: float) -> float:
    """Interpolate from `first` at progress 0 to `last` at 1, and stay there afterwards."""
    return first + (last - first) * min(max(progress, 0.0), 1.0)
