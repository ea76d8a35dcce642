"""A comparison is made on one period, on equal terms, and whatever the cash flows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import outpace
from outpace.errors import InvalidRequestError
from tests.report.reading import Reading, shown

MIX = {"stocks": 0.6, "bonds": 0.4}
RCNN = {
    "kind": "rcnn",
    "benchmark": MIX,
    "horizon_years": 5,
    "scenarios": {"train_paths": 200, "test_paths": 100, "block_size": 1},
    "training": {"steps": 20},
    "holdout_fraction": 0,
    "seed": 1,
}
RETIREE = {"initial_wealth": 1000, "cash_flows": {"per_year": -45}, "costs": {"trading_bps": 20}}
POLICY = {"type": "policy", "policy": "p"}


def holding(**weights):
    return {"type": "constant", "weights": weights}


def compare(frame, strategies, policies=None, **fields):
    request = {"kind": "backtest", "strategies": strategies, "seed": 1} | fields
    return outpace.run(request, frame, policies=policies)


def trained(data, **changes):
    return outpace.run(RCNN | changes, data).policy


def time_weighted(performance):
    others = {"turnover", "costs_paid", "span", "drawdowns", "exposure", "calendar_year_returns"}
    return performance.metrics.model_dump(exclude=others)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(per_year=st.floats(-40, 40), kind=st.sampled_from(["constant", "buy_and_hold"]))
def test_cash_flows_change_no_time_weighted_figure(history, per_year, kind):
    terms = {"benchmark": {"bills": 1}, "costs": {"trading_bps": 20}}
    terms["mode"] = {"type": "rolling", "horizon_years": 5}
    plain, flowing = (
        compare(history, {"it": {"type": kind, "weights": MIX}}, **terms, cash_flows=each).result
        for each in ({}, {"per_year": per_year})
    )
    one, other = plain.strategies["it"], flowing.strategies["it"]
    assert time_weighted(other) == pytest.approx(time_weighted(one), rel=1e-9)
    assert time_weighted(flowing.benchmark) == pytest.approx(time_weighted(plain.benchmark))
    assert other.distribution.annual_return.p05 == pytest.approx(one.distribution.annual_return.p05)


def test_a_retiree_of_1966_keeps_the_alpha_of_a_fund_with_no_withdrawals(market_files):
    data = outpace.read(market_files / "us_monthly_real.csv", values="returns")
    plain, retired = (
        compare(
            data,
            {"mix": holding(equal_weight=0.6, tbond_10y=0.4)},
            data={"start": "1966"},
            benchmark={"cap_weight": 1},
            cash_flows={"per_year": each},
        )
        for each in (0, -4.5)
    )
    assert retired.result.benchmark.ruined
    assert retired.result.benchmark.metrics.turnover == pytest.approx(0, abs=1e-9)
    assert retired.result.strategies["mix"].metrics.alpha == pytest.approx(0.014, abs=0.001)
    assert time_weighted(retired.result.strategies["mix"]) == time_weighted(
        plain.result.strategies["mix"]
    )
    verdict = Reading.of(retired).verdict
    assert "clearly" not in verdict.headline
    assert verdict.detail.startswith("The benchmark ran out of money")


def test_a_strategy_that_ran_out_of_money_is_said_to_have_first():
    dates = pd.date_range("2000-01-31", periods=60, freq="ME")
    data = pd.DataFrame({"flat": 0.0, "rising": 0.04, "falling": -0.01}, dates)
    terms = {"benchmark": {"falling": 1}, "cash_flows": {"per_year": -36}}
    alone = compare(data, {"idle": holding(flat=1)}, **terms)
    assert alone.result.warnings[0].startswith("idle: it ran out of money by 2002-10-31.")
    verdict = Reading.of(alone).verdict
    assert (verdict.tone, verdict.headline) == ("bad", "idle ran out of money by 31 Oct 2002")
    both = Reading.of(compare(data, {"idle": holding(flat=1), "busy": holding(rising=1)}, **terms))
    assert both.verdict.detail.startswith("idle ran out of money by 31 Oct 2002.")
    assert both.report.basis.startswith("busy")


def test_a_ruined_policy_is_measured_while_it_had_money(history):
    policies = {"p": trained(history[:"2004"])}
    terms = {"data": {"start": "2005"}, "benchmark": MIX, "cash_flows": {"per_year": -50}}
    outcome = compare(history, {"it": POLICY}, policies, **terms)
    assert outcome.result.strategies["it"].metrics.span.periods < 36
    assert outcome.result.warnings[0].endswith("Its metrics stop there.")
    assert Reading.of(outcome).verdict.headline.startswith("it ran out of money")


def test_a_benchmark_that_loses_everything_does_not_count_as_zero_afterwards(history):
    history["gone"] = history["stocks"].mask(history.index == "2009-12-31", -1)
    whole, until = (
        compare(history, {"it": holding(bonds=1)}, benchmark={"gone": 1}, data={"end": end})
        for end in ("2019", "2009")
    )
    one, other = (each.result.strategies["it"].metrics for each in (whole, until))
    assert (one.alpha, one.tracking_error) == (other.alpha, other.tracking_error)
    assert "no comparison" in Reading.of(whole).verdict.headline


@pytest.fixture
def faded(history):
    """With a fund that leads by far until 2010, and trails after."""
    lead = np.where(history.index.year < 2010, 0.03, -0.004) + history["bills"]
    return history.assign(fund=history[list(MIX)] @ pd.Series(MIX) + lead)


def test_the_winner_is_picked_on_one_period_beside_the_benchmark_of_that_period(faded):
    policies = {
        "p": trained(faded[:"2009"].drop(columns="fund")),
        "early": trained(faded[:"2004"].drop(columns="fund")),
        "seen": trained(faded.drop(columns="fund")),
    }
    strategies = {name: {"type": "policy", "policy": name} for name in policies}
    mode = {"type": "bootstrap", "paths": 100, "horizon_years": 2}
    outcome = compare(
        faded, strategies | {"fund": holding(fund=1)}, policies, benchmark=MIX, mode=mode
    )
    later = compare(faded, {"fund": holding(fund=1)}, benchmark=MIX, data={"start": "2010"}).result
    result, reading = outcome.result, Reading.of(outcome)
    for whole, part in (
        (result.strategies["fund"], later.strategies["fund"]),
        (result.benchmark, later.benchmark),
    ):
        assert whole.common_period.span == part.metrics.span
        assert whole.common_period.sharpe == pytest.approx(part.metrics.sharpe)
    assert reading.report.basis.partition(", ")[0] in ("p", "early")
    assert "Jan 2010 to Dec 2019" in reading.report.basis
    note = reading.report.tiles[0].note.removeprefix("Benchmark ")
    assert shown(note) == pytest.approx(later.benchmark.metrics.annual_return, abs=5e-4)
    assert reading.rows("Performance")[-1][:2] == ["Benchmark", note]
    assert "p: the resampled paths draw on its training years" in " ".join(result.warnings)
    assert "training years of p, early, seen" in reading.html

    stored = Reading.without(outcome, "common_period")
    assert stored.report.basis == "p, Jan 2010 to Dec 2019, after costs"


def test_a_policy_brings_its_cash_flows_and_costs_to_every_strategy(history):
    policies, strategies = {"p": trained(history, **RETIREE)}, {"it": POLICY, "mix": holding(**MIX)}
    taken = compare(history, strategies, policies, benchmark=MIX)
    assert taken.result == compare(history, strategies, policies, benchmark=MIX, **RETIREE).result
    assert taken.result == outpace.run(taken.request, history, policies=policies).result
    assert (taken.request.cash_flows.per_year, taken.request.costs.trading_bps) == (-45, 20)
    said = " ".join(taken.result.warnings)
    assert (
        "cash flows that it was trained with: -45 a year, from an initial wealth of 1,000" in said
    )
    assert "costs that it was trained with" in said

    larger = compare(history, strategies, policies, initial_wealth=2e6)
    assert larger.request.cash_flows.per_year == -90_000
    assert larger.result.strategies["it"].weights["stocks"] == pytest.approx(
        taken.result.strategies["it"].weights["stocks"]
    )

    free = compare(history, strategies, policies, cash_flows={}, costs={})
    assert (free.request.initial_wealth, free.result.strategies["it"].metrics.costs_paid) == (
        100,
        0,
    )
    assert "it was trained with other cash flows (-4.5 a year)" in " ".join(free.result.warnings)


@pytest.mark.parametrize("mode", [{}, {"type": "rolling", "horizon_years": 1}])
def test_a_policys_single_payments_recur_with_each_mandate_until_the_test_ends(history, mode):
    policies = {"p": trained(history, cash_flows={"schedule": [{"time": 3, "amount": 10}]})}
    outcome = compare(history[:"2011"], {"it": POLICY}, policies, mode=mode)
    assert [each.time for each in outcome.request.cash_flows.schedule] == [3, 8]


def test_a_walk_forward_brings_its_jobs_cash_flows(history):
    strategy = {"type": "walk_forward", "job": RCNN | RETIREE, "refits_per_year": 0.05}
    assert compare(history, {"it": strategy}).request.cash_flows.per_year == -45


def test_policies_that_disagree_are_asked_about(history):
    policies = {
        "p": trained(history, **RETIREE),
        "smaller": trained(
            history, **RETIREE | {"initial_wealth": 100, "cash_flows": {"per_year": -4.5}}
        ),
        "saver": trained(history, cash_flows={"per_year": 5}),
    }

    def pair(other, **fields):
        strategies = {"a": POLICY, "b": {"type": "policy", "policy": other}}
        return compare(history, strategies, policies, **fields).request

    assert pair("smaller").cash_flows.per_year == -45
    for fields, pointer in ({}, "/cash_flows"), ({"cash_flows": {}}, "/costs"):
        with pytest.raises(InvalidRequestError, match="a and b were trained with different") as no:
            pair("saver", **fields)
        assert no.value.errors[0].pointer == pointer
    assert pair("saver", cash_flows={}, costs={}).cash_flows.per_year == 0
