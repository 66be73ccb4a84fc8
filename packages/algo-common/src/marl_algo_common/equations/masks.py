"""Keeping illegal actions out."""

from torch import Tensor

ILLEGAL = -1e9  # finite, so that a row with no legal action gives no NaN


def masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Give illegal actions by far the lowest of the scores, [..., actions].

    The mask may have fewer actions than the scores.
    """
    return scores if mask is None else scores[..., : mask.shape[-1]].masked_fill(~mask, ILLEGAL)
