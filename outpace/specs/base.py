"""The rules and field types that every spec shares."""

import math
import secrets
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    WithJsonSchema,
)

WEIGHT_SUM_TOLERANCE = 1.001e-3
"""Lets rounded weights pass, such as three of 0.333. They are then scaled to sum to 1."""
_EXACT_SUM = 1e-6
MOST_MONEY = 1e18


class Spec(BaseModel):
    """Immutable, with no unknown field, NaN or infinity."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
    )


def _sums_to_one(weights: dict[str, float]) -> dict[str, float]:
    total = math.fsum(weights.values())
    if abs(total - 1) > WEIGHT_SUM_TOLERANCE:
        raise ValueError(f"Weights must sum to 1, as decimals; these sum to {total:.8g}")
    if abs(total - 1) <= _EXACT_SUM:
        return weights
    return {name: weight / total for name, weight in weights.items()}


def _has_no_repeats(names: list[str]) -> list[str]:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise ValueError(f"{name!r} is listed twice")
        seen.add(name)
    return names


def settled_seed(seed: int | None) -> int:
    """The request's seed, or a new one if it has none."""
    return secrets.randbelow(2**31) if seed is None else seed


Processor = Literal["cpu", "cuda"]
Device = Literal["auto", Processor]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Names = Annotated[list[Name], Field(min_length=1), AfterValidator(_has_no_repeats)]
Tags = Annotated[list[Name], Field(max_length=50), AfterValidator(_has_no_repeats)]
Weights = Annotated[
    dict[Name, Annotated[float, Field(ge=-100, le=100)]], AfterValidator(_sums_to_one)
]
Money = Annotated[float, Field(ge=0, le=MOST_MONEY)]
PositiveMoney = Annotated[float, Field(ge=1 / MOST_MONEY, le=MOST_MONEY)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Labelled(Spec):
    """The fields by which a job is found again. They change no result."""

    name: Name | None = None
    """What to call the job in lists. It need not be unique."""
    tags: Tags = Field([])
    """Labels of your own, such as nightly, by which lists of jobs can be filtered."""


def _function_name(function: Callable[..., Any] | str) -> str:
    return function if isinstance(function, str) else getattr(function, "__name__", "function")


PythonFunction = Annotated[
    Callable[..., Any] | Name,
    PlainSerializer(_function_name, when_used="json"),
    WithJsonSchema({"type": "string"}),
]
"""A library user's own function. JSON holds only its name, from which no job can be run."""


def default_type(name: str) -> BeforeValidator:
    """Lets the `type` of a union be left out."""
    return BeforeValidator(
        lambda given: {"type": name} | given if isinstance(given, dict) else given
    )


def by_shape(plain: Any, other: Any, shapes: tuple[type, ...] = (dict, Spec)) -> BeforeValidator:
    """Checks a value against the one member of a union that it can be, to give one error."""
    adapters = TypeAdapter(plain), TypeAdapter(other)
    return BeforeValidator(lambda given: adapters[isinstance(given, shapes)].validate_python(given))


def one_or_by_name(figure: Any) -> BeforeValidator:
    """Validates one figure for every asset, or figures by name."""
    return by_shape(figure, dict[Name, figure])
