"""Compiles C = A @ B, with all three matrices in row-major order."""

import triton
import triton.language as tl

import aot

CONFIGS = [
    triton.Config({"TILE_M": 64, "TILE_N": 64, "TILE_K": 32}, num_warps=4, num_stages=1),
    triton.Config({"TILE_M": 128, "TILE_N": 128, "TILE_K": 64}, num_warps=4, num_stages=2),
    triton.Config({"TILE_M": 256, "TILE_N": 128, "TILE_K": 64, "matrix_instr_nonkdim": 16}, num_warps=4, num_stages=2),
    triton.Config({"TILE_M": 256, "TILE_N": 256, "TILE_K": 64, "matrix_instr_nonkdim": 16}, num_warps=8, num_stages=2),
]


@triton.autotune(CONFIGS, key=["m", "n", "k"])
@triton.jit
def matmul(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, m: int, n: int, k: int,
    WHOLE_K: tl.constexpr, TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr,
) -> None:
    rows = tl.program_id(1) * TILE_M + tl.arange(0, TILE_M)[:, None]
    columns = tl.program_id(0) * TILE_N + tl.arange(0, TILE_N)[None, :]
    steps = tl.arange(0, TILE_K)
    # Rows and columns past the edge wrap around, so that only K ever needs a mask.
    a_offsets = rows % m * k + steps[None, :]
    b_offsets = steps[:, None] * n + columns % n
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for start in range(0, k, TILE_K):
        if WHOLE_K:
            x = tl.load(a + a_offsets)
            y = tl.load(b + b_offsets)
        else:
            x = tl.load(a + a_offsets, mask=steps[None, :] < k - start, other=0.0)
            y = tl.load(b + b_offsets, mask=steps[:, None] < k - start, other=0.0)
        total = tl.dot(x, y, total)
        a += TILE_K
        b += TILE_K * n
    tl.store(c + (rows * n + columns), total, mask=(rows < m) & (columns < n))


def main() -> None:
    parser = aot.parser(__doc__, m=4096, n=4096, k=4096)
    parser.add_argument("--dtype", choices=["fp16", "bf16", "fp32"], default="fp16", help="the element type")
    options = parser.parse_args()
    m, n, k = options.m, options.n, options.k
    aot.write_launches(
        matmul,
        grid=lambda meta: (triton.cdiv(n, meta["TILE_N"]), triton.cdiv(m, meta["TILE_M"])),
        values={
            "a": aot.Buffer(options.dtype, m * k),
            "b": aot.Buffer(options.dtype, k * n),
            "c": aot.Buffer(options.dtype, m * n, fill="0"),
            "m": m,
            "n": n,
            "k": k,
            "WHOLE_K": all(k % config.kwargs["TILE_K"] == 0 for config in CONFIGS),
        },
        gpu=options.gpu,
        out=options.out,
        flops=2 * m * n * k,
    )


if __name__ == "__main__":
    main()
