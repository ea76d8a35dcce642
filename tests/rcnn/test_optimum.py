"""Default training against dynamic programming. `benchmarks.accuracy` has more cases."""

import pytest

import outpace
from outpace.data.samples import us_factors
from tests.market_data import BEST_KNOWN, EXACT_OPTIMA, compounded, paper_variant
from tests.oracles.dynamic_programme import optimum

MILLION = {"test_paths": 1_000_000}


@pytest.mark.parametrize(("beta", "max_long"), EXACT_OPTIMA)
def test_the_papers_problem_is_solved_to_its_optimum(paper_history, beta, max_long):
    request = paper_variant(beta, max_long, 1, **MILLION)
    exact = optimum(paper_history, request, 12)
    assert exact == pytest.approx(EXACT_OPTIMA[beta, max_long], abs=0.06)
    found = outpace.run(request, paper_history).result.resampled
    assert found.objective == pytest.approx(exact, rel=0.015 if beta == 0.01 else 0.01)


@pytest.mark.parametrize(
    ("beta", "median_return", "cvar"), [(0.005, 0.077, 37), (0.03, 0.099, 20), (0.05, 0.112, 17)]
)
def test_the_papers_tables_are_reproduced(paper_history, beta, median_return, cvar):
    found = outpace.run(paper_variant(beta, 1.3, 6, **MILLION), paper_history).result.resampled
    assert found.objective < 1.03 * BEST_KNOWN[beta, 1.3]
    assert found.median_annual_return == pytest.approx(median_return, abs=0.0015)
    assert found.benchmark_median_annual_return == pytest.approx(0.072, abs=0.001)
    assert found.terminal_wealth_cvar_1pct == pytest.approx(cvar, abs=2)


@pytest.mark.parametrize(
    ("months", "changes"),
    [
        (1, {"horizon_years": 3}),
        (3, {"constraints": {"max_long": 1}, "objective": {"beta": 0.01}}),
        (3, {"objective": {"type": "cumulative_deviation", "beta": 0.02}}),
        (12, {"constraints": {"max_long": 1.6}, "network": {"hidden": [8, 8]}}),
        (3, {"data": {"assets": ["small", "value", "bills"]}, "horizon_years": 5}),
    ],
)
def test_other_problems_are_solved_to_their_optimum(months, changes):
    history, frequency = compounded(us_factors(), months), 12 // months
    request = paper_variant(0.02, 1.3, 1, **MILLION) | changes
    request |= {"benchmark": {"market": 0.7, "bills": 0.3}, "rebalances_per_year": frequency}
    found = outpace.run(request, history, periods_per_year=frequency).result.resampled
    assert found.objective == pytest.approx(optimum(history, request, frequency), rel=0.01)
