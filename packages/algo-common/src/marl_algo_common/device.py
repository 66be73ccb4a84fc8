"""Where torch computes."""

import os

import torch

from marl_core import Context, UsageError


def prepare_torch(context: Context) -> torch.device:
    """Set the process's thread count, on which CPU results depend, and try the device."""
    torch.set_num_threads(context.threads)
    try:
        device = torch.device(context.device)
        if device.type == "cuda":  # or sums over edges would come out in any order
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True, warn_only=True)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:120]
        raise UsageError(
            f"The device '{context.device}' can't be used ({reason}). Try --device cpu."
        ) from error
    return device
