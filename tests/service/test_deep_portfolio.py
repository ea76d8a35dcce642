"""Deep portfolios through HTTP."""

import pytest

from outpace.data.samples import EXAMPLE_DEEP_JOB
from tests.market_data import IBB

STATE = {"states": [{"time": 0, "wealth": 100, "benchmark_wealth": 100}]}


def test_the_sample_needs_no_download(server):
    result = server.run(EXAMPLE_DEEP_JOB)
    policy = f"/policies/{result['policy']}"
    answer = server.http.post(f"{policy}/allocations", json=STATE).json()
    assert answer["allocations"][0]["weights"] == result["recommended"]["weights"]
    assert server.http.get(policy).json()["kind"] == "constant"

    payoff = f"/policies/{result['frontier'][0]['deep']['map']}"
    assert server.http.get(payoff).json()["kind"] == "payoff"
    assert server.http.post(f"{payoff}/allocations", json=STATE).status_code == 409


@pytest.mark.parametrize("target", ["track", "outperform", "amended"])
def test_the_papers_case(server, market_files, target):
    content = (market_files / f"{IBB}.csv").read_bytes()
    dataset = server.http.post("/datasets?values=returns", content=content).json()["id"]
    result = server.run(
        {
            "kind": "deep_portfolio",
            "data": {"dataset": dataset},
            "index": "IBB",
            "calibration_periods": 103,
            "sizes": [25, 45, 65],
            "target": {"type": target},
            "seed": 1,
        }
    )
    assert result["ranking"][0]["asset"] == "AMGN"  # As in the paper's Figure 2.
    assert (result["amended_periods"] is not None) == (target == "amended")
    for size, point in zip([25, 45, 65], result["frontier"], strict=True):
        weights = point["tradable"]["weights"].values()
        assert len(weights) <= len(point["deep"]["assets"]) == size
        assert min(weights) > 0
        assert sum(weights) == pytest.approx(1)
        rival = point["baselines"]["top_k"]["tracking_error"]
        assert point["tradable"]["tracking_error"] < 1.1 * rival
