"""Sums that can be done by hand, through the kernel with constant weights."""

import numpy as np
import pytest
import torch

from outpace.mandate.costs import CostRates
from outpace.rcnn.constant_mix import holding_constant
from outpace.rollout.autograd import roll_out
from outpace.rollout.layout import Architecture
from outpace.rollout.passes import Rollout
from tests.rollout.cases import as_paths, plain_calendar


def hold(weights, returns, opening=100.0, flows=0.0, dt=1.0, **costs):
    """The wealth, the benchmark's in a flat market, and the recording of one path."""
    network = Architecture.of_policy(len(weights), (), 1)
    calendar = plain_calendar(len(returns), 3, dt, opening, flows)
    mix = holding_constant(Rollout(network, calendar, CostRates(**costs), opening))
    paths = as_paths(np.pad(np.array(returns, float), [(0, 0), (0, 1)])[:, :, None])
    weights = torch.tensor(weights, dtype=torch.float64)
    fund = roll_out(weights, mix, paths)
    return fund.wealth[:, 0].numpy(), fund.benchmark[:, 0].numpy(), mix.recording(weights, paths)


def test_ruin_is_final_whatever_is_paid_in_later():
    wealth, _, _ = hold([1.3, -0.3], [[-0.5, 1.5], [1, 0]], flows=np.array([0, 50, 0]))
    assert wealth.tolist() == [100, 0, 0]


def test_costs_fall_on_drifted_weights():
    wealth, _, recording = hold([0.5, 0.5], [[0.1, -0.1], [0, 0]])
    assert recording.read("traded")[:, 0, 0] == pytest.approx([1, 0.1])
    wealth, _, _ = hold([0.5, 0.5], [[0.1, -0.1], [0, 0]], trading=0.002)
    assert wealth[2] / wealth[1] == pytest.approx(1 - 0.002 * 0.1)


def test_fees_come_out_of_the_money_invested():
    wealth, benchmark, _ = hold([0.6, 0.4], [[0, 0]], opening=100_000, trading=0.001)
    assert wealth[1] == pytest.approx(99_900.10, abs=0.005)
    assert benchmark[1] == 100_000


def test_the_borrow_fee_falls_on_shorts():
    wealth, _, recording = hold([1.3, -0.3], [[0, 0]], borrow=np.array([0.5, 0.003]))
    assert 100 - wealth[1] == pytest.approx(0.09)
    assert recording.read("paid")[0, 0, 0] == pytest.approx(0.0009)


def test_the_management_fee_accrues_by_the_step():
    wealth, _, _ = hold([1], [[0]] * 12, dt=1 / 12, management=0.012)
    assert wealth[-1] == pytest.approx(100 * 0.999**12)


def test_cash_flows_reach_the_fund_and_the_benchmark_alike():
    wealth, benchmark, _ = hold([1], [[0]] * 12, flows=10.0)
    assert wealth[-1] == benchmark[-1] == 220


def test_starting_from_nothing_is_not_ruin_but_running_out_is():
    wealth, _, _ = hold([1], [[0]] * 5, opening=0.0, flows=np.array([0, 10, 5, -20, 30, 0]))
    assert wealth.tolist() == [0, 0, 10, 15, 0, 0]
