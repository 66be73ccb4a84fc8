"""How layers compute for the moment. A learner changes it while it trains; policies never do."""

from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any

import torch
from attrs import define
from torch import Tensor

from marl_core import Array

LANES = 16
"""The number of floats in one of the compiled kernels' vectors."""
_CAPABILITY = torch.backends.cpu.get_cpu_capability()
HAS_AVX512, _HAS_VECTORS = _CAPABILITY == "AVX512", _CAPABILITY in ("AVX2", "AVX512")


@define
class Arithmetic:
    """A context manager, within which the standard layers use compiled kernels or bfloat16."""

    compiled: bool = False
    bfloat16: bool = False
    _outer: "Arithmetic | None" = None

    def __enter__(self) -> None:
        self._outer = _current.get()
        _current.set(self)

    def __exit__(self, *_: object) -> None:
        _current.set(self._outer or _PLAIN)


_PLAIN = Arithmetic()
_current = ContextVar("arithmetic", default=_PLAIN)
current_arithmetic = _current.get


def is_plain_float32(x: Tensor) -> bool:
    """Whether a fast path may take it: autocast and `torch.func` need torch's own operations."""
    return x.dtype == torch.float32 and not (
        torch.is_autocast_enabled("cpu" if x.is_cpu else x.device.type)
        or torch._C._are_functorch_transforms_active()
    )


def require_first_order(layer: str) -> None:
    """For a backward pass that is written out, and so leaves no graph."""
    if torch.is_grad_enabled():
        raise RuntimeError(f"{layer} has no second derivative, which create_graph=True asks for.")


def goes_to_kernels(x: Tensor) -> bool:
    """Whether a layer should use its kernel, which beats torch only on one thread."""
    return (
        current_arithmetic().compiled
        and _HAS_VECTORS
        and (x.is_cpu, torch.get_num_threads()) == (True, 1)
        and is_plain_float32(x)
        and x.shape[0] > 0
    )


@cache
def kernels_for(layer: str) -> Any:
    return import_module(f"marl_algo_common.kernels.{layer}")


def as_array(tensor: Tensor) -> Array:
    """Return a CPU tensor's values as a contiguous array, sharing their memory if possible."""
    return (tensor.data if tensor.requires_grad else tensor).contiguous().numpy()
