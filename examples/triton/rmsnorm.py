"""RMS normalisation in Triton, autotuned, checked against PyTorch and timed. Nothing in it knows of the simulator.

    cdnasim exec -- python examples/triton/rmsnorm.py
"""

import argparse

import torch
import triton
import triton.language as tl


@triton.autotune(configs=[triton.Config({}, num_warps=warps) for warps in (1, 4, 16)], key=["columns"])
@triton.jit
def rmsnorm_kernel(x: tl.tensor, weight: tl.tensor, out: tl.tensor, columns: int, BLOCK: tl.constexpr) -> None:
    at = tl.arange(0, BLOCK)
    row = tl.program_id(0) * columns + at
    values = tl.load(x + row, mask=at < columns, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(values * values) / columns + 1e-6)
    tl.store(out + row, values * scale * tl.load(weight + at, mask=at < columns), mask=at < columns)


def rmsnorm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    rows, columns = x.shape
    rmsnorm_kernel[(rows,)](x, weight, out, columns, BLOCK=triton.next_power_of_2(columns))
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=512)
    parser.add_argument("--columns", type=int, default=4096)
    size = parser.parse_args()

    torch.manual_seed(0)
    x = torch.randn(size.rows, size.columns, device="cuda", dtype=torch.float16)
    weight = torch.rand(size.columns, dtype=torch.float16).cuda()
    expected = torch.nn.functional.rms_norm(x.float(), (size.columns,), weight.float(), 1e-6).half()
    torch.testing.assert_close(rmsnorm(x, weight), expected)
    print(f"Triton and Torch agree on {torch.cuda.get_device_name()}")

    ms = triton.testing.do_bench(lambda: rmsnorm(x, weight))
    print(f"{rmsnorm_kernel.best_config.num_warps} warps: {ms * 1e3:.2f} us, {2 * x.nbytes / ms / 1e6:.0f} GB/s")


if __name__ == "__main__":
    main()
