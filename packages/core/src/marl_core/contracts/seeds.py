"""Independent random streams from one seed.

Episode seeds come from three ranges that don't overlap, so a policy is never scored on
an episode that it trained on, nor on one that chose it as the best.
"""

import zlib

import numpy as np

HELD_OUT = (0, 2**30)
VALIDATION = (2**30, 2**31)
TRAINING_SEEDS = (2**31, 2**32)  # many simulators take no seed of more than 32 bits
"""The range of the seeds of training episodes."""


def derive_seed(seed: int, purpose: str, rank: int = 0) -> int:
    purpose = f"{purpose} of rank {rank}" if rank else purpose
    sequence = np.random.SeedSequence([seed, zlib.crc32(purpose.encode())])
    return int(sequence.generate_state(1)[0])


def episode_seeds(seed: int, count: int, span: tuple[int, int]) -> list[int]:
    """The first `count` of an endless list, so more episodes only add to fewer."""
    rng = np.random.default_rng([seed, *span])
    return [int(value) for value in rng.integers(*span, size=count)]
