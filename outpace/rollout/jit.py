"""The two ways in which a function of the rollout is compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]


def stage(function: Function) -> Function:
    """A piece of a kernel, inlined into its caller."""
    inlined = register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)
    return cast(Function, inlined(function))


def kernel(*, parallel: bool) -> Callable[[Function], Function]:
    """An entry point, compiled on first use and cached on disk."""

    def compile_lazily(function: Function) -> Function:
        # numba's cache watches the entry point's own file alone. With the digest in the name,
        # a change to a stage or a constant in another file cannot leave old machine code in use.
        function.__qualname__ += f"_{_SOURCES}"
        jit = numba.njit(cache=True, nogil=True, parallel=parallel, error_model="numpy")
        return cast(Function, jit(function))

    return compile_lazily
