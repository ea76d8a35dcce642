"""The accounting of one step: trading costs, fees, growth and drift."""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled, maximum, where
from outpace.compute.rows import Rows
from outpace.rollout.layout import BORROW_RATE, TRADING_RATE, YEARS
from outpace.rollout.records import Account, FlatNetwork, Scratch, table_row

_NO_TRADE = 1e-6
"""As a share of wealth. A holding that is left alone pays its part of the costs, so is a sale."""


@stage
def owned_share(wealth: Lanes, cash: Lanes) -> Lanes:
    """The holdings as a share of `cash`, the wealth after the cash flow; 0 with no money."""
    return where(cash > 0.0, wealth / cash, 0.0)


@stage
def owned_share_adjoint(owned: Lanes, cash: Lanes, d_owned: Lanes) -> tuple[Lanes, Lanes]:
    """The derivatives for wealth and for cash."""
    d_wealth = where(cash > 0.0, d_owned / cash, 0.0)
    return d_wealth, 0.0 - d_wealth * owned


@stage
def trade(
    network: FlatNetwork, scratch: Scratch, wealth: Lanes, cash: Lanes
) -> tuple[Lanes, Lanes]:
    """What is invested once the trades are paid for, and the price of investing one more unit.

    It solves invested + sum of rate |weight invested - holding wealth| = cash, with each trade on
    the side that it would take without costs.
    """
    budget, price = cash, filled(cash, 1.0)
    for asset in range(network.assets):
        rate = _signed_rate(network, scratch, asset, wealth, cash)
        budget += rate * scratch.holdings[asset] * wealth
        price += rate * scratch.weights[asset]
    return where(cash > 0.0, maximum(budget / price, 0.0), 0.0), price


@stage
def trade_adjoint(
    network: FlatNetwork,
    scratch: Scratch,
    d_scratch: Scratch,
    wealth: Lanes,
    cash: Lanes,
    d_invested: Lanes,
) -> tuple[Lanes, Lanes]:
    """Sets the holdings' derivatives, adds to the weights', and returns wealth's and cash's."""
    invested, price = trade(network, scratch, wealth, cash)
    d_budget, d_wealth = where(invested > 0.0, d_invested / price, 0.0), filled(cash, 0.0)
    for asset in range(network.assets):
        d_cost = d_budget * _signed_rate(network, scratch, asset, wealth, cash)
        d_scratch.weights[asset] -= d_cost * invested
        d_scratch.holdings[asset] = d_cost * wealth
        d_wealth += d_cost * scratch.holdings[asset]
    return d_wealth, d_budget


@stage
def amount_traded(network: FlatNetwork, scratch: Scratch, wealth: Lanes, invested: Lanes) -> Lanes:
    """Purchases plus sales."""
    total = filled(wealth, 0.0)
    for asset in range(network.assets):
        bought = scratch.weights[asset] * invested - scratch.holdings[asset] * wealth
        total += maximum(bought, 0.0 - bought)
    return total


@stage
def _signed_rate(
    network: FlatNetwork, scratch: Scratch, asset: int, wealth: Lanes, cash: Lanes
) -> Lanes:
    rate = table_row(network, TRADING_RATE)[asset]
    buys = (scratch.weights[asset] - _NO_TRADE) * cash > scratch.holdings[asset] * wealth
    return where(buys, filled(cash, rate), -rate)


@stage
def fees(network: FlatNetwork, account: Account, date: Rows, weights: Rows) -> Lanes:
    """The step's management and borrow fees, as a share of the money invested."""
    yearly = filled(weights, account.management)
    if account.pays_borrow:
        rates = table_row(network, BORROW_RATE)
        for asset in range(network.assets):
            yearly += rates[asset] * maximum(0.0 - weights[asset], 0.0)
    return yearly * date[YEARS]


@stage
def fees_adjoint(
    network: FlatNetwork,
    account: Account,
    date: Rows,
    weights: Rows,
    d_weights: Rows,
    d_fees: Lanes,
) -> None:
    if account.pays_borrow:
        rates = table_row(network, BORROW_RATE)
        for asset in range(network.assets):
            d_weights[asset] -= where(
                weights[asset] < 0.0, d_fees * date[YEARS] * rates[asset], 0.0
            )


@stage
def grow(wealth: Lanes, rate: Lanes) -> Lanes:
    """Equation 5.7 with limited liability: wealth stops at 0."""
    return maximum(wealth + wealth * rate, 0.0)


@stage
def grow_adjoint(wealth: Lanes, rate: Lanes, d_grown: Lanes) -> tuple[Lanes, Lanes]:
    d_grown = where(grow(wealth, rate) > 0.0, d_grown, 0.0)
    return d_grown + d_grown * rate, d_grown * wealth


@stage
def drift(
    network: FlatNetwork, scratch: Scratch, returns: Rows, gross: Lanes, grown: Lanes
) -> None:
    """The weights at the end of the step; all 0 with no money. Fees are paid from all alike."""
    share = where(grown > 0.0, 1.0 / (1.0 + gross), 0.0)
    for asset in range(network.assets):
        scratch.holdings[asset] = scratch.weights[asset] * (1.0 + returns[asset]) * share


@stage
def drift_adjoint(
    network: FlatNetwork,
    scratch: Scratch,
    d_scratch: Scratch,
    returns: Rows,
    gross: Lanes,
    grown: Lanes,
) -> None:
    """Adds to the weights' derivatives, from those of the holdings that they drift to."""
    share, d_share = where(grown > 0.0, 1.0 / (1.0 + gross), 0.0), filled(gross, 0.0)
    for asset in range(network.assets):
        d_share += d_scratch.holdings[asset] * scratch.weights[asset] * (1.0 + returns[asset])
    for asset in range(network.assets):
        direct = d_scratch.holdings[asset] * (1.0 + returns[asset])
        d_scratch.weights[asset] += (direct - d_share * share * returns[asset]) * share
