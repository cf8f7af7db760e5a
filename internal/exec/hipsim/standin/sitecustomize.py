"""Python runs this at start-up under `cdnasim exec`. It adapts PyTorch and Triton if a script imports them."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence
from types import ModuleType

# The module whose `install` adapts each package, once that has been imported.
ADAPTERS = {"torch": "cdnasim_tensors", "triton.testing": "cdnasim_bench"}


class AdaptingFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        others = (f.find_spec(name, path, target) for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next((found for found in others if found), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    importlib.import_module(ADAPTERS[name]).install(module)

            spec.loader.exec_module = execute_and_adapt
        return spec


def run_hidden_sitecustomize() -> None:
    """Runs the installation's own sitecustomize, which this one stands in front of."""
    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [p for p in sys.path if p != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, AdaptingFinder())
run_hidden_sitecustomize()
