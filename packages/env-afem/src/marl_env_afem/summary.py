"""What `afem refine` tells its user."""

from collections.abc import Iterator

from marl_env_afem.error.peaks import Peak
from marl_env_afem.refining import Refined

_MOST_LISTED = 8
_QUANTITIES = {"von_mises": "von Mises stress", "solution": "value of u", "speed": "speed"}


def summary(result: Refined) -> Iterator[str]:
    equation, *conditions = result.problem
    yield f"Solved: {equation}"
    yield from (f"  {line}" for line in conditions)
    yield "Taken as curved:" + " nothing" * (not result.curved)
    for piece in result.curved[:_MOST_LISTED]:
        names = f" ({', '.join(piece.groups)})" * bool(piece.groups)
        yield f"  {piece.shape}, through {_place(piece.near)}{names}"
    if len(result.curved) > _MOST_LISTED:
        yield f"  and {len(result.curved) - _MOST_LISTED} more, which --json lists"

    if result.exact:
        yield f"The solution is exact on this mesh of {result.elements:,} elements, so it was kept."
    else:
        sizes = f"from {result.elements_before:,} to {result.elements:,} elements"
        yield f"Refined {sizes}, by {result.policy}."
        yield f"Estimated relative error in the energy norm: {_percent(result.estimated_error)}"
    if result.tolerance and not result.tolerance_met:
        yield (
            f"That is short of the tolerance of {_percent(result.tolerance)}, which the cap on "
            "elements doesn't allow. The file says so too."
        )
    yield from _peaks([result.peak, *result.lower_peaks])
    yield f"Wrote {result.out}" + ", without:" * bool(result.dropped)
    yield from (f"  {thing}" for thing in result.dropped)


def _peaks(peaks: list[Peak]) -> Iterator[str]:
    quantity, last = _QUANTITIES[peaks[0].quantity], peaks[-1]
    if singular := [_place(peak.place) for peak in peaks if peak.singular]:
        yield (
            f"The {quantity} has no peak: it grows without limit at the singular "
            f"point{'s' * (len(singular) > 1)} near {', '.join(singular)}. Round a sharp corner "
            "there, or spread a support, to get a number."
        )
    if last.value is not None:
        title = "The highest peak that converges" if singular else f"Peak {quantity}"
        doubt = f", give or take about {_percent(last.local_error)}" if last.local_error else ""
        yield f"{title}: {last.value:.4g} at {_place(last.place)}{doubt}"
    if last.max_principal is not None:
        yield f"  The largest principal stress there is {last.max_principal:.4g}."


def _place(place: tuple[float, ...]) -> str:
    size = max(map(abs, place))
    return f"({', '.join(f'{x if abs(x) > 1e-9 * size else 0:.4g}' for x in place)})"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
