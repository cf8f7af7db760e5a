"""What scripts expect of tensors on "cuda" and of torch.cuda. Prints "passed" if all of it holds."""

import math
import threading
import time

import torch
import triton
import triton.language as tl


@triton.jit
def scale(x, out, factor, rounds):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    value = tl.load(x + at)
    for _ in range(rounds):
        value = value * factor
    tl.store(out + at, value)


def scaled(x, factor, rounds=1):
    out = torch.empty_like(x)
    scale[(x.numel() // 64,)](x, out, factor, rounds)
    return out


def raises(kind, work):
    try:
        work()
    except kind:
        return True
    return False


def tensors():
    host = torch.arange(64.0)
    x = host.to("cuda")
    assert x.is_cuda and x.device == torch.device("cuda:0") and not host.is_cuda and "cuda:0" in repr(x[:2])
    assert x.cuda() is x and x.to(x.device) is x and x.half().is_cuda and (x + 1)[3:].is_cuda and host.type_as(x).is_cuda
    assert torch.tensor([1, 2], device="cuda").tolist() == [1, 2] and torch.zeros(0, device=0).is_cuda
    assert torch.rand(2, device="cuda", generator=torch.Generator("cuda").manual_seed(1)).is_cuda
    back = scaled(x, 2.0).cpu()
    assert not back.is_cuda and back.numpy()[5] == 10 and scaled(x, 3.0).tolist()[5] == 15 and scaled(x, 4.0)[5].item() == 20
    assert raises(ValueError, lambda: scaled(host, 2.0)) and raises(TypeError, x.numpy)
    assert torch.nn.Linear(4, 4).cuda().weight.is_cuda
    with torch.device("cuda"):
        assert torch.ones(2).is_cuda and torch.tensor(1.0).is_cuda
    made = []
    thread = threading.Thread(target=lambda: made.append(scaled(torch.ones(64, device="cuda"), 2.0).sum().item()))
    thread.start()
    thread.join()
    assert made == [128]


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return scaled(x, 3.0)

    @staticmethod
    def backward(ctx, grad):
        return scaled(grad.contiguous(), 3.0)


def gradients():
    x = torch.ones(64, device="cuda", requires_grad=True)
    (Triple.apply(x) * 2).sum().backward()
    assert x.grad.is_cuda and x.grad.tolist() == [6] * 64


def streams():
    x = torch.ones(64, device="cuda")

    def timed(streams):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for stream in streams:
            stream.wait_event(start)
            with torch.cuda.stream(stream):
                scaled(x, 1.0, 3001)
        for stream in streams:
            torch.cuda.current_stream().wait_stream(stream)
        end.record()
        end.synchronize()
        return start.elapsed_time(end)

    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    assert timed([first, second]) < 0.6 * timed([first, first])
    before = time.monotonic()
    time.sleep(0.01)
    assert time.monotonic() - before >= 0.01


def graphs():
    x, total = torch.ones(64, device="cuda"), torch.zeros(64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total += scaled(scaled(x, 2.0) + 1, 5.0)
    for value in (1, 2):
        x.fill_(value)
        graph.replay()
    assert total.tolist() == [15 + 25] * 64


def benchmarks():
    x = torch.ones(64, device="cuda")
    cold, warm = triton.testing.do_bench(lambda: scaled(x, 2.0)), triton.testing.do_bench_cudagraph(lambda: scaled(x, 2.0))
    assert 0.001 < warm < cold < 0.01, (warm, cold)
    assert math.isnan(triton.testing.do_bench(lambda: x + 1))


def precision():
    # In 16 bits this sum would stop growing at 2,048.
    x, bias = torch.randn(8192, 8, device="cuda").half(), torch.zeros(8, device="cuda", dtype=torch.half, requires_grad=True)
    torch.set_num_threads(1)
    y = torch.nn.functional.layer_norm(x, (8,), torch.ones_like(bias), bias)
    y.backward(torch.ones_like(y))
    assert y.dtype == torch.half and bias.grad.is_cuda and bias.grad.tolist() == [8192] * 8


for part in (tensors, gradients, precision, streams, graphs, benchmarks):
    part()
print("passed")
