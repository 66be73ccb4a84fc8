"""Keeping illegal actions out."""

from torch import Tensor

ILLEGAL = -1e9  # finite, so that a row with no legal action gives no NaN


def masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    """[..., actions], with the illegal made the worst by far. A mask may be the narrower."""
    return scores if mask is None else scores[..., : mask.shape[-1]].masked_fill(~mask, ILLEGAL)
