"""Trading costs and fees, as decimal rates by asset."""

from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats
from outpace.errors import InvalidRequestError, name_some
from outpace.mandate.limits import require_held
from outpace.specs.mandate import Costs, Rate


@dataclass(frozen=True, eq=False)
class CostRates:
    """Decimal rates: per unit traded, and yearly on shorts and on wealth. One or one an asset."""

    trading: Floats | float = 0.0
    borrow: Floats | float = 0.0
    management: float = 0.0


def read_costs(given: Costs, assets: list[str]) -> CostRates:
    """In the order of `assets`."""

    def decimals(rate: Rate, field: str) -> Floats:
        if not isinstance(rate, dict):
            return np.full(len(assets), rate / 1e4)
        require_held(rate, assets, f"/costs/{field}")
        if missing := sorted(set(assets) - set(rate)):
            raise InvalidRequestError(
                f"Give every asset a figure, 0 if free; there is none for {name_some(missing)}.",
                f"/costs/{field}",
            )
        return np.array([rate[name] / 1e4 for name in assets])

    trading, borrow = (
        decimals(given.trading_bps, "trading_bps"),
        decimals(given.borrow_bps, "borrow_bps"),
    )
    return CostRates(trading, borrow, given.management_bps / 1e4)
