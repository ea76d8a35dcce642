"""A live mandate, against its backtest and against sums done by hand."""

import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.data.samples import SAMPLES
from outpace.errors import InvalidRequestError

DATA = "sample-us-factors"
JOB = {
    "kind": "rcnn",
    "data": {"dataset": DATA},
    "benchmark": {"market": 0.7, "bills": 0.3},
    "horizon_years": 2,
    "scenarios": {"train_paths": 3000, "test_paths": 2000},
    "training": {"steps": 60},
    "holdout_fraction": 0,
    "seed": 1,
}
FUNDS = {
    "plain": {},
    "pension": {
        "initial_weights": {"market": 0.4, "bills": 0.6},
        "costs": {"trading_bps": 20, "borrow_bps": 40, "management_bps": 30},
        "cash_flows": {"per_year": -6, "schedule": [{"time": 0.5, "amount": 20}]},
        "constraints": {"max_long": 1.3, "max_weight": 0.9},
        "signals": ["bills"],
        "built_in_signals": ["trend"],
    },
    "saver": {
        "initial_wealth": 0,
        "cash_flows": {"per_year": 120},
        "costs": {"trading_bps": 20},
        "rebalances_per_year": 4,
        "objective": {"type": "terminal_shortfall", "target": 270},
    },
}


@pytest.fixture(scope="module")
def outcomes():
    return {name: outpace.run(JOB | changes) for name, changes in FUNDS.items()}


@pytest.fixture(scope="module")
def returns():
    return SAMPLES[DATA].panel().to_frame()


def ask(outcome, data=None, start="2008-01", end=None, **request):
    mandate = {"start": start, "end": end} | request.pop("mandate", {})
    policy = outpace.load_policy(outcome.policy.to_bytes())
    return policy.allocate({"mandate": mandate, **request}, data).allocations[0]


@pytest.mark.parametrize(("fund", "wealth"), [("plain", 100), ("pension", 5e6), ("saver", 0)])
def test_stepping_through_a_year_equals_the_backtest(outcomes, returns, fund, wealth):
    outcome, money = outcomes[fund], {"initial_wealth": wealth} if wealth else {}
    request = {
        "kind": "backtest",
        "data": {"dataset": DATA, "start": "2008-01", "end": "2009-03"},
        "strategies": {"it": {"type": "policy", "policy": "p"}},
        "benchmark": JOB["benchmark"],
        "rebalances_per_year": outcome.request.rebalances_per_year,
    }
    result = outpace.run(request | money, policies={"p": outcome.policy}).result
    run, first = result.strategies["it"], len(returns.loc[:"2007"])
    chosen = pd.DataFrame(run.weights)
    for month in range(13):
        past = returns.iloc[: first + month]
        answer = ask(outcome, past, **money)
        status = answer.mandate
        assert (status.time, status.periods) == (pytest.approx(month / 12), month)
        assert status.wealth - status.cash_flow == pytest.approx(run.wealth[month], rel=1e-9)
        expected = result.benchmark.wealth[month] + status.cash_flow
        assert status.benchmark_wealth == pytest.approx(expected, rel=1e-9)
        assert status.rebalances_now == (fund != "saver" or month % 3 == 0)
        if not status.rebalances_now:
            continue
        assert answer.weights == pytest.approx(chosen.iloc[month].to_dict(), abs=1e-8)
        if month:  # The fund's own books give the same answer.
            grown = chosen.iloc[month - 1] * (1 + past.iloc[-1][chosen.columns])
            held = run.wealth[month] * grown / grown.sum()
            state = {"wealth": status.wealth, "holdings": held.to_dict()}
            own = ask(outcome, past, states=[state], **money)
            assert own.weights == pytest.approx(answer.weights, abs=1e-8)


def test_every_way_to_give_the_start_and_the_returns_agrees(outcomes, returns):
    plain, past = outcomes["plain"], returns.loc["2007":"2008-06"]
    expected, lists = ask(plain, end="2008-06", dataset=DATA), past.to_dict("list")
    assert (expected.mandate.periods, expected.mandate.as_of) == (6, "2008-06-30")
    growth = 1 + past.loc["2008"] @ pd.Series(JOB["benchmark"]).reindex(past.columns).fillna(0)
    assert expected.mandate.benchmark_wealth == pytest.approx(100 * growth.prod())
    by_first_day = past.set_axis(past.index.to_period("M").to_timestamp())
    for answer in (
        *(ask(plain, past, start) for start in (2008, "2007-12-31", "2008-01-02")),
        *(ask(plain, by_first_day, start) for start in ("2007-12-31", "2008-01-01")),
        ask(plain, past_returns=lists, past_dates=list(past.index.date)),
        ask(plain, start=13, past_returns=lists),
        ask(plain, start=1, past_returns=past.loc["2008"].to_dict("list")),
    ):
        assert answer.weights == pytest.approx(expected.weights)


def test_it_says_where_the_fund_stands_in_its_forecast(outcomes):
    def status(wealth, end="2008-12", **more):
        request = {"dataset": DATA, "states": [{"wealth": wealth, "holdings": {}}]}
        return ask(outcomes["saver"], end=end, **request, **more).mandate

    quantiles = outcomes["saver"].result.resampled.quantiles
    fan = np.array([each[4] for _, each in quantiles.wealth]) + 30
    between = [fan[0] - 1, fan[:2].mean(), fan[2], fan[3:].mean(), fan[4] + 1]
    found = [status(each).wealth_forecast for each in between]
    positions = ["below_p05", "p05_to_p20", "p20_to_p80", "p80_to_p95", "above_p95"]
    assert [each.position for each in found] == positions
    assert (found[0].p05, found[0].p95) == pytest.approx((fan[0], fan[4]))
    now = status(150)
    assert (now.cash_flow, now.paid_in, now.next_rebalancing) == pytest.approx((30, 150, 1.25))
    assert now.wealth_ratio_forecast.p50 == pytest.approx(quantiles.wealth_ratio.p50[4])
    assert status(30, end="2007-12").wealth_forecast.position == "p20_to_p80"
    assert status(30, end="2008-01").wealth_forecast.p50 == pytest.approx(30, rel=0.02)
    other = status(150, mandate={"cash_flows": {"per_year": 40}})
    assert (other.paid_in, other.wealth_forecast) == (pytest.approx(50), None)


def test_a_fund_that_has_run_out_of_money_is_still_answered(outcomes):
    flows = {"cash_flows": {"per_year": -150}}
    status = ask(outcomes["pension"], end="2008-12", dataset=DATA, mandate=flows).mandate
    assert status.wealth == status.benchmark_wealth == 0


def test_payments_on_one_date_are_not_netted_in_the_totals(outcomes):
    status = ask(outcomes["pension"], end="2008-06", dataset=DATA).mandate
    assert (status.cash_flow, status.paid_in, status.paid_out) == pytest.approx((19.5, 120, 3.5))


def test_returns_that_do_not_cover_the_mandate_are_refused(outcomes, returns):
    past = returns.loc["2008":"2008-06"]
    lists, dates = past.to_dict("list"), list(past.index.date)
    days, holed = list(pd.date_range("2008-01-01", periods=6).date), past.drop(past.index[2])
    for data, request, cause in (
        (None, {}, "needs the returns since its start"),
        (returns, {}, "past the horizon of 2 years"),
        (past, {"start": "2007-12"}, "Returns are missing"),
        (past, {"start": "2009-01"}, "end well before"),
        (past, {"start": "January"}, "not a date"),
        (past, {"states": [{"time": 1}]}, "gives the time"),
        (past, {"past_returns": lists}, "not both"),
        (past.drop(columns="small"), {}, "last 6 returns, oldest first, of small"),
        (returns.loc["2008":"2009"].iloc[::3], {}, "trained on 12 periods a year"),
        (None, {"past_returns": lists}, "no dates"),
        (None, {"past_returns": lists, "past_dates": dates[1:]}, "one date for each"),
        (None, {"past_returns": lists, "past_dates": days}, "too close"),
        (None, {"past_returns": holed.to_dict("list"), "past_dates": holed.index.date}, "missing"),
    ):
        with pytest.raises(InvalidRequestError, match=cause):
            ask(outcomes["plain"], data, **request)
    with pytest.raises(InvalidRequestError, match="last 18 returns"):
        ask(outcomes["pension"], past)
