"""Compiles the forward pass of flash attention. Q, K, V and the output are [heads, seq, head_dim]."""

import math

import triton
import triton.language as tl

import aot

CONFIGS = [
    triton.Config({"QUERIES": 64, "KEYS": 32, "matrix_instr_nonkdim": 16}, num_warps=4, num_stages=1),
    triton.Config({"QUERIES": 128, "KEYS": 64}, num_warps=4, num_stages=1),
    triton.Config({"QUERIES": 256, "KEYS": 64}, num_warps=8, num_stages=2),
]


@triton.autotune(CONFIGS, key=["seq"])
@triton.jit
def attention(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, seq: int, log2_scale: float,
    CAUSAL: tl.constexpr, DIM: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
) -> None:
    head = tl.program_id(1) * seq * DIM
    first = tl.program_id(0) * QUERIES
    rows = first + tl.arange(0, QUERIES)[:, None]
    dims = tl.arange(0, DIM)[None, :]
    queries = tl.load(q + head + (rows * DIM + dims), mask=rows < seq, other=0.0)

    peak = tl.full((QUERIES,), float("-inf"), tl.float32)
    weight = tl.zeros((QUERIES,), tl.float32)
    total = tl.zeros((QUERIES, DIM), tl.float32)
    end = tl.minimum(seq, first + QUERIES) if CAUSAL else seq
    for start in range(0, end, KEYS):
        index = start + tl.arange(0, KEYS)
        offsets = index[:, None] * DIM + dims
        keys = tl.load(k + head + offsets, mask=index[:, None] < seq, other=0.0)
        values = tl.load(v + head + offsets, mask=index[:, None] < seq, other=0.0)
        visible = index[None, :] <= rows if CAUSAL else index[None, :] < seq
        scores = tl.where(visible, tl.dot(queries, tl.trans(keys)) * log2_scale, float("-inf"))

        new_peak = tl.maximum(peak, tl.max(scores, 1))
        fade = tl.exp2(peak - new_peak)
        shares = tl.exp2(scores - new_peak[:, None])
        weight = weight * fade + tl.sum(shares, 1)
        total = tl.dot(shares.to(values.dtype), values, total * fade[:, None])
        peak = new_peak
    tl.store(out + head + (rows * DIM + dims), total / weight[:, None], mask=rows < seq)


def main() -> None:
    parser = aot.parser(__doc__, heads=32, seq=2048)
    parser.add_argument("--head-dim", type=int, choices=[32, 64, 128], default=128, help="the width of a head")
    parser.add_argument("--dtype", choices=["fp16", "bf16"], default="bf16", help="the element type")
    parser.add_argument("--causal", action="store_true", help="hide later keys from each query")
    options = parser.parse_args()
    count = options.heads * options.seq * options.head_dim
    aot.write_launches(
        attention,
        grid=lambda meta: (triton.cdiv(options.seq, meta["QUERIES"]), options.heads),
        values={
            **{name: aot.Buffer(options.dtype, count) for name in "qkv"},
            "out": aot.Buffer(options.dtype, count, fill="0"),
            "seq": options.seq,
            "log2_scale": math.log2(math.e) / math.sqrt(options.head_dim),
            "CAUSAL": options.causal,
            "DIM": options.head_dim,
        },
        gpu=options.gpu,
        out=options.out,
        flops=(2 if options.causal else 4) * count * options.seq,
    )


if __name__ == "__main__":
    main()
