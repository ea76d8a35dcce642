"""What a backtest's fits may hold, and the awkward columns that they must cope with."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import ledoit_wolf

import outpace
from outpace.backtest import allocators
from outpace.data.samples import SAMPLES
from outpace.errors import InvalidDataError, InvalidRequestError
from outpace.jobs.running import prepare
from outpace.jobs.source import Source
from outpace.specs.backtest import BacktestRequest
from tests.backtest.test_strategies import DEEP, RCNN
from tests.report.reading import Reading

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FILES = Path(__file__).parents[1] / "data" / "files"
TYPES = ["minimum_variance", "markowitz", "black_litterman", "risk_parity", "hrp"]


def allocator(kind, viewed):
    views = [{"weights": {viewed: 1}, "annual_return": 0.05}] * (kind == "black_litterman")
    return {"type": kind, "views": views}


def run(strategy, frame=None, options=None, **fields):
    request = {"kind": "backtest", "strategies": {"it": strategy}, "seed": 1} | fields
    return outpace.run(request, frame, **(options or {}))


def first_weights(outcome):
    return {name: each[0] for name, each in outcome.result.strategies["it"].weights.items()}


@pytest.fixture
def wide():
    """Forty stocks and cash, on 48 months."""
    random = np.random.default_rng(0)
    stocks = random.normal(0.005, 0.04, (48, 1)) + random.normal(0, 0.05, (48, 40))
    frame = pd.DataFrame(stocks, pd.date_range("2000-01-31", periods=48, freq="ME"))
    return frame.add_prefix("s").assign(cash=0.001)


def test_rounded_thirds_are_thirds():
    data = outpace.read(FILES / "thirds.csv", values="returns")
    for third in 0.33333, 0.333:
        outcome = run({"type": "constant", "weights": dict.fromkeys("ABC", third)}, data)
        assert outcome.result.strategies["it"].wealth[-1] == pytest.approx(101, abs=1e-9)
    with pytest.raises(InvalidRequestError, match=r"sum to 0\.99"):
        run({"type": "constant", "weights": dict.fromkeys("ABC", 0.33)}, data)


@pytest.mark.parametrize(
    ("kind", "expected", "within"),
    [
        ("markowitz", {"stocks": 0.63, "gold": 0.37, "cash": 0}, 0.005),
        ("minimum_variance", {"stocks": 0, "gold": 0, "cash": 1}, 1e-5),
        ("risk_parity", {"stocks": 0, "gold": 0, "cash": 1}, 1e-3),
        ("hrp", {"stocks": 0, "gold": 0, "cash": 1}, 1e-5),
    ],
)
def test_a_flat_cash_column_is_an_asset_with_no_risk(kind, expected, within):
    outcome = run({"type": kind}, outpace.read(FILES / "flat_cash.csv", values="returns"))
    assert first_weights(outcome) == pytest.approx(expected, abs=within)


@pytest.mark.parametrize("kind", TYPES)
def test_every_allocator_walks_through_the_years_of_flat_bills(kind):
    strategy = {"type": "walk_forward", "allocator": allocator(kind, "market"), "window_years": 2}
    outcome = run(strategy, data={"dataset": "sample-us-factors", "start": "2010", "end": "2016"})
    np.testing.assert_allclose(pd.DataFrame(outcome.result.strategies["it"].weights).sum(axis=1), 1)


@pytest.mark.parametrize("kind", TYPES)
def test_more_stocks_than_rows_are_shrunk_and_the_result_says_so(wide, kind):
    outcome = run(allocator(kind, "s0") | {"max_weight": 0.2}, wide.assign(twin=wide["s0"]))
    assert max(first_weights(outcome).values()) <= 0.2 + 1e-6
    assert "shrunk" in outcome.result.warnings[0]


def test_the_shrunk_covariance_is_ledoit_and_wolfs_of_the_correlations(wide):
    past = wide.drop(columns="cash")[:36]
    correlations, _ = ledoit_wolf((past - past.mean()) / past.std())
    best = np.linalg.solve(correlations * np.outer(past.std(), past.std()), np.ones(40))
    weights = first_weights(run({"type": "minimum_variance", "max_long": 9}, wide[list(past)]))
    assert [weights[name] for name in past] == pytest.approx(best / best.sum(), abs=1e-4)


def test_a_failed_fit_names_the_users_columns(history, monkeypatch):
    def fail(*_):
        raise ValueError("trouble with ['a1']")

    monkeypatch.setattr(allocators, "_model", fail)
    with pytest.raises(InvalidDataError, match=r"trouble with \['bonds'\]"):
        run({"type": "hrp"}, history)


def test_a_tracker_and_its_baselines_cope_with_flat_cash_and_more_stocks_than_rows(wide):
    data = wide.assign(index=0.9 * wide.iloc[:, :8].mean(axis=1) + 0.0001)
    job = DEEP | {"index": "index", "sizes": [9], "resamples": 10, "seed": 1}
    (point,) = outpace.run(job, data).result.frontier
    assert point.baselines.top_k.tracking_error < 1e-6
    assert point.tradable.tracking_error < point.baselines.equal_weight.tracking_error


def test_the_estimate_of_work_counts_allocators():
    daily = {"type": "walk_forward", "allocator": {"type": "hrp"}, "refits_per_year": 52}
    source = Source(lambda _: SAMPLES["sample-sp500"].panel(), None)
    once, weekly = (
        prepare(BacktestRequest(kind="backtest", strategies={"it": each}), source).core_seconds
        for each in (daily["allocator"], daily)
    )
    assert 0 < 500 * once < weekly


@pytest.mark.parametrize("job", [RCNN, DEEP], ids=["rcnn", "deep_portfolio"])
@pytest.mark.parametrize("assets", [["stocks", "bills"], ["stocks", "bonds", "bills"]])
def test_a_walk_forward_job_holds_the_backtests_assets_from_the_default_start(history, job, assets):
    strategy = {"type": "walk_forward", "job": job, "refits_per_year": 0.05}
    outcome = run(strategy, history.assign(gold=history["bonds"] + 0.01), data={"assets": assets})
    assert outcome.request.data.start == "2003-01-31"
    assert set(first_weights(outcome)) == set(assets) - {job.get("index")}


@pytest.mark.parametrize(
    "strategy",
    [
        {"type": "minimum_variance"},
        {"type": "walk_forward", "job": RCNN | {"benchmark": {"debt": 1}}, "refits_per_year": 0.05},
        {"type": "walk_forward", "job": DEEP, "refits_per_year": 0.05},
    ],
)
def test_a_marked_column_is_compared_with_and_not_held(history, strategy):
    data = history.assign(debt=history["bonds"] * 0.01)
    outcome = run(strategy, data, {"benchmarks": ["debt"]}, benchmark={"debt": 1})
    assert "debt" not in first_weights(outcome)


def test_a_marked_column_is_held_only_if_data_assets_names_it():
    index, data = {"type": "buy_and_hold", "weights": {"SP500": 1}}, {"dataset": "sample-sp500"}
    assert "SP500" not in first_weights(run({"type": "minimum_variance"}, data=data))
    with pytest.raises(InvalidRequestError, match=r"SP500.*name it in data\.assets"):
        run(index, data=data)
    assert first_weights(run(index, data=data | {"assets": ["SP500"]})) == {"SP500": 1}


def test_a_result_that_holds_its_own_benchmark_says_so_first(history):
    outcome = run({"type": "minimum_variance"}, history, benchmark={"bills": 1})
    assert outcome.result.warnings[0].startswith("The benchmark itself, bills, is held by it (9")
    verdict = Reading.of(outcome).verdict
    assert verdict.headline == "it mostly holds the benchmark itself"
    assert verdict.detail.startswith("it holds the benchmark itself, bills")
    mixed = run({"type": "minimum_variance"}, history, benchmark={"bills": 0.5, "bonds": 0.5})
    assert mixed.result.warnings == []
