"""Costs, cash flows, limits and signals, through whole jobs."""

import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.errors import InvalidRequestError
from tests.market_data import BOUNDED, paper_variant
from tests.oracles.dynamic_programme import optimum

NO_HOLDOUT = {"holdout_fraction": 0}


@pytest.mark.parametrize("name", BOUNDED)
def test_limited_problems_are_solved_to_their_optimum(paper_history, name):
    request = paper_variant(0.02, 1.3, 1, test_paths=1_000_000) | {"constraints": BOUNDED[name]}
    found = outpace.run(request, paper_history).result.resampled
    assert found.objective == pytest.approx(optimum(paper_history, request, 12), rel=0.015)


def test_training_with_costs_scores_better_and_trades_less(paper_history):
    request = paper_variant(0.03, 1.3, 1) | {"costs": {"trading_bps": 20}}
    aware, blind = (
        outpace.run(request | {"training": {"ignore_costs": each}}, paper_history).result.resampled
        for each in (False, True)
    )
    assert aware.objective < 0.97 * blind.objective
    assert aware.turnover < blind.turnover


def test_cash_flows_are_not_returns(history, quick_job):
    quick_job |= {"cash_flows": {"per_year": 120}, "horizon_years": 1}
    flat = outpace.run(quick_job, history * 0).result.resampled
    assert (flat.mean_terminal_wealth, flat.median_annual_return) == pytest.approx(
        (220, 0), abs=1e-4
    )
    quick_job |= {"initial_wealth": 0, "cash_flows": {"schedule": [{"time": 0.24, "amount": 7}]}}
    steady = outpace.run(quick_job, history * 0 + 0.01).result.resampled
    assert steady.median_annual_return == pytest.approx(1.01**12 - 1, abs=1e-5)
    assert steady.mean_terminal_wealth == pytest.approx(7 * 1.01**9, rel=1e-5)
    assert steady.ruin_probability == 0


def test_running_out_of_money_is_counted(history, quick_job):
    quick_job |= {
        "data": {"assets": ["stocks"]},
        "benchmark": {"bills": 1},
        "cash_flows": {"per_year": -52},
    }
    quick_job["scenarios"] = {"block_size": 1, "test_paths": 50_000}
    found = outpace.run(quick_job | NO_HOLDOUT, history).result.resampled
    wealth, random = np.full(50_000, 100.0), np.random.default_rng(0)
    for _ in range(24):
        wealth = np.maximum(wealth - 52 / 12, 0) * (1 + random.choice(history["stocks"], 50_000))
    assert found.ruin_probability == pytest.approx(np.mean(wealth == 0), abs=0.01)
    assert 0.1 < found.ruin_probability < 0.99 < found.benchmark_ruin_probability


def test_turnover_cost_drag_and_drift_of_fixed_holdings(history, quick_job):
    fixed = {"stocks": 0.8, "bonds": 0.4, "bills": -0.2}
    quick_job["constraints"] = {"max_long": 1.3, "min_weight": fixed, "max_weight": fixed}
    quick_job["costs"] = {
        "trading_bps": 10,
        "borrow_bps": {"stocks": 0, "bonds": 0, "bills": 50},
        "management_bps": 40,
    }
    result = outpace.run(quick_job | NO_HOLDOUT, history).result
    found, weights = result.resampled, pd.Series(fixed)
    assert result.opening_weights == pytest.approx(fixed)
    assert found.constant_mix_weights == pytest.approx(fixed)
    assert found.constant_mix_objective == pytest.approx(found.objective, rel=1e-4)
    drifts = (((1 + history) * weights).div(1 + history @ weights, axis=0) - weights).abs()
    assert found.turnover == pytest.approx(drifts.sum(axis=1).mean() * 23 / 2, rel=0.03)
    trading = 0.001 * (found.turnover + 1.4 / 2)
    assert found.cost_drag == pytest.approx(trading + 0.2 * 0.005 + 0.004, rel=0.005)
    assert found.drift.breach_share > 0.99
    assert found.drift.p99_excess == pytest.approx(drifts.max(axis=1).quantile(0.99), rel=0.15)


@pytest.fixture
def foretold(history):
    """`next` gives away the coming month's stock return, and `now` only the same month's."""
    return history.assign(
        next=20 + 100 * history["stocks"].shift(-1, fill_value=0), now=-100 * history["stocks"]
    )


@pytest.mark.parametrize("block_size", [1, 6])
def test_a_signal_helps_only_if_it_was_known_beforehand(foretold, quick_job, block_size):
    quick_job |= {
        "scenarios": {"block_size": block_size, "test_paths": 5000},
        "training": {"steps": 200},
    }
    results = {
        signal: outpace.run(
            quick_job | {"signals": [signal]}, foretold, signals=["next", "now"]
        ).result
        for signal in ("next", "now")
    }
    assert results["next"].holdout.objective < 0.1 * results["next"].holdout.constant_mix_objective
    assert results["now"].holdout.objective > 0.7 * results["now"].holdout.constant_mix_objective
    assert results["now"].resampled.trained_on.start == "2000-02-29"


def test_the_live_policy_takes_holdings_and_signals(foretold, quick_job):
    limits = {"max_long": 1.3, "max_weight": {"stocks": 0.9}}
    quick_job |= {
        "signals": ["next"],
        "costs": {"trading_bps": 30},
        "constraints": limits,
        "training": {"steps": 200},
    }
    outcome = outpace.run(quick_job | NO_HOLDOUT, foretold, signals=["next", "now"])
    policy = outpace.load_policy(outcome.policy.to_bytes())

    def ask(of=policy, signal=21, **changes):
        state = {"time": 1, "wealth": 105, "benchmark_wealth": 105, "signals": {"next": signal}}
        state |= {"holdings": {"stocks": 0.6, "bonds": 0.4}} | changes
        return of.allocate({"states": [state]}).allocations[0]

    assert ask() == ask(outcome.policy) == ask(holdings={"bonds": 42, "stocks": 63})
    assert ask(signal=26).weights["stocks"] > ask(signal=14).weights["stocks"] + 0.5
    assert ask(holdings={"bills": 1}).weights != ask().weights
    assert ask(signal=1000).outside_training
    for wrong, cause in (
        ({"holdings": None}, "needs the holdings"),
        ({"holdings": {"gold": 1}}, "gold"),
        ({"signals": {}}, "signals are: next"),
        ({"benchmark_wealth": None}, "needs benchmark_wealth"),
    ):
        with pytest.raises(InvalidRequestError, match=cause):
            ask(**wrong)


def test_stepping_through_the_live_policy_gives_the_tested_wealth(history, quick_job):
    """On a history of one repeated row, every test path is the same."""
    steady, flow = history * 0 + [0.02, -0.01, 0.004], 5
    quick_job |= {
        "costs": {"trading_bps": 50},
        "cash_flows": {"per_year": 12 * flow},
        "regularisation": "none",
    }
    outcome = outpace.run(quick_job | NO_HOLDOUT, steady)
    held, benchmark, cash, rates = pd.Series(0.0, history.columns), 100, 100, steady.iloc[0]
    for step in range(24):
        wealth, benchmark, cash = held.sum() + cash + flow, benchmark + flow, 0
        state = {
            "time": step / 12,
            "wealth": wealth,
            "benchmark_wealth": benchmark,
            "holdings": held.to_dict(),
        }
        weights, invested = (
            pd.Series(outcome.policy.allocate({"states": [state]}).allocations[0].weights),
            wealth,
        )
        for _ in range(5):
            invested = wealth - 0.005 * (weights * invested - held).abs().sum()
        held, benchmark = weights * invested * (1 + rates), benchmark * 1.008
    assert outcome.result.resampled.mean_terminal_wealth == pytest.approx(held.sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("changes", "pointer", "cause"),
    [
        ({"initial_wealth": 0}, "/initial_wealth", "no money"),
        ({"cash_flows": {"per_year": 1e18}}, "/cash_flows", "larger unit"),
        (
            {"cash_flows": {"schedule": [{"time": 2, "amount": 1}]}},
            "/cash_flows/schedule/0/time",
            "last rebalancing",
        ),
        ({"costs": {"trading_bps": {"stocks": 5}}}, "/costs/trading_bps", "none for bills, bonds"),
        ({"costs": {"trading_bps": -1}}, "/costs/trading_bps", "greater than or equal to 0"),
        (
            {"constraints": {"max_weight": {"stocks": 60}}},
            "/constraints/max_weight/stocks",
            "less than or equal",
        ),
        ({"constraints": {"min_weight": {"gold": 0}}}, "/constraints/min_weight", "gold"),
        ({"constraints": {"min_weight": 0.4}}, "/constraints", "minima total 120%"),
        ({"benchmark": None}, "/benchmark", "needs a benchmark"),
        ({"objective": {"type": "sharpe"}}, "/objective/type", "mean_cvar"),
        ({"objective": {"type": "mean_variance", "beta": 0.1}}, "/objective/beta", "Unknown field"),
        (
            {"objective": {"type": "terminal_shortfall", "beta": 0, "target": 1}},
            "/objective",
            "not both",
        ),
        ({"signals": ["vix"]}, "/signals", "vix"),
        ({"data": {"assets": ["stocks", "now"]}}, "/data/assets", "signals, not returns"),
        ({"regularisation": {"shrinkage": 2}}, "/regularisation/shrinkage", "less than or equal"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(foretold, quick_job, changes, pointer, cause):
    with pytest.raises(InvalidRequestError, match=cause) as refusal:
        outpace.run(quick_job | changes, foretold, signals=["next", "now"])
    assert [error.pointer for error in refusal.value.errors] == [pointer]
