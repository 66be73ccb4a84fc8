"""Training on several processes, through torch.distributed: gloo on CPUs, and NCCL on GPUs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

from marl_algo_common.saving import module_state, restore_module
from marl_core import UsageError
from marl_core.toolkit import Ranks

T = TypeVar("T")
_LONGEST_WAIT = timedelta(days=1)  # the others wait while the first rank evaluates


class TorchRanks(Ranks):
    """The processes that `torchrun` has started. Each takes the GPU of its local rank."""

    def __init__(self) -> None:
        self._is_ours = not distributed.is_initialized()
        if gpus := torch.cuda.device_count():
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % gpus)
        if self._is_ours:
            backend = "cpu:gloo,cuda:nccl" if gpus and distributed.is_nccl_available() else "gloo"
            distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
        self.rank, self.count = distributed.get_rank(), distributed.get_world_size()

    def gather(self, value: T) -> list[T]:
        values = [value] * self.count
        with _noticing_departures():
            distributed.all_gather_object(values, value)
        return values

    def sum(self, *numbers: float) -> list[float]:
        self.sum_in_place(totals := torch.tensor(numbers, dtype=torch.float64))
        return totals.tolist()

    def sum_in_place(self, tensor: Tensor) -> None:
        with _noticing_departures():
            distributed.all_reduce(tensor)

    def close(self) -> None:
        if self._is_ours:
            distributed.destroy_process_group()


@contextmanager
def _noticing_departures() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise UsageError(
            "Another rank has stopped, or can't be reached. A run keeps its latest checkpoint, "
            f"from which `resume` goes on. ({str(error).splitlines()[0][-120:]})"
        ) from error


def start_alike(model: nn.Module, ranks: Ranks) -> None:
    """Give every rank the first one's weights."""
    if ranks.count > 1:
        restore_module(model, ranks.gather(module_state(model))[0])


def sum_gradients(parameters: Sequence[Tensor], ranks: Ranks) -> None:
    """In one message. A parameter that no rank's loss has reached keeps no gradient."""
    own = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    reached = own[0].new_tensor([p.grad is not None for p in parameters])
    flat = torch.cat([*(gradient.flatten() for gradient in own), reached])
    ranks.sum_in_place(flat)
    *totals, reached = flat.split_with_sizes([*(p.numel() for p in parameters), len(parameters)])
    for parameter, total, count in zip(parameters, totals, reached.tolist(), strict=True):
        parameter.grad = total.view_as(parameter) if count else None
