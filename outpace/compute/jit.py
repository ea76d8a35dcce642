"""The two ways in which a function is compiled: as a piece of a kernel, or as its entry point."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def stage(function: Function) -> Function:
    """A piece of a kernel, inlined into its caller on either device."""
    inlined = register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)
    return cast(Function, inlined(function))


def kernel(function: Function, name: str = "", parallel: bool = False) -> Function:
    """An entry point for the CPU, compiled on first use and cached on disk."""
    jit = numba.njit(cache=True, nogil=True, parallel=parallel, error_model="numpy")
    compiled = cache(lambda: jit(versioned(function, name or function.__name__)))
    return cast(Function, wraps(function)(lambda *arguments: compiled()(*arguments)))


def versioned(function: Function, name: str) -> Function:
    """Names an entry point for numba's cache, which watches that function's own file alone.

    The name holds a digest of all that the function reaches, wherever that is written. So a change
    to a stage or a constant cannot leave old machine code in use.
    """
    parts = {path.read_bytes() for path in Path(__file__).parent.glob("*.py")}
    _collect_sources(function, parts, set())
    function.__qualname__ = f"{name}_{hashlib.sha256(b''.join(sorted(parts))).hexdigest()[:12]}"
    return function


def _collect_sources(function: Any, parts: set[bytes], seen: set[Any]) -> None:
    """Adds the file of `function`, and of each function, record type and constant that it names."""
    seen.add(function)
    parts.add(Path(inspect.getfile(function)).read_bytes())
    if not inspect.isfunction(function):
        return
    names = inspect.getclosurevars(function)
    for name, value in {**names.globals, **names.nonlocals}.items():
        value = inspect.unwrap(value)
        if not callable(value):
            parts.add(b"" if inspect.ismodule(value) else f"{name}={value!r}".encode())
        elif value not in seen and (inspect.isfunction(value) or hasattr(value, "_fields")):
            _collect_sources(value, parts, seen)
