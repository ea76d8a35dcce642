"""Tensors that keep their numbers in main memory, and otherwise behave as those on a GPU do.

They do not mix with CPU tensors and have no numpy view. A build of torch without CUDA cannot name
that device, so they say that they are on `meta`.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

CARD = torch.device("meta")


class OnCard(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, numbers):
        tensor = cls._make_wrapper_subclass(
            cls,
            numbers.shape,
            numbers.stride(),
            numbers.storage_offset(),
            dtype=numbers.dtype,
            device=CARD,
        )
        tensor.numbers = numbers
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), options=None):
        return _carry_out(function, arguments, options or {})

    @property
    def __cuda_array_interface__(self):
        assert not self.requires_grad
        return self.numbers.numpy().__array_interface__ | {"version": 2}


def _carry_out(function, arguments, options):
    tensors = [each for each in tree_leaves((arguments, options)) if isinstance(each, torch.Tensor)]
    on_card = {id(each.numbers): each for each in tensors if isinstance(each, OnCard)}
    strays = [each for each in tensors if not isinstance(each, OnCard) and each.ndim]
    if on_card and strays and function is not torch.ops.aten.copy_.default:
        raise RuntimeError(f"{function} mixes tensors on the GPU and on the CPU")
    stays = bool(on_card)
    if options.get("device"):
        stays, options = options["device"] == CARD, options | {"device": torch.device("cpu")}
    arguments, options = tree_map_only(OnCard, lambda each: each.numbers, (arguments, options))

    def wrapped(numbers):
        return on_card[id(numbers)] if id(numbers) in on_card else OnCard(numbers)

    result = function(*arguments, **options)
    return tree_map_only(torch.Tensor, wrapped, result) if stays else result


class _Factories(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        return _carry_out(function, arguments, options or {})


class _Renamed(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        named = tree_map_only(
            str, lambda name: CARD if name == "cuda" else name, (arguments, options or {})
        )
        return function(*named[0], **named[1])


@contextmanager
def pretend_cuda():
    with _Renamed(), _Factories():
        yield
