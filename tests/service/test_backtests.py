import io
import re

import numpy as np
import pandas as pd
import pytest

from outpace.client import Client
from outpace.errors import InvalidRequestError
from tests.backtest.by_hand import RULES, follow
from tests.service.test_cli import command


def test_stepping_through_the_allocation_route_gives_the_backtest(server, upload, history):
    terms = {"costs": {"trading_bps": 20}, "cash_flows": {"per_year": 12}}
    job = upload(server) | terms | {"signals": ["bonds"]}
    policy = server.run(job)["policy"]
    request = {
        "kind": "backtest",
        "data": job["data"] | {"start": "2018"},
        "strategies": {"=it": {"type": "policy", "policy": policy}},
    }
    submitted = server.http.post("/jobs", json=request | terms).json()["id"]
    tested = server.wait(submitted)["strategies"]["=it"]

    held, benchmark, wealths = pd.Series(0.0, history.columns), 100, [100]
    for step, (_, rates) in enumerate(history["2018":].iterrows()):
        wealth, benchmark = wealths[-1] + 1, benchmark + 1
        state = {"time": step / 12, "wealth": wealth, "benchmark_wealth": benchmark}
        state |= {
            "holdings": held.to_dict(),
            "signals": {"bonds": history["bonds"].iloc[215 + step]},
        }
        reply = server.http.post(f"/policies/{policy}/allocations", json={"states": [state]})
        weights, invested = pd.Series(reply.json()["allocations"][0]["weights"]), wealth
        # A trade pays on the side that it would take without costs.
        sides = (weights * wealth > held[weights.index]) * 2 - 1
        for _ in range(6):
            invested = wealth - 0.002 * (sides * (weights * invested - held)).sum()
        held = weights * invested * (1 + rates)
        benchmark *= 1 + 0.6 * rates["stocks"] + 0.4 * rates["bonds"]
        wealths.append(held.sum())
    assert tested["wealth"] == pytest.approx(wealths, rel=1e-8)

    for form, read in ("csv", pd.read_csv), ("parquet", pd.read_parquet):
        table = read(io.BytesIO(server.http.get(f"/jobs/{submitted}/series?format={form}").content))
        assert table["strategies.=it.wealth"].tolist() == tested["wealth"]
        assert table["strategies.=it.weights.stocks"][1:].tolist() == tested["weights"]["stocks"]
        assert table["date"][1] == "2018-01-31"


def test_orders_are_answered_and_recorded(server, upload):
    policy = server.run(upload(server) | {"costs": {"trading_bps": 20}})["policy"]
    prices, holdings = {"stocks": 50, "bonds": 20, "bills": 10}, {"stocks": 12_000, "bonds": 20_000}
    state = {
        "time": 1,
        "benchmark_wealth": 1e6,
        "prices": prices,
        "holdings": holdings,
        "cash": 5000,
    }
    path = f"/policies/{policy}/allocations"
    (answer,) = server.http.post(path, json={"states": [state], "initial_wealth": 950_000}).json()[
        "allocations"
    ]
    values = [count * prices[name] for name, count in answer["orders"].items()]
    assert answer["cash_left"] == pytest.approx(5000 - sum(values) - 0.002 * sum(map(abs, values)))
    assert 0 <= answer["cash_left"] < 200
    assert server.http.get(path).json()["items"][0]["allocations"] == [answer]


def test_an_unknown_policy_is_refused_at_once(server, upload):
    strategies = {"it": {"type": "policy", "policy": "nothing"}}
    reply = server.http.post(
        "/jobs", json={"kind": "backtest", "data": upload(server)["data"], "strategies": strategies}
    )
    assert (reply.status_code, reply.json()["errors"][0]["pointer"]) == (422, "/strategies/it")


def test_a_stress_test_on_a_stored_scenario_set_keeps_it_and_matches_the_command_line(
    server, upload, history, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    history.to_csv("history.csv")
    paths = history.reset_index(drop=True).assign(
        path=np.arange(240) // 24, month=np.arange(240) % 24
    )
    paths.to_csv("paths.csv", index=False)
    client = Client(str(server.http.base_url))
    stored = client.upload("paths.csv", values="returns", path_column="path")
    stress = {"2008": {}, "ours": {"type": "paths", "dataset": stored.id}}
    request = {"kind": "backtest", "strategies": {"it": RULES["cppi"]}, "stress": stress}
    done = client.run(request, upload(server)["data"]["dataset"])
    finals = [follow(RULES["cppi"], each)[-1] for each in history.to_numpy().reshape(10, 24, 3)]
    assert done.figures("stress")["final_wealth.p50"].to_dict() == pytest.approx(
        {
            ("2008", "it"): follow(RULES["cppi"], history.loc["2008"].to_numpy())[-1],
            ("ours", "it"): np.median(finals),
        }
    )
    assert (
        "10 paths of 2 years from a scenario set" in server.http.get(f"/jobs/{done.id}/report").text
    )

    refusal = server.http.delete(f"/datasets/{stored.id}")
    assert (refusal.status_code, done.id in refusal.text) == (409, True)
    assert server.http.delete(f"/jobs/{done.id}").is_success
    client.delete_dataset(stored)
    with pytest.raises(InvalidRequestError, match="Stress test ours"):
        client.submit(request, upload(server)["data"]["dataset"])

    stress["ours"]["dataset"] = "paths.csv"
    shown = command("run - history.csv --values returns", request).stdout
    assert re.search(
        rf"ours: 10 paths.*\nit .* {np.median(finals):.0f} \(1 in 20", shown, re.DOTALL
    )
