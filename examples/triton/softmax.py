"""Compiles a softmax over each row of an FP32 matrix."""

import triton
import triton.language as tl

import aot


@triton.autotune([triton.Config({}, num_warps=warps, num_stages=1) for warps in (1, 4, 16)], key=["columns"])
@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, columns: int, WIDTH: tl.constexpr) -> None:
    start = tl.program_id(0) * columns
    index = tl.arange(0, WIDTH)
    row = tl.load(x + start + index, mask=index < columns, other=float("-inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + start + index, weights / tl.sum(weights), mask=index < columns)


def main() -> None:
    options = aot.parser(__doc__, rows=8192, columns=4096).parse_args()
    count = options.rows * options.columns
    aot.write_launches(
        softmax,
        grid=lambda _: (options.rows,),
        values={
            "x": aot.Buffer("fp32", count),
            "y": aot.Buffer("fp32", count, fill="0"),
            "columns": options.columns,
            "WIDTH": triton.next_power_of_2(options.columns),
        },
        gpu=options.gpu,
        out=options.out,
    )


if __name__ == "__main__":
    main()
