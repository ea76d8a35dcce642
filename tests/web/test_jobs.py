"""From an upload to a report, for each kind of job."""

import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_JOB
from tests.data.test_scenario_sets import generated
from tests.service.waiting import start_job
from tests.web.visitor import MARKUP

TICKERS = "SPY", "AAA", "BBB", "CCC", "DDD"


@pytest.fixture
def uploaded(user, history):
    table = history.rename(columns={"stocks": MARKUP, "bills": "__proto__"})
    user.upload({"<i>mine.csv": table.to_csv()}, "Returns")
    expect(user.page.locator("h1")).to_have_text("<i>mine")
    return user


def yahoo_downloads():
    """DDD is listed a year late."""
    random, dates = np.random.default_rng(2), pd.date_range("2018-01-01", periods=200, freq="W-MON")
    market = random.normal(0.002, 0.02, len(dates))
    for ticker in TICKERS:
        close = 50 * np.cumprod(1 + market + random.normal(0, 0.01, len(dates)) * (ticker != "SPY"))
        columns = dict.fromkeys(["Open", "High", "Low", "Close", "Adj Close"], close.round(4))
        table = pd.DataFrame(columns | {"Volume": 1000}, dates.rename("Date"))
        yield f"{ticker}.csv", table[52 * (ticker == "DDD") :].to_csv()


def start_quickly(user, holdout):
    user.field("Horizon").fill("1")
    user.unfold("More settings")
    user.field("Training").select_option("Quick and rough")
    user.field("Test paths").fill("500")
    user.field("Held out for the test").fill(holdout)
    user.press("Start")


def test_a_policy_is_trained_reported_and_asked_for_orders(uploaded, server):
    user = uploaded
    user.follow("Train a policy")
    user.field("Target over the benchmark").fill("2.9")
    user.field("Trading cost").fill("5")
    start_quickly(user, "30")
    report, job = user.report(), user.job(server)
    assert job["request"]["benchmark"] == {MARKUP: 0.7, "__proto__": 0.3}
    assert job["request"]["objective"]["beta"] == 0.029
    result = server.http.get(job["links"]["results"]).json()
    assert result["verdict"]["summary"].startswith(report.locator(".verdict h2").inner_text())
    expect(report.get_by_role("heading", name=f"Weight in {MARKUP}")).to_be_visible()
    user.fits_a_phone()

    user.follow("Ask for an allocation")
    user.field("Time since the start").fill("3")
    user.press("Get the allocation")
    user.is_told("Time since the start", "past the horizon")
    user.was_refused(422)
    user.field("Time since the start").fill("0")
    user.press("Get the allocation")
    row = user.page.locator(".allocation tr", has_text=MARKUP)
    expect(row).to_contain_text(f"{result['opening_weights'][MARKUP]:.1%}")
    user.page.get_by_label("Also work out the orders").check()
    expect(row).to_have_count(0)
    user.field("Cash").fill("100")
    for price in user.field("Price of a share").locator("input").all():
        price.fill("1")
    user.press("Get the allocation")
    expect(row).to_contain_text("Buy")
    user.fits_a_phone()
    (record, _) = server.http.get(f"/policies/{result['policy']}/allocations").json()["items"]
    expect(row).to_contain_text(f"Buy {record['allocations'][0]['orders'][MARKUP]}")

    user.follow("Report")
    # A frame that is still loading would dismiss the dialog.
    expect(user.page.frame_locator("iframe").locator("h1")).to_be_visible()
    user.press("Delete")
    expect(user.page.locator("h1")).to_have_text("Jobs")
    user.was_refused(409)  # It asks again before it deletes the record of allocations.
    assert server.http.get(job["links"]["self"]).status_code == 404


def test_an_invested_fund_gets_its_goal_and_glide_path_and_is_followed(uploaded, server):
    user = uploaded
    user.follow("Train a policy")
    user.field("Aim").select_option("End at or above the target")
    user.field("Wealth to reach").fill("108")
    user.unfold("More settings")
    user.field("Most turnover").fill("60")
    for label in "The fund is already invested", "Also find the best glide path":
        user.page.get_by_label(label).check()
    user.unfold("More settings")
    start_quickly(user, "0")
    report, request = user.report(), user.job(server)["request"]
    assert (request["initial_weights"], request["constraints"]["max_turnover"]) == (
        {MARKUP: 1},
        0.6,
    )
    for title in "The goal", "A glide path":
        expect(report.get_by_role("heading", name=title, exact=True)).to_be_visible()
    user.fits_a_phone()

    user.follow("Ask for an allocation")
    user.page.get_by_label("Work it out from the returns").check()
    user.field("Began in").fill("2010-01")
    user.press("Get the allocation")
    user.is_told("Began in", "past the horizon")
    user.was_refused(422)
    user.field("Began in").fill("2019-07")
    user.press("Get the allocation")
    user.sees("31 Dec 2019")
    user.sees("percentile (5th to 95th")
    user.fits_a_phone()


def test_a_sweep_has_a_table_and_leads_to_its_runs(uploaded):
    user = uploaded
    user.follow("Compare settings")
    user.field("Targets over the benchmark").fill("1.5, 40")
    start_quickly(user, "0")
    user.is_told("Targets over the benchmark", "less than or equal to 25%")
    user.was_refused(422)
    user.field("Targets over the benchmark").fill("1.5")
    user.press("Start")
    expect(user.report().get_by_role("rowheader", name="beta 1.5%, 130/30")).to_be_visible()
    user.fits_a_phone()
    user.unfold("The reports of its 2 runs")
    user.sees("objective.beta = 0.015, constraints.max_long = 1.3")


def test_yahoo_downloads_become_an_index_tracker(user, server):
    downloads = dict(yahoo_downloads())
    for name in "SPY.csv", "AAA.csv":  # One download at a time, and then the rest.
        user.choose_files({name: downloads.pop(name)})
    user.upload(downloads, "Prices")
    expect(user.page.locator("tbody td:first-child")).to_have_count(len(TICKERS))
    user.fits_a_phone()
    user.follow("Track an index")
    user.field("Where returns are missing").select_option("Refuse to run")
    user.press("Start")
    user.is_told("Where returns are missing", "DDD")
    user.was_refused(422)
    user.field("Where returns are missing").select_option("Leave out the assets with gaps")
    user.unfold("More settings")
    user.field("Refits behind the intervals").fill("10")
    user.press("Start")
    expect(user.report().locator("h1")).to_contain_text("to track SPY")
    user.fits_a_phone()
    weights = server.http.get(user.job(server)["links"]["results"]).json()["recommended"]["weights"]
    user.follow("Ask for an allocation")
    expect(user.page.locator(".allocation tbody tr")).to_have_count(len(weights))


def test_a_backtests_report_opens_offline_and_keeps_names_as_text(uploaded, visit, tmp_path):
    user, name = uploaded, "%{y} <a href='/'>&amp;</a></script>"
    user.follow("Run a backtest")
    user.field("Name").fill(name)
    user.press("Add a strategy")
    user.field("Rule").select_option("Buy and hold")
    user.field("Name").fill(name)
    user.press("Start")
    user.is_told("Name", "Another strategy has this name")
    user.field("Name").fill("")
    user.press("Start")
    user.report()
    with user.page.expect_download() as download:
        user.press("Download the report")
    download.value.save_as(saved := tmp_path / "report.html")

    reader = visit(saved.as_uri())
    wealth = reader.page.locator("figure", has_text="Wealth").first
    expect(wealth.locator(".trace")).to_have_count(3)
    wealth.locator(".plot").hover()
    expect(wealth.locator(".hoverlayer")).to_contain_text(name)
    wealth.get_by_role("button", name="Buy and hold").click()
    expect(wealth.locator(".scatterlayer .trace")).to_have_count(2)
    reader.page.locator("section", has_text="Holdings and drawdowns").locator("summary").click()
    expect(reader.page.locator("details[open] .scatterlayer .trace")).to_have_count(3)
    reader.fits_a_phone()


def test_a_job_is_named_found_renamed_and_run_again_as_it_was_sent(uploaded, server):
    user = uploaded
    user.follow("Rename")
    user.field("Name").fill("My funds")
    user.press("Save")
    user.follow("Run a backtest")
    user.field("Job name").fill(MARKUP)
    user.field("Tags").fill("nightly, eu")
    user.unfold("More settings")
    user.field("Paths").select_option("Also resampled paths")
    user.press("Start")
    user.report()
    first = user.job(server)
    user.follow("Rename")
    user.field("Tags").fill("nightly, us")
    user.press("Save")
    user.follow("Change and run again")
    request = json.loads(user.field("Request").input_value())
    assert "block_size" in first["request"]["mode"].keys() - request["mode"].keys()
    assert (request["seed"], request["tags"]) == (first["request"]["seed"], ["nightly", "us"])

    server.client.submit(EXAMPLE_BACKTEST)
    user.follow("Jobs")
    user.unfold("Find by name or tag")
    user.field("Tags").fill("us")
    user.press("Find")
    expect(rows := user.page.locator("tbody tr")).to_have_count(1)
    for text in MARKUP, "My funds", first["verdict"]["headline"]:
        expect(rows).to_contain_text(text)
    user.fits_a_phone()


def test_a_queued_job_shows_its_place(visit, server):
    endless = EXAMPLE_JOB | {"training": {"steps": 100_000}}
    running = start_job(server, endless)
    ahead, own = (server.client.submit(endless).id for _ in range(2))
    try:
        user = visit(server.http.base_url.join(f"#/jobs/{own}"))
        user.sees("Number 2 in the queue")
        server.client.cancel(ahead)
        user.sees("Number 1 in the queue")
    finally:
        for each in ahead, own, running:
            server.client.cancel(each)


def test_a_served_report_draws_under_its_own_policy(visit, server):
    job = server.http.post("/jobs", json=EXAMPLE_BACKTEST).json()
    server.wait(job["id"])
    reader = visit(server.http.base_url.join(job["links"]["report"]))
    reader.sees("Data: US market, small and value tilts")
    expect(reader.page.locator(".plot").first.locator(".trace")).to_have_count(2)
    assert reader.page.evaluate("origin") == "null"
    assert server.http.get("/jobs/unknown/report").status_code == 404


def test_a_backtest_of_a_policy_takes_its_cash_flows_and_costs(uploaded, server):
    user = uploaded
    terms = {"cash_flows": {"per_year": -3}, "costs": {"trading_bps": 7}, "horizon_years": 1}
    quick = {"training": {"steps": 20}, "scenarios": {"test_paths": 100}, "holdout_fraction": 0}
    data = {"dataset": user.page.url.rpartition("/")[2]}
    server.run({"kind": "rcnn", "data": data, "benchmark": {"bonds": 1}} | terms | quick)
    user.follow("Run a backtest")
    user.field("Rule").select_option("A trained policy")
    user.press("Start")
    expect(user.report().locator(".warnings")).to_contain_text("was trained with: -3 a year")
    assert user.job(server)["request"]["costs"]["trading_bps"] == 7


def test_a_scenario_set_is_trained_on_under_stated_returns(user, server):
    user.unfold("How to read it")
    user.field("Column of paths").fill("scenario")
    user.upload({"generator.csv": generated(120, 12).to_csv(index=False)}, "Returns")
    user.sees("Periods a path")
    expect(user.page.get_by_role("link", name="Track an index")).to_have_count(0)
    user.follow("Train a policy")
    user.unfold("Your own expected returns")
    user.field("Expected return of stocks").fill("4.5")
    user.unfold("More settings")
    user.field("Training").select_option("Quick and rough")
    user.fits_a_phone()
    user.press("Start")
    report = user.report()
    expect(report.locator(".verdict")).to_contain_text("tested on the other 36")
    expect(report.locator("tr", has_text="stocks").first).to_contain_text("4.5%")
    assert user.job(server)["request"]["assumptions"]["annual_returns"] == {"stocks": 0.045}
