"""Tensors on "cuda" for a build of PyTorch that has no GPU.

Such a tensor is a CPU tensor whose storage lies in the simulated GPU's memory, which the host has mapped too.
Kernels use it there. Torch's own operators wait for the current stream, and then run on the host.
"""

from __future__ import annotations

import ctypes
import functools
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

import cdnasim_cuda as cuda
import cdnasim_hip as hip

Tensor, Base, aten = torch.Tensor, torch._C.TensorBase, torch.ops.aten
CPU = torch.device("cpu")
# These only allocate, so they need not wait for the GPU.
EMPTY = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided}
# A GPU accumulates these in F32, where the host's kernels may stay in 16 bits. The statistics of a norm stay in F32 too.
NORMS = {aten.native_layer_norm, aten.native_group_norm}
ACCUMULATING = NORMS | {
    aten.native_layer_norm_backward, aten.native_group_norm_backward, aten.mm, aten.bmm, aten.addmm, aten.baddbmm, aten.mv, aten.dot,
    aten.convolution, aten.convolution_backward, aten.embedding_dense_backward,
}  # fmt: skip
NARROW = (torch.float16, torch.bfloat16)
FACTORIES = ("empty", "zeros", "ones", "full", "rand", "randn", "randint", "randperm", "arange", "linspace", "eye")
# An operator that writes less than this displaces nothing from the GPU's caches.
LARGE_BYTES = 1 << 20


class Placement(threading.local):
    # While Tensor.to runs, this says whether the result goes on the device.
    forced: bool | None = None


placement = Placement()


def address_of(tensor: Tensor) -> int:
    plain = tensor.layout == torch.strided and type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__
    return tensor.untyped_storage().data_ptr() if plain and torch._C._has_storage(tensor) else 0


def on_device(tensor: Tensor) -> bool:
    return address_of(tensor) in cuda.allocator.addresses


def is_cuda(device: int | str | torch.device | None) -> bool:
    return isinstance(device, int) or device is not None and torch.device(device).type == "cuda"


def tensors_in(value: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def moved_to_device(tensor: Tensor, with_contents: bool) -> Tensor:
    source = tensor.untyped_storage()
    storage = cuda.allocator.allocate(source.nbytes())
    if with_contents:
        ctypes.memmove(storage.data_ptr(), source.data_ptr(), source.nbytes())
    return torch.empty(0, dtype=tensor.dtype, device=CPU).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def wait_for_gpu() -> None:
    hip.call("cdnasimHostOperator", cuda.current.stream.cuda_stream)


def compute(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs an operator as precisely as a GPU would, since scripts check their kernels against it."""
    plain = func.overloadpacket in ACCUMULATING and func._overloadname == "default"
    if not plain or (dtype := args[0].dtype) not in NARROW:
        return func(*args, **kwargs)
    args, kwargs = tree_map_only(Tensor, lambda t: t.float() if t.dtype == dtype else t, (args, kwargs))
    result = func(*args, **kwargs)
    if func.overloadpacket in NORMS:
        return Base.to(result[0], dtype), *result[1:]
    return tree_map_only(Tensor, lambda t: Base.to(t, dtype), result)


class HostOperators(TorchDispatchMode):
    """Sees every operator, those of a backward pass too. The result of one that has an input on the device goes there."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise the first operator imports the compiler, which takes seconds.

    def __torch_dispatch__(self, func: Any, types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None) -> Any:
        kwargs = dict(kwargs or {})
        kwargs.pop("pin_memory", None)
        inputs = tensors_in((args, kwargs))
        wanted = is_cuda(kwargs.get("device")) or bool(placement.forced)
        if func.is_view or not wanted and not any(map(on_device, inputs)):
            return func(*args, **kwargs)
        if is_cuda(kwargs.get("device")):
            kwargs["device"] = CPU
        works, graph = func.overloadpacket not in EMPTY, cuda.current.graph
        if works and not graph:
            wait_for_gpu()
        if graph and func._schema.is_mutable:
            # A capture must change nothing.
            result = kwargs.get("out", args[0]) if func._schema.returns else None
        else:
            result = compute(func, args, kwargs)
        if placement.forced is not False and not func._schema.is_mutable:
            old = set(map(address_of, inputs)) - {0}

            def place(tensor: Tensor) -> Tensor:
                stays = tensor.layout != torch.strided or Base.device.__get__(tensor) != CPU or address_of(tensor) in old
                return tensor if stays else moved_to_device(tensor, works)

            result = tree_map_only(Tensor, place, result)
        if works and graph:
            graph.add_host_node(functools.partial(replay, func, args, kwargs, result))
        elif works and (written := sum(t.nbytes for t in tensors_in(result) if on_device(t))) >= LARGE_BYTES:
            hip.call("cdnasimDisplaceCaches", written)
        return result


def replay(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: object) -> None:
    """Runs an operator of a graph again, into the tensors that it returned during the capture."""
    with _disable_current_modes(), torch.no_grad():
        for kept, fresh in zip(tensors_in(result), tensors_in(compute(func, args, kwargs))):
            kept.copy_(fresh)


def to(self: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
    if args and isinstance(args[0], Tensor):
        args = (args[0].device, args[0].dtype, *args[1:])
    if args and isinstance(args[0], int):
        args = (cuda.DEVICE, *args[1:])
    if isinstance(kwargs.get("device"), int):
        kwargs["device"] = cuda.DEVICE
    device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
    here = on_device(self)
    placement.forced = there = here if device is None else is_cuda(device)
    try:
        # A function mode would call Tensor.to again, and so come back here with the CPU as the device.
        with torch._C.DisableTorchFunction():
            return Base.to(self, CPU if there else device, dtype, copy=copy or here != there, memory_format=layout or torch.preserve_format)
    finally:
        placement.forced = None


def from_data(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Wraps a function such as torch.tensor, which builds its result out of the dispatcher's sight."""

    @functools.wraps(make)
    def wrapper(data: Any, *args: Any, device: Any = None, **kwargs: Any) -> Tensor:
        if device is None and not isinstance(data, Tensor):
            device = torch.empty(0).device  # torch.get_default_device would call this function.
        kwargs.pop("pin_memory", None)
        if not is_cuda(device):
            return make(data, *args, device=device, **kwargs)
        needs_grad = kwargs.pop("requires_grad", False)
        tensor = make(data, *args, device=CPU, **kwargs).to(cuda.DEVICE)
        return tensor.requires_grad_() if needs_grad else tensor

    return wrapper


def with_numbered_device(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Wraps a function such as torch.zeros, which without a GPU refuses a device that is given by its number."""

    @functools.wraps(make)
    def wrapper(*args: Any, **kwargs: Any) -> Tensor:
        if isinstance(kwargs.get("device"), int):
            kwargs["device"] = cuda.DEVICE
        return make(*args, **kwargs)

    return wrapper


def wrap_factories() -> None:
    # `with torch.device(...)` and TorchScript both know these functions by their identity.
    _device_constructors()
    for names, wrap in ((FACTORIES, with_numbered_device), (("tensor", "as_tensor", "asarray"), from_data)):
        for name in names:
            setattr(torch, name, wrap(getattr(torch, name)))
            torch.jit._builtins._register_builtin(getattr(torch, name), f"aten::{name}")


def tolist(self: Tensor) -> Any:
    if on_device(self):
        wait_for_gpu()
    return Base.tolist(self)


def numpy(self: Tensor, *, force: bool = False) -> Any:
    if on_device(self) and not force:
        raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to copy the tensor to host memory first.")
    return Base.numpy(self.cpu(), force=force)


class Generator(torch.Generator):
    def __new__(cls, device: object = None) -> Generator:
        return super().__new__(cls)


def run_threads_with_operators() -> None:
    """A dispatch mode belongs to one thread, so each new one enters its own."""
    start = threading.Thread._bootstrap_inner

    def start_with_operators(thread: threading.Thread) -> None:
        torch._C._push_on_torch_dispatch_stack(HostOperators())
        start(thread)

    threading.Thread._bootstrap_inner = start_with_operators


def install(module: ModuleType) -> None:
    if module.version.hip is not None:
        return  # A build for ROCm calls the stand-in by itself.
    cuda.install()
    Tensor.device = property(lambda self: cuda.DEVICE if on_device(self) else Base.device.__get__(self))
    Tensor.is_cuda = property(on_device)
    Tensor.is_cpu = property(lambda self: self.device == CPU)
    Tensor.get_device = lambda self: 0 if on_device(self) else -1
    Tensor.to, Tensor.tolist, Tensor.numpy = to, tolist, numpy
    Tensor.cuda = lambda self, device=None, non_blocking=False, **kwargs: to(self, cuda.DEVICE, **kwargs)
    Tensor.cpu = lambda self, **kwargs: to(self, CPU, **kwargs)
    Tensor.type_as = lambda self, other: to(self, other)
    Tensor.new_tensor = lambda self, data, dtype=None, device=None, **kwargs: torch.tensor(
        data, dtype=dtype or self.dtype, device=device or self.device, **kwargs
    )
    Tensor.pin_memory = lambda self: self.clone()
    Tensor.record_stream = lambda self, stream: stream.synchronize()
    wrap_factories()
    torch.Generator = Generator
    torch._C._push_on_torch_dispatch_stack(HostOperators())
    run_threads_with_operators()
