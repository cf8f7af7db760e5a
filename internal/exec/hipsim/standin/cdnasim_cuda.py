"""torch.cuda for a build of PyTorch that has none: streams, events, graphs and the device's properties."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import threading
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch

import cdnasim_hip as hip

DEVICE = torch.device("cuda", 0)
NON_BLOCKING, DISABLE_TIMING = 1, 2
# The GPU's clock ticks every 10 ns. Two events are at least that far apart, so that a rate never divides by zero.
TICK_MS = 1e-5
HOST_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# The values of hipDeviceAttribute_t, by their names in torch.cuda.get_device_properties.
ATTRIBUTES = {
    "major": 23, "minor": 61, "multi_processor_count": 63, "L2_cache_size": 19, "warp_size": 87, "clock_rate": 5,
    "max_threads_per_block": 56, "max_threads_per_multi_processor": 57, "regs_per_multiprocessor": 72,
    "shared_memory_per_block": 74, "shared_memory_per_block_optin": 75, "shared_memory_per_multiprocessor": 76,
    "memory_bus_width": 59, "memory_clock_rate": 60, "is_integrated": 16, "is_multi_gpu_board": 17,
}  # fmt: skip


class Stream:
    device, device_index = DEVICE, 0

    def __init__(self, device: object = None, priority: int = 0, *, handle: int | None = None) -> None:
        self.priority = priority
        self.cuda_stream = hip.create("hipStreamCreateWithPriority", NON_BLOCKING, priority) if handle is None else handle
        self._outer: list[Stream] = []

    def synchronize(self) -> None:
        hip.call("hipStreamSynchronize", self.cuda_stream)

    def query(self) -> bool:
        return hip.call("hipStreamQuery", self.cuda_stream)

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        self.wait_event(stream.record_event())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def __enter__(self) -> Stream:
        self._outer.append(current.stream)
        current.stream = self
        return self

    def __exit__(self, *error: object) -> None:
        current.stream = self._outer.pop()


DEFAULT_STREAM = Stream(handle=0)


class ThreadState(threading.local):
    stream = DEFAULT_STREAM
    # The graph that this thread is capturing.
    graph: CUDAGraph | None = None


current = ThreadState()


class Event:
    device = DEVICE

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False, external: bool = False) -> None:
        self.cuda_event = hip.create("hipEventCreateWithFlags", 0 if enable_timing else DISABLE_TIMING)

    def record(self, stream: Stream | None = None) -> None:
        hip.call("hipEventRecord", self.cuda_event, (stream or current.stream).cuda_stream)

    def wait(self, stream: Stream | None = None) -> None:
        hip.call("hipStreamWaitEvent", (stream or current.stream).cuda_stream, self.cuda_event, 0)

    def query(self) -> bool:
        return hip.call("hipEventQuery", self.cuda_event)

    def synchronize(self) -> None:
        hip.call("hipEventSynchronize", self.cuda_event)

    def elapsed_time(self, end: Event) -> float:
        ms = ctypes.c_float()
        if not hip.call("hipEventElapsedTime", ctypes.byref(ms), self.cuda_event, end.cuda_event):
            raise RuntimeError("Both events must be completed before calculating elapsed time.")
        return ms.value or TICK_MS


class CUDAGraph:
    def __init__(self, keep_graph: bool = False) -> None:
        self.reset()

    def reset(self) -> None:
        self.instance = 0
        # The graph's nodes point at these blocks of memory and functions.
        self.blocks: list[object] = []
        self.functions: list[object] = []

    def capture_begin(self, pool: object = None, capture_error_mode: str = "global") -> None:
        hip.call("hipStreamBeginCapture", current.stream.cuda_stream, 0)
        current.graph = self

    def capture_end(self) -> None:
        current.graph = None
        graph = ctypes.c_uint64()
        hip.call("hipStreamEndCapture", current.stream.cuda_stream, ctypes.byref(graph))
        self.instance = hip.create("hipGraphInstantiateWithFlags", graph, 0)

    def add_host_node(self, work: Callable[[], object]) -> None:
        self.functions.append(HOST_FUNCTION(lambda _: work()))
        hip.call("hipLaunchHostFunc", current.stream.cuda_stream, self.functions[-1], 0)

    def replay(self) -> None:
        hip.call("hipGraphLaunch", self.instance, current.stream.cuda_stream)
        if self.functions:
            # Left queued, they could fall due within a call that holds Python's lock.
            current.stream.synchronize()

    def pool(self) -> tuple[int, int]:
        return 0, 0


@contextlib.contextmanager
def graph(cuda_graph: CUDAGraph, pool: object = None, stream: Stream | None = None, capture_error_mode: str = "global") -> Iterator[None]:
    synchronize()
    with stream or Stream():
        cuda_graph.capture_begin()
        try:
            yield
        finally:
            cuda_graph.capture_end()


def synchronize(device: object = None) -> None:
    hip.call("hipDeviceSynchronize")


def set_stream(stream: Stream) -> None:
    current.stream = stream


def set_device(device: int | str | torch.device) -> None:
    hip.call("hipSetDevice", device if isinstance(device, int) else torch.device(device).index or 0)


def mem_get_info(device: object = None) -> tuple[int, int]:
    total = ctypes.c_uint64()
    return hip.create("hipMemGetInfo", ctypes.byref(total)), total.value


@functools.cache
def properties() -> types.SimpleNamespace:
    size, arch_offset = 1472, 1160  # Of hipDeviceProp_tR0600, which starts with the name.
    data = ctypes.create_string_buffer(size)
    hip.call("hipGetDevicePropertiesR0600", data, 0)
    return types.SimpleNamespace(
        name=data.value.decode(),
        gcnArchName=data.raw[arch_offset:].partition(b"\0")[0].decode(),
        total_memory=mem_get_info()[1],
        **{name: hip.create("hipDeviceGetAttribute", attribute, 0) for name, attribute in ATTRIBUTES.items()},
    )


class Allocator:
    """Device memory that the host can reach too. As in PyTorch, a freed block is kept for its stream's next tensor of that size."""

    ALIGNMENT, MOST_KEPT = 512, 1 << 30

    def __init__(self) -> None:
        self.addresses: set[int] = set()
        self.spare: dict[tuple[int, int], list[int]] = {}
        self.used = self.peak = self.kept = 0

    def allocate(self, size: int) -> torch.UntypedStorage:
        size = max(size, 1)
        key = current.stream.cuda_stream, -(-size // self.ALIGNMENT) * self.ALIGNMENT
        if self.spare.get(key):
            address = self.spare[key].pop()
            self.kept -= key[1]
        else:
            if self.kept > self.MOST_KEPT and not current.graph:
                self.empty_cache()
            address = hip.create("cdnasimMallocShared", key[1])
            self.addresses.add(address)
        self.used += key[1]
        self.peak = max(self.peak, self.used)
        block = (ctypes.c_char * size).from_address(address)
        weakref.finalize(block, self.keep, key, address).atexit = False
        if current.graph:
            current.graph.blocks.append(block)
        return torch.frombuffer(block, dtype=torch.uint8).untyped_storage()

    def keep(self, key: tuple[int, int], address: int) -> None:
        self.spare.setdefault(key, []).append(address)
        self.used, self.kept = self.used - key[1], self.kept + key[1]

    def empty_cache(self) -> None:
        spare, self.spare, self.kept = self.spare, {}, 0
        for address in (address for addresses in spare.values() for address in addresses):
            self.addresses.remove(address)
            hip.call("hipFree", address)

    def reset_peak(self, device: object = None) -> None:
        self.peak = self.used


allocator = Allocator()


def constant(value: object) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


def install() -> None:
    torch.version.hip, torch.version.cuda = "7.0.0", None
    torch._C._cuda_getCurrentRawStream = lambda device: current.stream.cuda_stream
    for name in ("_lazy_init", "init", "manual_seed", "manual_seed_all"):
        setattr(torch.cuda, name, constant(None))
    for name in ("range_push", "range_pop", "mark"):
        setattr(torch.cuda.nvtx, name, constant(0))
    vars(torch.cuda).update(
        Stream=Stream,
        Event=Event,
        CUDAGraph=CUDAGraph,
        graph=graph,
        graph_pool_handle=constant((0, 0)),
        is_current_stream_capturing=lambda: current.graph is not None,
        synchronize=synchronize,
        stream=lambda stream: stream or contextlib.nullcontext(),
        set_stream=set_stream,
        current_stream=lambda device=None: current.stream,
        default_stream=constant(DEFAULT_STREAM),
        is_available=constant(True),
        is_bf16_supported=constant(True),
        device_count=constant(1),
        current_device=constant(0),
        set_device=set_device,
        _exchange_device=constant(0),
        _maybe_exchange_device=constant(0),
        get_device_properties=lambda device=None: properties(),
        get_device_name=lambda device=None: properties().name,
        get_device_capability=lambda device=None: (properties().major, properties().minor),
        # Random numbers come from the host's generator.
        get_rng_state=lambda device=None: torch.get_rng_state(),
        set_rng_state=lambda state, device=None: torch.set_rng_state(state),
        mem_get_info=mem_get_info,
        empty_cache=allocator.empty_cache,
        memory_allocated=lambda device=None: allocator.used,
        memory_reserved=lambda device=None: allocator.used + allocator.kept,
        max_memory_allocated=lambda device=None: allocator.peak,
        reset_peak_memory_stats=allocator.reset_peak,
    )
