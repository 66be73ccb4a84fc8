"""Where torch computes."""

import os
from contextlib import ExitStack

import torch

from marl_core import Context, UsageError

_CUBLAS = "CUBLAS_WORKSPACE_CONFIG"


def prepare_torch(context: Context) -> torch.device:
    """Try the device. Within the context's scope, also set what exact repeats depend on."""
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each
    # update's tensors would be fresh pages, whose faults take a tenth of some learners' time.
    torch.empty(31 * 2**20, dtype=torch.uint8)
    try:
        device = torch.device(context.device)
        if context.scope is not None:
            _make_repeatable(device, context.threads, context.scope)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:120]
        raise UsageError(
            f"The device '{context.device}' can't be used ({reason}). Try --device cpu."
        ) from error
    return device


def _make_repeatable(device: torch.device, threads: int, scope: ExitStack) -> None:
    """These settings are the whole process's, so each is put back when the scope closes."""
    scope.callback(torch.set_num_threads, torch.get_num_threads())
    torch.set_num_threads(threads)
    if device.type == "cuda":  # or sums over edges would come out in any order
        if _CUBLAS not in os.environ:
            os.environ[_CUBLAS] = ":4096:8"
            scope.callback(os.environ.pop, _CUBLAS, None)
        scope.callback(
            torch.use_deterministic_algorithms,
            torch.are_deterministic_algorithms_enabled(),
            warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        torch.use_deterministic_algorithms(True, warn_only=True)
