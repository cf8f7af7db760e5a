"""Compiles one-tile products of 8- and 4-bit matrices, so that Triton's layouts judge the simulator's."""

import triton
import triton.language as tl

import aot

SIZE = 128
CONFIGS = [triton.Config({"matrix_instr_nonkdim": size}, num_warps=4, num_stages=1) for size in (16, 32)]


@triton.autotune(CONFIGS, key=[])
@triton.jit
def plain(a: tl.tensor, b: tl.tensor, c: tl.tensor, N: tl.constexpr) -> None:
    tile = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tl.store(c + tile, tl.dot(tl.load(a + tile), tl.load(b + tile)).to(tl.float32))


@triton.autotune(CONFIGS, key=[])
@triton.jit
def scaled(a: tl.tensor, b: tl.tensor, c: tl.tensor, a_scales: tl.tensor, b_scales: tl.tensor, N: tl.constexpr) -> None:
    """A is MXFP8. B is MXFP4, with two steps along K in each byte."""
    rows, columns = tl.arange(0, N)[:, None], tl.arange(0, N)[None, :]
    blocks = rows * (N // 32) + tl.arange(0, N // 32)[None, :]
    x, y = tl.load(a + rows * N + columns), tl.load(b + tl.arange(0, N // 2)[:, None] * N + columns)
    tl.store(c + rows * N + columns, tl.dot_scaled(x, tl.load(a_scales + blocks), "e4m3", y, tl.load(b_scales + blocks), "e2m1"))


def main() -> None:
    parser = aot.parser(__doc__)
    parser.add_argument("--dtype", required=True)
    options = parser.parse_args()
    mixed = options.dtype == "mx"
    matrix, scales = aot.Buffer("u8" if mixed else options.dtype, SIZE * SIZE), aot.Buffer("u8", SIZE * SIZE // 32)
    values = {"a": matrix, "b": matrix, "c": aot.Buffer("fp32", SIZE * SIZE, "0"), "a_scales": scales, "b_scales": scales, "N": SIZE}
    aot.write_launches(scaled if mixed else plain, lambda _: (1,), values, options.gpu, options.out)


if __name__ == "__main__":
    main()
