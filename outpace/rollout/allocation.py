"""The policy's decision at given states, in float64, on one thread and without torch."""

from typing import Any, NamedTuple

import numpy as np

from outpace.arrays import Floats
from outpace.compute.jit import kernel, stage
from outpace.compute.lanes import filled
from outpace.compute.rows import lane_rows, skip
from outpace.compute.tiles import LANES, tiles_for
from outpace.compute.work_items import WorkItem, date_rows
from outpace.mandate.costs import CostRates
from outpace.rollout.arguments import as_network, asset_table, check_fit, scratch_rows, shape_of
from outpace.rollout.bands import band_widths
from outpace.rollout.decision import observe, propose, settle
from outpace.rollout.layers import LOG2_E, logistic
from outpace.rollout.layout import HOLDING_SCALE, Architecture
from outpace.rollout.records import FlatNetwork, Scratch, calendar_width, carve_scratch


class Decisions(NamedTuple):
    """Each has a column for each state. Without bands, `aims` are `weights` and `widths` are 0."""

    features: Floats
    weights: Floats
    aims: Floats
    widths: Floats


def allocate(
    architecture: Architecture, parameters: Floats, dates: Floats, states: Floats
) -> Decisions:
    """What the network sees and chooses at each state.

    `dates` holds each state's row of the calendar. The rows of `states` are wealth and benchmark
    wealth after any cash flow, the signals, and the holdings if the network has bands or blends.
    """
    check_fit(architecture, parameters, dates)
    features, assets, count = architecture.features, architecture.assets, states.shape[1]
    if len(states) != features - 1 + assets * architecture.banded:
        raise ValueError("The states do not fit the network.")
    if architecture.blends:
        states = np.vstack([states[:-assets], HOLDING_SCALE * states[-assets:], states[-assets:]])
    width = dates.shape[1]
    given = np.zeros((width + features - 1 + assets, tiles_for(count) * LANES))
    given[:width, :count], given[width : width + len(states), :count] = dates.T, states
    answers = np.zeros((features + 3 * assets, given.shape[1]))
    _allocate(
        np.array(parameters, np.float64),
        architecture.sizes,
        asset_table(architecture, CostRates()),
        shape_of(architecture),
        architecture.blends,
        given,
        answers,
        np.empty((len(given) + scratch_rows(architecture), LANES)),
    )
    return Decisions(*np.split(answers[:, :count], features + assets * np.arange(3)))


@stage
def _blend(network: FlatNetwork, scratch: Scratch) -> None:
    """Stays part of the way with the holdings, by the sigmoid of the last output."""
    stay = logistic(scratch.outputs[network.sizes[network.depth] - 1] * -LOG2_E)
    invested = filled(stay, 0.0)
    for asset in range(network.assets):
        invested += scratch.holdings[asset]
    for asset in range(network.assets):
        aim = scratch.proposed[asset]
        scratch.proposed[asset] = aim + stay * (scratch.holdings[asset] - invested * aim)


@kernel
def _allocate(
    parameters: Floats,
    sizes: Any,
    table: Floats,
    shape: Any,
    blends: bool,
    states: Floats,
    answers: Floats,
    memory: Floats,
) -> None:
    """A column of `states` holds a calendar row, wealth, the benchmark's, signals and holdings."""
    network = as_network(parameters, sizes, table, shape)
    scratch, date = carve_scratch(lane_rows(memory, None), network)
    money, features = skip(date, calendar_width(network)), sizes[0]
    for tile in range(states.shape[1] // LANES):
        item = WorkItem(tile, 0, None)
        given, answer = date_rows(states, item), date_rows(answers, item)
        for row in range(len(states)):
            date[row] = given.rows[row * given.stride]
        for asset in range(network.assets):
            scratch.holdings[asset] = money[2 + network.signals + asset]
        observe(network, date, money[0], money[1], skip(money, 2), scratch)
        propose(network, scratch, False)
        if blends:
            _blend(network, scratch)
        settle(network, scratch, filled(money, 1.0))
        for feature in range(features):
            answer.rows[feature * answer.stride] = scratch.units[feature]
        for asset in range(network.assets):
            row, part = (features + asset) * answer.stride, network.assets * answer.stride
            answer.rows[row], answer.rows[row + part] = scratch.weights[asset], scratch.aims[asset]
            if network.banded:
                answer.rows[row + 2 * part] = band_widths(network, scratch)[asset]
