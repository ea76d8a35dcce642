"""The wealth step and its adjoint.

A step is: the cash flow arrives; the policy sees the state and picks weights; trading costs come
out; assets grow and fees accrue. Wealth is recorded at the end, before the next cash flow.
"""

from typing import NamedTuple

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled
from outpace.compute.rows import Rows, skip
from outpace.compute.vectors import dot
from outpace.rollout.cash_flow import receive, receive_adjoint
from outpace.rollout.decision import (
    observe,
    observe_adjoint,
    propose,
    propose_adjoint,
    settle,
    settle_adjoint,
)
from outpace.rollout.money import (
    drift_adjoint,
    fees,
    fees_adjoint,
    grow,
    grow_adjoint,
    owned_share,
    owned_share_adjoint,
    trade,
    trade_adjoint,
)
from outpace.rollout.records import (
    Account,
    FlatNetwork,
    Scratch,
)
from outpace.rollout.turnover import turnover_adjoint


class Step(NamedTuple):
    """The money at each point of a step, and what the adjoints need of its decision."""

    cash: Lanes
    invested: Lanes
    gross: Lanes
    fees: Lanes
    grown: Lanes
    slope: Lanes
    owned: Lanes
    shorts: tuple[Lanes, Lanes]


@stage
def take_step(
    network: FlatNetwork,
    account: Account,
    date: Rows,
    period: Rows,
    wealth: Lanes,
    benchmark: Lanes,
    scratch: Scratch,
    hidden_known: bool,
) -> Step:
    """One step from `wealth`. `hidden_known` says that `scratch` already holds the hidden units."""
    cash, signals = receive(date, wealth), skip(period, network.assets + 1)
    slope = observe(network, date, cash, receive(date, benchmark), signals, scratch)
    propose(network, scratch, hidden_known)
    owned = owned_share(wealth, cash) if holdings_matter(network, account) else cash
    shorts = settle(network, scratch, owned)
    invested = trade(network, scratch, wealth, cash)[0] if account.pays_trading else cash
    gross = dot(scratch.weights, period, network.assets)
    charged = fees(network, account, date, scratch.weights)
    grown = grow(invested, gross - charged)
    return Step(cash, invested, gross, charged, grown, slope, owned, shorts)


@stage
def take_step_adjoint(
    network: FlatNetwork,
    account: Account,
    date: Rows,
    period: Rows,
    wealth: Lanes,
    step: Step,
    d_grown: Lanes,
    d_traded: Lanes,
    scratch: Scratch,
    d_scratch: Scratch,
    d_parameters: Rows,
) -> Lanes:
    """Adds to `d_parameters`, carries the holdings' derivatives back, and returns wealth's."""
    d_cash, d_rate = grow_adjoint(step.invested, step.gross - step.fees, d_grown)
    for asset in range(network.assets):
        d_scratch.weights[asset] = d_rate * period[asset]
    fees_adjoint(network, account, date, scratch.weights, d_scratch.weights, 0.0 - d_rate)
    d_wealth = d_owned = filled(wealth, 0.0)
    if holdings_matter(network, account):
        drift_adjoint(network, scratch, d_scratch, period, step.gross, step.grown)
        d_wealth, d_cash = trade_adjoint(network, scratch, d_scratch, wealth, step.cash, d_cash)
    if account.counts_trades:
        d_owned = turnover_adjoint(network, scratch, d_scratch, step.owned, step.cash, d_traded)
    d_owned += settle_adjoint(network, scratch, d_scratch, step.owned, step.shorts)
    if holdings_matter(network, account):
        d_before, d_after = owned_share_adjoint(step.owned, step.cash, d_owned)
        d_wealth, d_cash = d_wealth + d_before, d_cash + d_after
    propose_adjoint(network, d_parameters, scratch, d_scratch)
    d_cash += observe_adjoint(d_scratch, step.slope)
    return d_wealth + receive_adjoint(step.cash, d_cash)


@stage
def holdings_matter(network: FlatNetwork, account: Account) -> int:
    """Whether a step depends on the weights that the last one drifted to."""
    return account.pays_trading or account.counts_trades or network.banded
