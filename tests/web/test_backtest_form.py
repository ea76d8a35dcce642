import numpy as np
from playwright.sync_api import expect


def test_committee_rules_and_stress_tests_from_the_form(user, server, history):
    user.upload({"history.csv": history.to_csv()}, "Returns")
    user.follow("Run a backtest")
    for rule in "Tolerance bands", "Glide path", "CPPI", "Volatility target", "Risk parity":
        user.press("Add a strategy")
        user.field("Rule").select_option(rule)
    user.page.get_by_label("Fit it once").locator("visible=true").check()
    user.page.locator(".strategy").first.get_by_label("Rebalance").select_option("Yearly")
    user.press("Add a stress test")
    user.field("First period").fill("1973")
    user.field("Last period").fill("1974")
    user.press("Start")
    user.is_told("Stress", "the data only from 2000-01-31")
    user.was_refused(422)
    user.field("First period").fill("2008")
    user.field("Last period").fill("2008")
    user.press("Add a stress test")
    user.field("Stress").select_option("Other assumptions")
    user.press("Start")
    user.is_told("Expected returns a year", "State a return")
    user.field("Expected return of stocks").fill("3.5")
    user.unfold("More settings")
    user.page.get_by_label("Start from current holdings").check()
    user.fits_a_phone()
    user.press("Start")

    table = user.report().locator("section", has_text="Stress tests")
    expect(table).to_contain_text("2008: Jan 2008 to Dec 2008")
    expect(table).to_contain_text("assuming compound returns of 3.5% for stocks")
    expect(table.locator("tbody tr")).to_have_count(2 * 8)
    request = user.job(server)["request"]
    sent = request["strategies"]
    assert sent["Constant mix"]["rebalances_per_year"] == 1
    assert sent["Glide path"]["points"][1] == {"time": 20, "weights": {"stocks": 0.3, "bills": 0.7}}
    assert (sent["CPPI"]["floor"], sent["Risk parity"]["type"]) == (0.8, "risk_parity")
    assert list(request["initial_weights"]) == list(history)


def test_a_scenario_set_as_the_data_and_as_a_stress_test(user, server, history):
    paths = history.assign(path=np.arange(240) // 24, month=np.arange(240) % 24)
    query = "values=returns&path_column=path&name=Generator"
    stored = server.http.post(f"/datasets?{query}", content=paths.to_csv(index=False)).json()
    user.upload({"history.csv": history.to_csv()}, "Returns")
    user.follow("Run a backtest")
    user.press("Add a stress test")
    user.field("Stress").select_option("A scenario set")
    user.field("Scenario set").select_option("Generator")
    user.press("Start")
    expect(user.report().locator("tr.group")).to_contain_text("10 paths of 2 years")

    user.page.goto(str(server.http.base_url.join(f"/#/datasets/{stored['id']}")))
    user.follow("Run a backtest")
    user.press("Add a strategy")
    user.press("Start")
    expect(user.report().locator(".subtitle")).to_contain_text("Tested on 10 paths of 2 years")
