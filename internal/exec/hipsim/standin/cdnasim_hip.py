"""Calls to the stand-in for libamdhip64."""

from __future__ import annotations

import ctypes
import os

NOT_READY = 600

library = ctypes.CDLL(os.environ["CDNASIM_HIP_LIB"])
library.hipGetErrorString.restype = ctypes.c_char_p


def call(name: str, *args: object) -> bool:
    """Makes a call, with each integer as one word. Returns False if a query found the GPU still at work."""
    status = getattr(library, name)(*(ctypes.c_int64(a) if isinstance(a, int) else a for a in args))
    if status not in (0, NOT_READY):
        raise RuntimeError(f"HIP error: {library.hipGetErrorString(status).decode()}")
    return status == 0


def create(name: str, *args: object) -> int:
    """Makes a call whose first argument receives a handle or an address."""
    result = ctypes.c_uint64()
    call(name, ctypes.byref(result), *args)
    return result.value
