import io

import pandas as pd
import pytest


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
        for _ in range(6):
            invested = wealth - 0.002 * (weights * invested - held).abs().sum()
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
