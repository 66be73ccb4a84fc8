"""What `torchrun` tells a process about its place. The command line reads it before any import."""

import os


def started_ranks() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "MASTER_ADDR" in os.environ else 1


def is_first_rank() -> bool:
    return started_ranks() == 1 or os.environ.get("RANK") == "0"
