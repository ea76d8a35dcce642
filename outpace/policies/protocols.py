"""What the rest of Outpace may ask of a policy, whatever its kind."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.data.panel import Panel
from outpace.specs import policies as spec

Returns = Panel | pd.DataFrame | None
"""What `outpace.read` gives, or a DataFrame of decimal returns."""


class Policy(Protocol):
    """What a job leaves behind. A new kind also needs a row in `outpace.policies.kinds`."""

    @property
    def terms(self) -> spec.RcnnTerms | spec.ConstantTerms | spec.PayoffTerms:
        """What it was fitted to do, and on which periods."""

    def allocate(
        self, request: spec.AllocationRequest | Mapping[str, Any], data: Returns = None
    ) -> spec.Allocations:
        """The weights, and any orders, at each of the request's states.

        `data` holds the past returns, in place of the request's `dataset`.
        """

    def to_bytes(self) -> bytes:
        """The file that `outpace.load_policy` reads."""


class DynamicPolicy(Policy, Protocol):
    """A policy whose weights depend on the fund's state, so a backtest asks it at every trade."""

    @property
    def terms(self) -> spec.RcnnTerms:
        """Its mandate, which says what a state consists of."""

    def weights_at(self, times: Floats, states: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The weights (assets, states), and which states lie outside training."""


Keep = Callable[[Policy], str]
"""Takes a policy that a job wants stored, and returns the id that it will have."""
