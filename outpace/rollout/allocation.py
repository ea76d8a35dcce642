"""The policy's decision at given states, in float64, on one thread and without torch."""

from typing import Any

import numpy as np

from outpace.arrays import Floats
from outpace.compute.jit import kernel
from outpace.compute.rows import lane_rows, skip
from outpace.compute.tiles import LANES, tiles_for
from outpace.compute.work_items import WorkItem, date_rows
from outpace.mandate.costs import CostRates
from outpace.rollout.arguments import as_network, asset_table, check_fit, scratch_rows, shape_of
from outpace.rollout.decision import decide, observe
from outpace.rollout.layout import Architecture
from outpace.rollout.records import calendar_width, carve_scratch


def allocate(
    architecture: Architecture, parameters: Floats, dates: Floats, states: Floats
) -> tuple[Floats, Floats]:
    """The features (features, states) and the weights (assets, states).

    `dates` holds each state's row of the calendar. The rows of `states` are wealth and benchmark
    wealth after any cash flow, the signals, and the holdings if the network sees them.
    """
    check_fit(architecture, parameters, dates)
    features, count, width = architecture.features, states.shape[1], dates.shape[1]
    if len(states) != features - 1:
        raise ValueError("The states do not fit the network.")
    given = np.zeros((width + len(states), tiles_for(count) * LANES))
    given[:width, :count], given[width:, :count] = dates.T, states
    answers = np.empty((features + architecture.assets, given.shape[1]))
    _allocate(
        np.array(parameters, np.float64),
        architecture.sizes,
        asset_table(architecture, CostRates()),
        shape_of(architecture),
        given,
        answers,
        np.empty((len(given) + scratch_rows(architecture), LANES)),
    )
    return answers[:features, :count], answers[features:, :count]


@kernel
def _allocate(
    parameters: Floats,
    sizes: Any,
    table: Floats,
    shape: Any,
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
        if network.sees_holdings:
            for asset in range(network.assets):
                scratch.holdings[asset] = money[2 + network.signals + asset]
        observe(network, date, money[0], money[1], skip(money, 2), scratch)
        decide(network, scratch, False)
        for feature in range(features):
            answer.rows[feature * answer.stride] = scratch.units[feature]
        for asset in range(network.assets):
            answer.rows[(features + asset) * answer.stride] = scratch.weights[asset]
