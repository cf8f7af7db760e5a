"""Triton's benchmarks, with one timed call in place of thousands: every repetition would give the same simulated time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import cdnasim_hip as hip

# Triton clears a tensor of this size before each timed call.
CLEARED_BYTES = 256 << 20


def measure(
    fn: Callable[[], object], cold: bool, grad_to_none: Sequence[Any] | None, quantiles: Sequence[float] | None, return_mode: str
) -> float | list[float]:
    import torch

    if return_mode not in ("min", "max", "mean", "median", "all"):
        raise ValueError(f"return_mode must be min, max, mean, median or all, not {return_mode!r}")
    fn()
    torch.cuda.synchronize()
    for tensor in grad_to_none or ():
        tensor.grad = None
    if cold:
        hip.call("cdnasimDisplaceCaches", CLEARED_BYTES)
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    fn()
    end.record()
    torch.cuda.synchronize()
    ms = start.elapsed_time(end)
    # No kernel ends within 100 ns. A function that ran only Torch's own operators has no time that the simulator knows.
    ms = ms if ms > 1e-4 else math.nan
    if quantiles is not None:
        return ms if len(quantiles) == 1 else [ms] * len(quantiles)
    return [ms] if return_mode == "all" else ms


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    return measure(fn, True, grad_to_none, quantiles, return_mode)


def do_bench_cudagraph(
    fn: Callable[[], object],
    rep: float = 20,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    return measure(fn, False, grad_to_none, quantiles, return_mode)


def install(testing: ModuleType) -> None:
    testing.do_bench, testing.do_bench_cudagraph = do_bench, do_bench_cudagraph
