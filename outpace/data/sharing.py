"""Lets the plans of one sweep or walk-forward share the steps that they have in common."""

import pickle
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_results: ContextVar[ChainMap[object, Any] | None] = ContextVar("results", default=None)


@contextmanager
def sharing() -> Iterator[Callable[[], None]]:
    """Within this block, and in this thread, `shared` functions remember their results.

    Call what it yields after each plan. That forgets the results which the plan did not use, since
    each can be as large as the data set.
    """
    results: ChainMap[object, Any] = ChainMap()

    def next_plan() -> None:
        results.maps = [{}, results.maps[0]]

    token = _results.set(results)
    try:
        yield next_plan
    finally:
        _results.reset(token)


def shared(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a pure function whose arguments and result nobody changes in place."""

    @wraps(function)
    def remembering(*args: Arguments.args, **named: Arguments.kwargs) -> Result:
        if (results := _results.get()) is None:
            return function(*args, **named)
        key = (function, *named, *map(_key, (*args, *named.values())))
        # The arguments are kept too, so that no other object can take the id of one.
        results[key] = results.get(key) or (function(*args, **named), args, named)
        return cast(Result, results[key][0])

    return remembering


def _key(argument: object) -> object:
    """Arrays, and objects such as panels that define no equality, are told apart by identity."""
    by_identity = isinstance(argument, np.ndarray) or type(argument).__eq__ is object.__eq__
    return id(argument) if by_identity else pickle.dumps(argument)
