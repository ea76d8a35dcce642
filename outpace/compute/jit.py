"""The two ways in which a function is compiled: as a piece of a kernel, or as its entry point."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_SOURCES = hashlib.sha256(
    b"".join(
        path.read_bytes()
        for folder in ("compute", "rollout", "scenarios")
        for path in sorted((_PACKAGE / folder).glob("*.py"))
    )
).hexdigest()[:12]


def stage(function: Function) -> Function:
    """A piece of a kernel, inlined into its caller on either device."""
    inlined = register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)
    return cast(Function, inlined(function))


def versioned(function: Function, name: str) -> Function:
    """Names an entry point for numba's cache, which watches that function's own file alone.

    With the digest in the name, a change to a stage cannot leave old machine code in use.
    """
    function.__qualname__ = f"{name}_{_SOURCES}"
    return function


def kernel(function: Function, name: str = "", parallel: bool = False) -> Function:
    """An entry point for the CPU, compiled on first use and cached on disk."""
    jit = numba.njit(cache=True, nogil=True, parallel=parallel, error_model="numpy")
    return cast(Function, jit(versioned(function, name or function.__name__)))
