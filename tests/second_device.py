"""A stand-in for a GPU: tensors that say they are on "meta", and hold their values on the CPU.

Like a GPU's, they can't meet the CPU's in an operation, or be read by NumPy. Like Apple's, they
can't be float64. It shows that code
puts everything where it is told, and nothing about a GPU's own kernels.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = "meta"
aten = torch.ops.aten
TRANSFERS = {aten._to_copy, aten.copy_}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, held.shape, dtype=held.dtype, device=DEVICE, **layout
        )
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})


def compute(operation, args, kwargs):
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    remote = any(isinstance(x, Remote) for x in tensors)
    local = [x for x in tensors if x.dim() and not isinstance(x, Remote)]
    family = operation.overloadpacket
    if family in INDEXING and isinstance(args[0], Remote):
        local = [x for x in local if x.is_floating_point()]  # indices may come from the CPU
    if remote and local and family not in TRANSFERS:
        raise RuntimeError(f"{operation} was given tensors on two devices")
    if (
        remote
        and family is aten.copy_
        and isinstance(args[0], Remote)
        and args[1].dtype == torch.float64
    ):
        raise TypeError("a float64 tensor was copied to the device")
    plain, options = tree_map_only(Remote, lambda x: x.held, (args, kwargs))
    if device := options.get("device"):
        remote, options["device"] = device.type == DEVICE, torch.device("cpu")
    result = operation(*plain, **options)
    if not remote or (family is aten.copy_ and not isinstance(args[0], Remote)):
        return result
    if any(getattr(x, "dtype", None) == torch.float64 for x in tree_leaves(result)):
        raise TypeError(f"{operation} made a float64 tensor on the device")
    result = tree_map_only(torch.Tensor, Remote, result)
    if result is None:
        return None
    with torch.utils._mode_utils.no_dispatch():
        return return_and_correct_aliasing(operation, args, kwargs, result)


class Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})


class Conversions(TorchFunctionMode):
    """These two never reach the dispatcher with their values."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.tensor and str(kwargs.get("device")) == DEVICE:
            return function(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        if function is torch.Tensor.tolist:
            return args[0].cpu().tolist()
        return function(*args, **kwargs)


@contextmanager
def second_device():
    with Conversions(), Operations():
        yield
