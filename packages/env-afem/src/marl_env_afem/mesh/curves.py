"""The curves behind a triangle mesh's boundary and interfaces.

Each coarse facet gets a curvature at either end, and its curve blends the two circular arcs that
those give. So a circle is exact, a straight side stays straight, and any other curve has a
continuous tangent.
"""

import numpy as np

from marl_core import Array
from marl_env_afem.mesh.checks import components
from marl_env_afem.mesh.geometry import STRAIGHT, Hints, Patch
from marl_env_afem.mesh.simplices import Mesh

_SAME_CURVATURE = 2e-3
_LONG = 2.5  # times its neighbours' length, at which an edge between two curves is a straight side
_KINK = 0.4  # of the curves' own bend at a vertex, below which they are taken to meet smoothly
_OFF_SQUARE = 1.0  # likewise, to meet a straight side at right angles
_COARSEST_FILLET = np.radians(65)  # the turn between its edges
_FULLEST = 0.95  # the sine of half the angle that one facet's arc may span


class Curves:
    def __init__(self, mesh: Mesh, hints: Hints) -> None:
        self._starts = mesh.points[mesh.facets[:, 0]]
        self._chords = mesh.points[mesh.facets[:, 1]] - self._starts
        lengths = np.hypot(*self._chords.T)
        links = _Links(mesh, hints)
        if hints.midnodes is None:
            fillets = _fillets(links, lengths) * ((hints.entities == 0) | (not hints.from_cad))
            inside, beside = fillets[:, None] != 0, fillets[links.other] != 0
            links.smooth = links.smooth & ~inside & ~beside
            curvatures = np.where(inside, fillets[:, None], _from_vertices(links, lengths, hints))
            links.smooth |= links.paired & inside & beside
        else:
            turn, bend = _bend(self._starts, hints.midnodes[:, 0], self._starts + self._chords)
            curvatures = np.where(turn > STRAIGHT / 10, bend, 0)[:, None].repeat(2, axis=1)
        sines = (curvatures * lengths[:, None] / 2).clip(-_FULLEST, _FULLEST)  # [facets, 2]
        self.curved = sines.any(axis=1)
        pieces = links.chains(links.smooth & self.curved[:, None] & self.curved[links.other])
        self.patches = [
            Patch(
                facets=facets,
                shape=_in_words(curvatures[facets]),
                exact=_is_circle(curvatures[facets]),
            )
            for facets in (np.flatnonzero(pieces == one) for one in np.unique(pieces[self.curved]))
        ]
        flexible = np.zeros(len(lengths), bool)
        for patch in self.patches:
            flexible[patch.facets] = not patch.exact
        angles = _without_kinks(np.arcsin(sines), links, flexible, hints.midnodes is not None)
        self._sines = np.sin(angles).clip(-_FULLEST, _FULLEST)

    def project(self, points: Array, owner: Array, facet: Array) -> Array:
        """A point moves at right angles to its coarse facet."""
        facet = facet[np.unique(owner, return_index=True)[1]]
        chords, offsets = self._chords[facet], points - self._starts[facet]
        share = ((offsets * chords).sum(axis=1) / np.square(chords).sum(axis=1))[:, None]
        sines, centred = self._sines[facet], 2 * share - 1
        # The height of a circular arc over its chord, in a form that holds as it flattens.
        roots = np.sqrt(1 - (sines * centred) ** 2) + np.sqrt(1 - sines**2)
        heights = sines * (1 - centred**2) / (2 * roots)
        height = (1 - share) * heights[:, :1] + share * heights[:, 1:]
        return np.asarray(self._starts[facet] + share * chords + height * chords[:, ::-1] * [1, -1])


class _Links:
    """How facets follow each other. Each array is [facets, 2], for a facet's two ends."""

    def __init__(self, mesh: Mesh, hints: Hints) -> None:
        ends = mesh.facets.ravel()
        places = np.arange(len(ends))
        paired = np.bincount(ends)[ends] == 2  # where more meet, there is a corner
        partner = np.where(paired, np.bincount(ends, places)[ends] - places, places).astype(int)
        self.other, self.other_end = np.divmod(partner.reshape(-1, 2), 2)
        beyond = mesh.points[mesh.facets[self.other, 1 - self.other_end]]
        own = mesh.points[mesh.facets]
        self.turn, self.curvature = _bend(own[:, ::-1], own, beyond)
        self.curvature[:, 0] *= -1  # so that both are for walking from end 0 to end 1
        self.paired = paired.reshape(-1, 2)
        self.same_way = np.where(self.other_end == [1, 0], 1, -1)
        self.smooth = (
            self.paired
            & (hints.entities[self.other] == hints.entities[:, None])
            & (self.turn < hints.sharp_turns()[:, None])
        )

    def chains(self, joined: Array) -> Array:
        """[facets]: which run each is in, if they hang together only where `joined`."""
        return components(len(joined), np.column_stack([joined.nonzero()[0], self.other[joined]]))

    def at_next_vertex(self, values: Array) -> Array:
        """What the neighbour at each end has at its own far end."""
        return np.asarray(values[self.other, 1 - self.other_end])


def _bend(first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    """The size of the turn at the second point, and the curvature, positive to the left."""
    a, b = second - first, third - second
    cross = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    sides = np.prod([np.linalg.norm(side, axis=-1) for side in (a, b, a + b)], axis=0)
    turn = np.abs(np.arctan2(cross, (a * b).sum(axis=-1)))
    return turn, np.divide(2 * cross, sides, out=np.zeros_like(cross), where=sides > 0)


def _fillets(links: _Links, lengths: Array) -> Array:
    """[facets]: the curvature of arcs that are too coarse to pass for smooth, and otherwise 0.

    Such an arc has equal edges and equal turns, and turns by half as much into a straight side.
    """
    turn, bend = links.turn * np.sign(links.curvature), links.curvature
    inner = links.paired & (links.turn < _COARSEST_FILLET) & (links.turn > 10 * STRAIGHT)
    inner &= np.isclose(lengths[links.other], lengths[:, None], rtol=_SAME_CURVATURE, atol=0)
    leaves = inner & np.isclose(2 * turn[:, ::-1], turn, rtol=10 * _SAME_CURVATURE, atol=0)
    steady = inner & np.isclose(turn[:, ::-1], turn, rtol=10 * _SAME_CURVATURE, atol=0)
    inner = leaves | steady
    inner &= inner[links.other, links.other_end]
    run = links.chains(inner)
    evident = np.bincount(run, (leaves & inner).any(axis=1))[run] > 0
    return np.asarray(evident * (bend * inner).sum(axis=1) / inner.sum(axis=1).clip(min=1))


def _from_vertices(links: _Links, lengths: Array, hints: Hints) -> Array:
    """[facets, 2]: from the circles through each vertex and its two neighbours."""
    curvature, smooth = links.curvature, links.smooth
    known = (hints.entities > 0) & hints.from_cad
    # An end is on a circle if the next vertex along agrees with it.
    further = links.at_next_vertex(curvature) * links.same_way
    agrees = np.abs(further - curvature) <= _SAME_CURVATURE * np.abs(curvature)
    on_circle = smooth & links.at_next_vertex(smooth) & agrees

    # A CAD curve is straight as a whole or not at all. Without one, a straight run shows a side.
    chain, in_line = links.chains(smooth), smooth & (links.turn < STRAIGHT)
    whole_line = np.bincount(chain, (smooth & ~in_line).any(axis=1))[chain] == 0
    long = lengths > _LONG * np.where(smooth, lengths[links.other], 0).max(axis=1)
    straight = np.where(known, whole_line, in_line.any(axis=1) | (long & ~on_circle.any(axis=1)))
    smooth = smooth & ~straight[:, None] & ~straight[links.other]

    # Two edges at a slight angle, or a zigzag, are no evidence of a curve.
    chain = links.chains(smooth)
    steady = smooth.all(axis=1) & (curvature.prod(axis=1) > 0)
    zigzag = smooth.all(axis=1) & ~steady
    evident = (hints.entities > 0) | (np.bincount(chain, steady) > np.bincount(chain, zigzag))[
        chain
    ]
    smooth &= evident[:, None]

    on_circle &= smooth & links.at_next_vertex(smooth)
    used = np.where(on_circle.any(axis=1, keepdims=True), on_circle, smooth)
    return np.where(used, curvature, np.where(used[:, ::-1], curvature[:, ::-1], 0))


def _without_kinks(angles: Array, links: _Links, flexible: Array, keep_middles: bool) -> Array:
    """[facets, 2] angles from chord to tangent, made to agree where two tangents nearly do.

    The least kink would be a singularity of the stress. Only `flexible` facets give way.
    """
    theirs = angles[links.other, links.other_end] * links.same_way
    kinks = links.turn * np.sign(links.curvature) - angles - theirs
    slight = np.abs(kinks) <= _KINK * (np.abs(angles) + np.abs(theirs))
    # A curve that all but meets a straight side at right angles is cut by a plane of symmetry.
    off_square = kinks - np.sign(kinks) * np.pi / 2
    mirrored = ~links.smooth & (theirs == 0) & (np.abs(off_square) <= _OFF_SQUARE * np.abs(angles))
    kinks = np.where(mirrored, off_square, kinks)
    joined = links.paired & (links.smooth | slight | mirrored) & flexible[:, None]
    own = np.abs(angles) + STRAIGHT
    changes = joined * kinks * own / (own + flexible[links.other] * (np.abs(theirs) + STRAIGHT))
    if keep_middles:  # opposite changes at the two ends leave the middle where it is
        changes = np.where(joined, changes, -changes[:, ::-1])
    return np.asarray(angles + changes)


def _is_circle(curvatures: Array) -> bool:
    sizes = np.abs(curvatures)
    return bool(np.ptp(sizes) <= 5 * _SAME_CURVATURE * sizes.mean())


def _in_words(curvatures: Array) -> str:
    if _is_circle(curvatures):
        return f"a circular arc of radius {1 / np.abs(curvatures).mean():.4g}"
    return "a smooth curve"
