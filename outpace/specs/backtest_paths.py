"""The paths that a backtest runs on: its `mode`, and its `stress` tests."""

import re
from typing import Annotated, Literal

from pydantic import Field

from outpace.specs.assumptions import Assumptions
from outpace.specs.base import Name, Spec, default_type
from outpace.specs.scenarios import BlockSize

_YEARS = re.compile(r"(\d{4})(?:[-\N{EN DASH}](\d\d|\d{4}))?")


class Historical(Spec):
    """Test on the history alone."""

    type: Literal["historical"] = "historical"
    """`historical`: only the history as it ran."""


class Rolling(Spec):
    """Also every window of the horizon that starts on a rebalancing date."""

    type: Literal["rolling"]
    """`rolling`: also every window of `horizon_years`."""
    horizon_years: float = Field(10, gt=0, le=100)
    """Length of each window, in years."""


class Bootstrapped(Spec):
    """Paths from the stationary bootstrap of the tested rows."""

    type: Literal["bootstrap"]
    """`bootstrap`: paths made of resampled blocks of the history."""
    horizon_years: float = Field(10, gt=0, le=100)
    """Length of each path, in years."""
    paths: int = Field(2000, ge=100, le=100_000)
    """How many paths to draw."""
    block_size: BlockSize | None = None
    """Mean block length, in periods. By default, estimated from the tested rows."""
    assumptions: Assumptions | None = None
    """Expected returns and volatilities for these paths, in place of the history's."""


class OwnPaths(Spec):
    """Every path of a scenario set."""

    type: Literal["paths"]
    """`paths`: the paths of a data set that was uploaded with `path_column`."""
    dataset: Name | None = None
    """Id of the scenario set, where `data.dataset` is a history. By default, `data.dataset`."""
    horizon_years: float | None = Field(None, gt=0, le=200)
    """How much of each path to use, in years. By default all of it."""
    assumptions: Assumptions | None = None
    """Expected returns and volatilities for these paths, in place of their own."""


class Episode(Spec):
    """A stretch of the history, which each strategy enters afresh with the initial wealth."""

    type: Literal["episode"] = "episode"
    """`episode`: the history from `start` to `end`, which may lie outside the tested dates."""
    start: str | int | None = None
    """First period, as in `data.start`. A name such as 2008 or 1973-74 gives it by default."""
    end: str | int | None = None
    """Last period, inclusive. A name such as 2008 or 1973-74 gives it by default."""


def years_in_name(name: str) -> tuple[str, str] | tuple[None, None]:
    """The first and last years of an episode called 2008, 1973-74 or 2000-2002."""
    if found := _YEARS.fullmatch(name):
        first, last = found[1], found[2] or found[1]
        # 2008-09 may be two years or one month, so it says neither.
        if len(last) == 4 or int(last) > 12:
            return first, first[: 4 - len(last)] + last
    return None, None


Mode = Annotated[
    Historical | Rolling | Bootstrapped | OwnPaths,
    Field(discriminator="type"),
    default_type("historical"),
]
Stress = Annotated[
    Episode | Bootstrapped | OwnPaths, Field(discriminator="type"), default_type("episode")
]
