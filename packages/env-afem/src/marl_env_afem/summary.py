"""What `afem refine` tells its user."""

import math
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
        yield f"  {piece.shape}, through {_place(piece.near, result.extent)}{names}"
    if len(result.curved) > _MOST_LISTED:
        yield f"  and {len(result.curved) - _MOST_LISTED} more, which --json lists"

    if result.off_shape:
        yield f"  {result.off_shape:,} vertices stop short of it, lest they crush elements."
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
    yield from _peaks([result.peak, *result.lower_peaks], result.extent)
    yield f"Wrote {result.out}" + ", without:" * bool(result.dropped)
    yield from (f"  {thing}" for thing in result.dropped)


def _peaks(peaks: list[Peak], extent: float) -> Iterator[str]:
    quantity, last = _QUANTITIES[peaks[0].quantity], peaks[-1]
    if singular := [_place(peak.place, extent) for peak in peaks if peak.singular]:
        yield (
            f"The {quantity} has no peak: it grows without limit at the singular "
            f"point{'s' * (len(singular) > 1)} near {', '.join(singular)}. Round a sharp corner "
            "there, or spread a support, to get a number. If the part is round there, give that "
            "curve more edges, or mesh it to second order."
        )
    if last.value is not None:
        title = "The highest peak that converges" if singular else f"Peak {quantity}"
        doubt = f", give or take about {_percent(last.local_error)}" if last.local_error else ""
        digits = 6 if last.max_principal is None else 4  # a temperature may lie far from zero
        yield f"{title}: {last.value:.{digits}g} at {_place(last.place, extent)}{doubt}"
    if last.max_principal is not None:
        yield f"  The largest principal stress there is {last.max_principal:.4g}."
    if any(peak.shape_is_guessed for peak in peaks):
        yield (
            "  The shape at a peak is interpolated between the coarse nodes, and the stress is "
            "sensitive to it. Check it with a finer or second-order coarse mesh."
        )


def _place(place: tuple[float, ...], extent: float) -> str:
    """To about a ten-thousandth of the part, however far that lies from the origin."""
    decimals = 4 - math.floor(math.log10(extent))
    return f"({', '.join(f'{round(x, decimals) + 0:.15g}' for x in place)})"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
