"""Compiles a Triton kernel, or each of its autotune configurations, for cdnasim with no GPU.

Call write_launches with the arguments that you would launch the kernel with,
giving a Buffer in place of each tensor. matmul.py is an example.
"""

import argparse
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel
from triton.runtime import Autotuner, Heuristics, JITFunction

# The architecture of each GPU, and its bytes of LDS.
GPUS = {
    "mi300a": ("gfx942", 64 << 10),
    "mi300x": ("gfx942", 64 << 10),
    "mi325x": ("gfx942", 64 << 10),
    "mi350x": ("gfx950", 160 << 10),
    "mi355x": ("gfx950", 160 << 10),
}

Kernel = Autotuner | Heuristics | JITFunction
Grid = Callable[[Mapping[str, Any]], tuple[int, ...]]


@dataclass(frozen=True)
class Buffer:
    """Stands for a tensor: its Triton type (fp16, i32, ...), its elements, and its fill as --arg spells it."""

    dtype: str
    count: int
    fill: str = "random"

    @property
    def element(self) -> str:
        """The type as cdnasim spells it. FP8 travels as bytes."""
        return "u8" if self.dtype.startswith("fp8") else self.dtype.replace("fp", "f")

    @property
    def size(self) -> int:
        return self.count * int(self.element.lstrip("bfiu")) // 8


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def parser(description: str | None, **sizes: int) -> argparse.ArgumentParser:
    """Returns a parser with --gpu, --out, and an option for each size."""
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    result.add_argument("--gpu", type=str.lower, choices=GPUS, default="mi300x", help="the GPU to compile for")
    result.add_argument("-o", "--out", type=Path, default=Path("build"), help="the folder to write to")
    for name, default in sizes.items():
        result.add_argument("--" + name.replace("_", "-"), type=positive, default=default, help="a problem size")
    return result


def specialize(fn: JITFunction, values: Mapping[str, Any]) -> tuple[ASTSource, list[str]]:
    """Returns the source with the hints that the JIT would give it, and the --arg of each run-time argument.

    Without the hints, Triton emits narrow loads and no buffer instructions.
    """
    signature: dict[str, str] = {}
    constants: dict[str, Any] = {}
    hints: dict[tuple[int], list[list[Any]]] = {}
    args: list[str] = []
    for index, param in enumerate(fn.params):
        name = param.name
        if name not in values and not param.has_default:
            sys.exit(f"{fn.__name__} needs a value for {name}")
        value = values.get(name, param.default)
        integer = type(value) is int and not param.do_not_specialize
        if param.is_constexpr or value is None or (integer and value == 1):
            signature[name], constants[name] = "constexpr", value
        elif isinstance(value, Buffer):
            signature[name] = "*" + value.dtype
            hints[index,] = [["tt.divisibility", 16]] + ([["tt.pointer_range", 32]] if value.size < 2**31 else [])
            args.append(f"buf:{value.element}:{value.count}:{value.fill}")
        elif isinstance(value, float):
            signature[name] = "fp32"
            args.append(f"f32:{value}")
        elif type(value) is int:
            signature[name] = "i32" if -(2**31) <= value < 2**31 else "i64"
            hints[index,] = [["tt.divisibility", 16]] if integer and value % 16 == 0 else []
            args.append(f"{signature[name]}:{value}")
        else:
            sys.exit(f"{name} is a {type(value).__name__}: pass a Buffer, an int or a float, or make it a tl.constexpr")
    return ASTSource(fn, signature, constants, hints), args


def label(fn: JITFunction, config: triton.Config) -> str:
    values = "x".join(str(value) for value in config.kwargs.values())
    return "-".join(filter(None, [fn.__name__, values, f"w{config.num_warps}", f"s{config.num_stages}"]))


def save(compiled: CompiledKernel, folder: Path, name: str) -> None:
    """Writes the code beside the files that give its block size, LDS and argument names, as Triton's cache does."""
    (folder / f"{name}.hsaco").write_bytes(compiled.asm["hsaco"])
    (folder / f"{name}.json").write_text(json.dumps(compiled.metadata._asdict(), default=vars))
    for stage in ("ttir", "amdgcn"):
        (folder / f"{name}.{stage}").write_text(compiled.asm[stage])


def unwrap(kernel: Kernel, values: Mapping[str, Any]) -> tuple[JITFunction, list[triton.Config], dict[str, Any]]:
    """Returns the function under the decorators, its configurations, and the rules of its @triton.heuristics."""
    configs = [triton.Config({}, num_warps=values.get("num_warps", 4), num_stages=values.get("num_stages", 2))]
    heuristics: dict[str, Any] = {}
    while not isinstance(kernel, JITFunction):
        if isinstance(kernel, Autotuner):
            configs = kernel.configs
        else:
            heuristics |= kernel.values
        kernel = kernel.fn
    return kernel, configs, heuristics


def write_launches(kernel: Kernel, grid: Grid, values: Mapping[str, Any], gpu: str, out: Path, flops: float = 0) -> None:
    """Compiles each configuration of kernel into out, and lists them in a launch file named after the kernel.

    A kernel without @triton.autotune takes its constants, and any num_warps and num_stages, from values.
    """
    arch, lds = GPUS[gpu]
    fn, configs, heuristics = unwrap(kernel, values)
    out.mkdir(parents=True, exist_ok=True)
    lines: list[str] = []
    names: list[str] = []
    for config in configs:
        names.append(label(fn, config))
        name = names[-1] if names.count(names[-1]) == 1 else f"{names[-1]}-{len(names)}"
        meta = {**values, **config.kwargs}
        for key, rule in heuristics.items():
            meta[key] = rule(meta)
        source, args = specialize(fn, meta)
        options = {key: value for key, value in config.all_kwargs().items() if key not in fn.arg_names}
        compiled = triton.compile(source, target=GPUTarget("hip", arch, 64), options=options)
        if compiled.metadata.shared > lds:
            print(f"left out {name}: it needs {compiled.metadata.shared} bytes of LDS, and {gpu} has {lds}", file=sys.stderr)
            continue
        save(compiled, out, name)
        launch = {
            "schema": 1,
            "name": name,
            "target": f"{name}.hsaco",
            "gpu": gpu,
            "grid": [*grid(meta), 1, 1][:3],
            "args": args,
            "flops": flops,
        }
        lines.append(json.dumps(launch) + "\n")
    if not lines:
        sys.exit(f"no configuration of {fn.__name__} fits on {gpu}")
    path = out / f"{fn.__name__}.jsonl"
    path.write_text("".join(lines))
    print(f"wrote {len(lines)} of {len(configs)} configurations to {path}")
