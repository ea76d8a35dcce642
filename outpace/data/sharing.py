"""Lets the plans of one sweep or walk-forward share the steps that they have in common."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_KEPT_RESULTS = 8
"""For each function. Enough for one plan's calls; a result can be as large as the data set."""

_results: ContextVar[dict[object, dict[object, Any]] | None] = ContextVar("results", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Within this block, and in this thread, `shared` functions remember their latest results."""
    token = _results.set(defaultdict(dict))
    try:
        yield
    finally:
        _results.reset(token)


def shared(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a pure function whose arguments and result nobody changes in place."""

    @wraps(function)
    def remembering(*args: Arguments.args, **named: Arguments.kwargs) -> Result:
        if (results := _results.get()) is None:
            return function(*args, **named)
        known, key = results[function], (*named, *map(_key, (*args, *named.values())))
        # The arguments are kept too, so that no other object can take the id of one.
        known[key] = known.pop(key, None) or (function(*args, **named), args, named)
        if len(known) > _KEPT_RESULTS:
            del known[next(iter(known))]
        return cast(Result, known[key][0])

    return remembering


def _key(argument: object) -> object:
    """Arrays, and objects such as panels that define no equality, are told apart by identity."""
    by_identity = isinstance(argument, np.ndarray) or type(argument).__eq__ is object.__eq__
    return id(argument) if by_identity else pickle.dumps(argument)
