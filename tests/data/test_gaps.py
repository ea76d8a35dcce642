"""What a job does with gaps, and which notes it is warned of."""

import numpy as np
import pytest

import outpace
from outpace.errors import InvalidRequestError

MIX = {"type": "constant", "weights": {"stocks": 0.5, "bonds": 0.5}}


def backtest(panel, strategy=MIX, **data):
    return outpace.run({"kind": "backtest", "data": data, "strategies": {"s": strategy}}, panel)


@pytest.fixture
def gapped(history):
    history.iloc[:2, 1] = history.iloc[200, 1] = np.nan
    return outpace.read(history, values="returns")


def test_a_job_names_the_gaps_and_offers_its_policies(gapped, quick_job):
    with pytest.raises(
        InvalidRequestError, match=r"bonds \(3 from 2000-01-31 to 2016-09-30"
    ) as caught:
        outpace.run(quick_job, gapped)
    assert "trim_dates" in caught.value.detail
    assert "drop_assets" in caught.value.detail


def test_trimming_keeps_the_longest_complete_run(gapped, history):
    outcome, expected = backtest(gapped, gaps="trim_dates"), backtest(history[2:200])
    assert outcome.result.strategies == expected.result.strategies
    assert "trimmed to 2000-03-31 to 2016-08-31, 198 of 240" in outcome.result.warnings[0]


def test_trimming_leaves_a_fit_its_complete_past(gapped, history):
    fitted = {"type": "walk_forward", "allocator": {"type": "risk_parity"}, "refits_per_year": 0.1}
    for start in None, "2010":
        found = backtest(gapped, fitted, gaps="trim_dates", start=start).result
        assert found.strategies == backtest(history[2:200], fitted, start=start).result.strategies


@pytest.mark.parametrize("policy", ["trim_dates", "drop_assets"])
@pytest.mark.parametrize("kind", ["rcnn", "deep_portfolio"])
def test_the_filled_request_gives_the_same_result_and_warning(gapped, quick_job, kind, policy):
    job = quick_job | {"benchmark": {"stocks": 1}, "holdout_fraction": 0}
    if kind == "deep_portfolio":
        job = {
            "kind": kind,
            "index": "stocks",
            "sizes": [1],
            "resamples": 10,
            "market_map": {"type": "markowitz"},
        }
    first = outpace.run(job | {"data": {"gaps": policy}}, gapped)
    assert "bonds (3 from 2000-01-31" in first.result.warnings[-1]
    assert ("bonds" in first.result.model_dump_json(exclude={"warnings"})) == (
        policy == "trim_dates"
    )
    assert outpace.run(first.request, gapped).result.warnings == first.result.warnings


def test_an_asset_that_the_job_names_is_never_dropped(gapped):
    with pytest.raises(InvalidRequestError, match="Returns are missing: bonds"):
        backtest(gapped, gaps="drop_assets")


def test_a_job_is_warned_only_of_the_rows_and_columns_that_it_uses(history):
    history.loc["2005-01-31", "stocks"] = -0.5
    history["other"] = np.nan
    panel = outpace.read(history.drop(history.index[200]), values="returns")
    bonds = {"type": "constant", "weights": {"bonds": 1}}
    assert len(panel.notes) == 3
    assert set(backtest(panel).result.warnings) == set(panel.notes[1:])
    assert backtest(panel, start="2006", end="2015").result.warnings == []
    assert "Rows seem to be missing" in "".join(backtest(panel, bonds).result.warnings)
    assert "splits" not in "".join(backtest(panel, bonds).result.warnings)
    fitted = {"type": "risk_parity", "assets": ["stocks", "bonds"]}
    assert "stocks at 2005-01-31" in backtest(panel, fitted, start="2006").result.warnings[-1]


def test_an_asset_that_starts_late_and_ends_early_is_described_by_what_it_has(history):
    history.loc[:"2000", "bonds"] = history.loc["2019":, "bonds"] = np.nan
    note = outpace.read(history, values="returns").notes[0]
    assert "bonds (24; it has only 2001-01-31 to 2018-12-31)" in note
