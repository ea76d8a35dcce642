"""A backtest's opening money and holdings, cash flows and costs: its own, or its policies'."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from outpace.errors import InvalidRequestError, name_some
from outpace.specs.backtest import DEFAULT_WEALTH, BacktestRequest
from outpace.specs.mandate import CashFlows, Costs
from outpace.specs.parsing import parse
from outpace.specs.policies import RcnnTerms
from outpace.specs.rcnn import RcnnRequest

Mandate = RcnnTerms | RcnnRequest
"""What a stored RCNN was trained with, or what a walk-forward's will be."""

Term = TypeVar("Term", CashFlows, Costs, dict[str, float])


@dataclass(frozen=True)
class Money:
    """What every strategy gets and pays, and what the result should say of where that came from."""

    initial_wealth: float
    initial_weights: dict[str, float]
    cash_flows: CashFlows
    costs: Costs
    warnings: list[str]


def settle_initial_weights(
    request: BacktestRequest, mandates: Mapping[str, Mandate]
) -> dict[str, float]:
    """What every strategy holds before its first trade; empty for cash."""
    if request.initial_weights is not None:
        return request.initial_weights
    own = {name: _held_by(each) for name, each in mandates.items()}
    return _agreed(own, {}, "initial_weights")


def _held_by(mandate: Mandate) -> dict[str, float]:
    return mandate.initial_weights or {}


def settle_money(
    request: BacktestRequest,
    mandates: Mapping[str, Mandate],
    last_trade: float,
    initial_weights: dict[str, float],
) -> Money:
    """Fills in what the request leaves out. `last_trade` is the last time for a payment, in years.

    The warnings depend only on the values, so a worker that is handed them filled in says the same.
    """
    wealth = request.initial_wealth
    if wealth is None:
        funded = (each for each in mandates.values() if each.cash_flows != CashFlows())
        first = next(funded, None) if request.cash_flows is None else None
        wealth = first.initial_wealth if first else DEFAULT_WEALTH
    own_flows = {name: _flows_for(each, wealth, last_trade) for name, each in mandates.items()}
    own_costs = {name: each.costs for name, each in mandates.items()}
    flows = request.cash_flows or _agreed(own_flows, CashFlows(), "cash_flows")
    costs = request.costs or _agreed(own_costs, Costs(), "costs")

    warnings = []
    same = [name for name, own in own_flows.items() if own == flows]
    if same and flows != CashFlows():
        warnings.append(
            f"Every strategy gets the cash flows that {name_some(same)} was trained with: "
            f"{_in_words(flows)}, from an initial wealth of {wealth:,.10g}."
        )
    warnings += [
        f"{name}: it was trained with other cash flows ({_in_words(own)}), so it may hold what "
        "does not suit these."
        for name, own in own_flows.items()
        if own != flows
    ]
    if costs != Costs() and (same := [name for name, own in own_costs.items() if own == costs]):
        warnings.append(f"Every strategy pays the costs that {name_some(same)} was trained with.")
    same = [name for name, each in mandates.items() if _held_by(each) == initial_weights]
    if same and initial_weights:
        warnings.append(
            f"Every strategy starts from the initial weights that {name_some(same)} was trained "
            "with, and pays for its first trade from there."
        )
    return Money(wealth, initial_weights, flows, costs, warnings)


def _flows_for(mandate: Mandate, wealth: float, last_trade: float) -> CashFlows:
    """The mandate's flows in proportion to `wealth`. Each new mandate repeats its payments."""
    scale = wealth / mandate.initial_wealth if wealth and mandate.initial_wealth else 1
    flows, horizon = mandate.cash_flows, mandate.horizon_years

    def scaled(amount: float) -> float:
        return float(f"{scale * amount:.12g}")  # So that the same flows in two units are equal.

    schedule = [
        {"time": time, "amount": scaled(payment.amount)}
        for number in range(math.floor(last_trade / horizon + 1e-9) + 1)
        for payment in flows.schedule
        if (time := number * horizon + payment.time) <= last_trade + 1e-9
    ]
    own: CashFlows = parse(CashFlows, {"per_year": scaled(flows.per_year), "schedule": schedule})
    return own


def _agreed(by_strategy: Mapping[str, Term], default: Term, field: str) -> Term:
    first = next(iter(by_strategy), "")
    if others := [name for name, own in by_strategy.items() if own != by_strategy[first]]:
        raise InvalidRequestError(
            f"{first} and {others[0]} were trained with different {field.replace('_', ' ')}. Give "
            f"{field} to say which every strategy gets, or {{}} for none.",
            f"/{field}",
        )
    return by_strategy.get(first, default)


def _in_words(flows: CashFlows) -> str:
    parts = [f"{flows.per_year:,.10g} a year"] if flows.per_year else []
    count = len(flows.schedule)
    parts += [f"{count} single payment{'s' * (count > 1)}"] if count else []
    return " and ".join(parts) or "none"
