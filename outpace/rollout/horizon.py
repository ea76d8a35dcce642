"""A tile of paths taken through every step to the horizon, and back.

The backward pass takes each step again from the recorded wealth, holdings and any hidden units.
The rest is cheaper to compute than to write out and read back.
"""

from typing import NamedTuple

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled, where
from outpace.compute.rows import Rows, prefetch, skip
from outpace.compute.vectors import clear_rows, copy_rows
from outpace.compute.work_items import DateRows
from outpace.mandate.fund import BENCHMARK_DEVIATIONS
from outpace.rollout.cash_flow import receive
from outpace.rollout.deviations import add_deviation, deviation_adjoint
from outpace.rollout.layout import INITIAL_WEIGHT, TOTALS, TRADED, Detail
from outpace.rollout.money import amount_traded, drift, grow
from outpace.rollout.records import (
    Account,
    FlatNetwork,
    OutputGradients,
    Scratch,
    calendar_width,
    carve_scratch,
    channels,
    table_row,
)
from outpace.rollout.step import Step, holdings_matter, take_step, take_step_adjoint
from outpace.rollout.turnover import add_turnover

_EVERYTHING = int(Detail.EVERYTHING)


class TileArrays(NamedTuple):
    """One tile's inputs and outputs.

    `record` has `record_width` rows for each step. For a backward pass, its last `hidden_kept` are
    hidden units, and any before them are holdings.
    """

    calendar: Rows
    returns: Rows
    steps: int
    wealths: DateRows
    benchmarks: DateRows
    record: Rows
    record_width: int
    hidden_kept: int


@stage
def run_forward(
    network: FlatNetwork,
    account: Account,
    tile: TileArrays,
    detail: int,
    sums: DateRows,
    memory: Rows,
) -> None:
    """Equations 5.6 to 5.10: fills the wealth paths, the totals and the record."""
    scratch, totals = carve_scratch(memory, network)
    assets, wealths, benchmarks = network.assets, tile.wealths, tile.benchmarks
    wealth = benchmark = filled(memory, account.opening)
    wealths.rows[0], benchmarks.rows[0] = wealth, benchmark
    _recall_holdings(network, tile, 0, scratch.holdings)
    clear_rows(totals, TOTALS)
    for index in range(tile.steps):
        # These rows lie too far apart for the processor to see the next one coming.
        prefetch(wealths.rows, (index + 1) * wealths.stride)
        prefetch(benchmarks.rows, (index + 1) * benchmarks.stride)
        date, next_date, period = _inputs(network, tile, index)
        step = take_step(network, account, date, period, wealth, benchmark, scratch, False)
        if account.counts_trades:
            add_turnover(network, scratch, date, step.owned, step.cash, totals)
        if detail == _EVERYTHING:
            _record_decision(network, scratch, wealth, step, _record(tile, index))
        if detail == _EVERYTHING or holdings_matter(network, account):
            drift(network, scratch, period, step.gross, step.grown)
            copy_rows(scratch.holdings, _record(tile, index), assets if tile.record_width else 0)
        copy_rows(_hidden(network, scratch), _kept_hidden(tile, index), tile.hidden_kept)
        wealth, benchmark = step.grown, grow(receive(date, benchmark), period[assets])
        wealths.rows[(index + 1) * wealths.stride] = wealth
        benchmarks.rows[(index + 1) * benchmarks.stride] = benchmark
        add_deviation(date, next_date, wealth, benchmark, totals)
        add_deviation(date, next_date, benchmark, benchmark, skip(totals, BENCHMARK_DEVIATIONS))
    for row in range(TOTALS):
        sums.rows[row * sums.stride] = totals[row]


@stage
def run_backward(
    network: FlatNetwork,
    account: Account,
    tile: TileArrays,
    d_outputs: OutputGradients,
    d_parameters: Rows,
    memory: Rows,
) -> None:
    """Equations 5.6 to 5.10 in reverse mode."""
    scratch, memory = carve_scratch(memory, network)
    d_scratch, d_totals = carve_scratch(memory, network)
    d_wealth, wealths, benchmarks = _at(d_outputs.final, 0), tile.wealths, tile.benchmarks
    hidden_known = tile.hidden_kept > 0
    clear_rows(d_scratch.holdings, network.assets)
    for row in range(BENCHMARK_DEVIATIONS):
        d_totals[row] = _at(d_outputs.totals, row)
    d_totals[TRADED] = _at(d_outputs.totals, TRADED if account.counts_trades else 0)
    for index in range(tile.steps - 1, -1, -1):
        for each in wealths, benchmarks, d_outputs.wealth:
            prefetch(each.rows, max(index - 1, 0) * each.stride)
        if holdings_matter(network, account):
            _recall_holdings(network, tile, index, scratch.holdings)
        copy_rows(_kept_hidden(tile, index), _hidden(network, scratch), tile.hidden_kept)
        date, next_date, period = _inputs(network, tile, index)
        wealth, benchmark = _at(wealths, index), _at(benchmarks, index)
        step = take_step(network, account, date, period, wealth, benchmark, scratch, hidden_known)
        d_wealth += _at(d_outputs.wealth, index + 1)
        d_wealth += deviation_adjoint(
            date, next_date, step.grown, _at(benchmarks, index + 1), d_totals
        )
        d_wealth = take_step_adjoint(
            network,
            account,
            date,
            period,
            wealth,
            step,
            d_wealth,
            d_totals[TRADED],
            scratch,
            d_scratch,
            d_parameters,
        )


@stage
def _recall_holdings(network: FlatNetwork, tile: TileArrays, index: int, holdings: Rows) -> None:
    if index:
        copy_rows(_record(tile, index - 1), holdings, network.assets)
    else:
        copy_rows(table_row(network, INITIAL_WEIGHT), holdings, network.assets)


@stage
def _record(tile: TileArrays, index: int) -> Rows:
    return skip(tile.record, index * tile.record_width)


@stage
def _hidden(network: FlatNetwork, scratch: Scratch) -> Rows:
    return skip(scratch.units, network.sizes[0])


@stage
def _kept_hidden(tile: TileArrays, index: int) -> Rows:
    return skip(_record(tile, index), tile.record_width - tile.hidden_kept)


@stage
def _at(date_rows: DateRows, date: int) -> Lanes:
    return date_rows.rows[date * date_rows.stride]


@stage
def _inputs(network: FlatNetwork, tile: TileArrays, index: int) -> tuple[Rows, Rows, Rows]:
    """The calendar's rows at the start and the end of a step, and its returns."""
    width, columns = calendar_width(network), network.assets + 1 + network.signals
    date = skip(tile.calendar, index * width)
    return date, skip(date, width), skip(tile.returns, index * columns)


@stage
def _record_decision(
    network: FlatNetwork, scratch: Scratch, wealth: Lanes, step: Step, record: Rows
) -> None:
    """The weights, the features, and the shares of wealth traded and paid; 0 with no money."""
    assets, features = network.assets, network.sizes[0]
    at, per_cash = channels(assets, features), where(step.cash > 0.0, 1.0 / step.cash, 0.0)
    for asset in range(assets):
        record[at.weights + asset] = where(step.cash > 0.0, scratch.weights[asset], 0.0)
    copy_rows(scratch.units, skip(record, at.features), features)
    record[at.traded] = amount_traded(network, scratch, wealth, step.invested) * per_cash
    record[at.paid] = (step.cash - step.invested * (1.0 - step.fees)) * per_cash
