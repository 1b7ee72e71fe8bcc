"""Kernels: pure functions over tuples of floats, run by Python as they stand and inlined by numba.

Marking one does not import numba, so a live node neither loads nor waits for a compiler.
`rollout.compiler` hands the marked functions to numba.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# What Python callers call, and the source that the compiler uses in its place.
KERNELS: dict[Callable[..., Any], Callable[..., Any]] = {}


def kernel(function: Function) -> Function:
    KERNELS[function] = function
    return function


def stands_for(library_function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Python callers get `library_function`; compiled callers get the decorated equivalent.

    One call into the C library stops a loop from being vectorised.
    """

    def mark(equivalent: Function) -> Function:
        def call(*arguments: float) -> Any:
            return library_function(*arguments)

        KERNELS[call] = equivalent
        return call  # type: ignore[return-value]

    return mark
