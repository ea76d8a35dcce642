import pytest

import outpace
from outpace.data.samples import EXAMPLE_JOB
from outpace.errors import DivergedError
from outpace.jobs import sweep
from outpace.specs.sweep import SweepRequest
from tests.report.reading import Reading, drawn, shown


@pytest.fixture(scope="module")
def run():
    quick = {"horizon_years": 1, "training": {"steps": 20}, "scenarios": {"test_paths": 200}}
    return outpace.run(EXAMPLE_JOB | quick).result.model_dump()


def reading_of(job, vary, endings):
    request = SweepRequest(kind="sweep", job=job, vary=vary)
    return Reading(request, sweep.gather(request, endings))


def scoring(run, objective):
    return sweep.FinishedRun(None, run | {"holdout": run["holdout"] | {"objective": objective}})


def test_the_tables_put_each_run_in_its_own_row_and_column(quick_job, run):
    vary = {"objective.beta": [0.005, 0.01, 0.03], "constraints.max_long": [1, 1.3]}
    endings = [scoring(run, 100 + at) for at in range(5)]
    reading = reading_of(
        quick_job, vary, [*endings, sweep.FinishedRun(None, error=DivergedError().problem)]
    )
    assert reading.sections["Tables"][0].head == ["Beta", "0.5%", "1%", "3%"]
    assert reading.rows("Tables")[:3] == [
        ["Holdout: out of sample"],
        ["Long-only", "100", "102", "104"],
        ["130/30", "101", "103", "\N{EN DASH}"],
    ]
    assert reading.rows("Every run")[-1][:2] == ["beta 3%, 130/30", "Failed"]
    assert "Simulated wealth overflowed" in reading.html
    frontier = reading.charts("The frontier")["Resampled: in sample"]
    assert drawn(frontier, "130/30")[0] == run["resampled"]["median_annual_return"]


def test_the_verdict_counts_the_clear_gains_among_the_tested_runs(quick_job, run):
    untested = run | {"verdict": {"status": "not_tested"}, "holdout": None}
    results = [run | {"verdict": {"status": each}} for each in ("clear_gain", "worse")]
    endings = [sweep.FinishedRun(None, each) for each in (*results, untested)]
    reading = reading_of(quick_job, {"holdout_fraction": [0.3, 0.4, 0]}, endings)
    assert reading.verdict.headline == "A clear gain in 1 of 2 tested runs"
    assert shown(reading.tiles["Worse"]) == 1
    alone = reading_of(quick_job, {"holdout_fraction": [0]}, endings[2:])
    assert alone.verdict.headline == "Not tested out of sample"


def test_a_sweep_with_no_result_at_all_says_so(quick_job):
    vary = {"objective": [{"type": "mean_cvar", "tail": 0.1}, {}], "network.hidden": [[4, 4]]}
    reading = reading_of(quick_job, vary, [sweep.FinishedRun(None)] * 2)
    assert reading.verdict.headline == "No run finished"
    assert reading.rows("Every run")[0][:2] == ["mean CVaR, tail 10%, hidden [4, 4]", "Cancelled"]


@pytest.mark.parametrize("sizes", [(200,), (20, 10), (2, 4, 5, 5)])
def test_the_largest_sweeps_show_every_run(quick_job, run, sizes):
    fields = "seed", "horizon_years", "costs.trading_bps", "initial_wealth"
    vary = {name: list(range(1, size + 1)) for name, size in zip(fields, sizes, strict=False)}
    reading = reading_of(quick_job, vary, [sweep.FinishedRun(None, run)] * 200)
    assert len({row[0] for row in reading.rows("Every run")}) == 200
    chart = reading.charts("Gains")["Gain over the benchmark"]
    assert sum(len(drawn(chart, each.name)) for each in chart.series) == 200
    assert len(chart.x.ticks) <= 12
