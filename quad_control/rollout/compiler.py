"""Hands the kernels to numba, and caches what it compiles."""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import overload

from quad_control.core.kernel import KERNELS

# Not `nnan` or `ninf`, so that a diverged flight is still seen.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}}
# Kernels allocate nothing, and counting references through their nested tuples slows the compiler.
INLINED = OPTIONS | {"forceinline": True, "no_cfunc_wrapper": True, "_nrt": False}
_registered: set[Callable[..., Any]] = set()


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` as machine code, with every kernel that it calls inlined. It releases the GIL."""
    for kernel in KERNELS.keys() - _registered:
        _register(kernel)
    users_choice = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(function))
    try:
        return numba.njit(cache=True, nogil=True, **OPTIONS)(function)
    except RuntimeError:  # nowhere to write a cache
        return numba.njit(nogil=True, **OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_choice


def _register(kernel: Callable[..., Any]) -> None:
    @overload(kernel, strict=False, jit_options=INLINED)
    def source(*arguments: Any) -> Callable[..., Any]:
        return KERNELS[kernel]

    _registered.add(kernel)


def _cache_folder(function: Callable[..., Any]) -> Path:
    """Numba does not notice edits to functions inlined from other files, so the folder's name does."""
    package = Path(__file__).parents[1]
    sources = [Path(__file__), Path(sys.modules[function.__module__].__file__ or "")]
    for layer in ("core", "wind", "vehicle", "control", "sim", "rollout", sources[1].parent.name):
        sources += sorted((package / layer).glob("*.py"))
    sources.append(package / "trajectory/knots.py")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "quad_control/numba" / digest
