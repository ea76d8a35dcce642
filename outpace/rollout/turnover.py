"""The turnover that a budget limits, and its adjoint."""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled, maximum, where
from outpace.compute.rows import Rows
from outpace.rollout.layout import FUNDED_YEARS, TRADED, YEARS
from outpace.rollout.records import FlatNetwork, Scratch


@stage
def add_turnover(
    network: FlatNetwork, scratch: Scratch, date: Rows, owned: Lanes, cash: Lanes, totals: Rows
) -> None:
    """Adds purchases plus sales, as a share of `cash`, and the step's years if there is money.

    `owned` is the holdings' share of `cash`. The sales that pay for the trades are left out.
    """
    traded = filled(cash, 0.0)
    for asset in range(network.assets):
        bought = scratch.weights[asset] - scratch.holdings[asset] * owned
        traded += maximum(bought, 0.0 - bought)
    totals[TRADED] += _if_invested(network, scratch, cash, traded)
    totals[FUNDED_YEARS] += where(cash > 0.0, filled(cash, date[YEARS]), 0.0)


@stage
def turnover_adjoint(
    network: FlatNetwork,
    scratch: Scratch,
    d_scratch: Scratch,
    owned: Lanes,
    cash: Lanes,
    d_traded: Lanes,
) -> Lanes:
    """Adds to the weights' and the holdings' derivatives, and returns that of `owned`."""
    d_traded, d_owned = _if_invested(network, scratch, cash, d_traded), filled(cash, 0.0)
    for asset in range(network.assets):
        held = scratch.holdings[asset]
        d_bought = where(scratch.weights[asset] > held * owned, d_traded, 0.0 - d_traded)
        d_scratch.weights[asset] += d_bought
        d_scratch.holdings[asset] -= d_bought * owned
        d_owned -= d_bought * held
    return d_owned


@stage
def _if_invested(network: FlatNetwork, scratch: Scratch, cash: Lanes, value: Lanes) -> Lanes:
    """`value`, or 0 for a ruined fund and for a first purchase from cash."""
    held = filled(cash, 0.0)
    for asset in range(network.assets):
        held += scratch.holdings[asset]
    return where(cash * held > 0.0, value, 0.0)
