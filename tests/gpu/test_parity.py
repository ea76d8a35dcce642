"""The GPU's answers against the CPU's and the oracle's: on a card, or else simulated."""

import numpy as np
import pytest

import outpace
from outpace import devices
from outpace.data.samples import EXAMPLE_DEEP_JOB
from outpace.deep import networks
from tests.rollout.cases import EXTRAS, assert_close, make_case

pytestmark = pytest.mark.usefixtures("gpu")

TINY = {
    "horizon_years": 0.5,
    "scenarios": {"train_paths": 150, "test_paths": 200},
    "training": {"steps": 20},
    "holdout_fraction": 0,
}
JUMPY = {"mu": 0.08, "sigma": 0.2, "jumps": {"rate": 2, "p_up": 0.3, "eta_up": 10, "eta_down": 6}}
MODEL = {"type": "jump_diffusion", "assets": {"stocks": JUMPY, "bonds": {"mu": 0.02}}}


def test_the_start_up_check_passes():
    assert devices.gpu_fault() is None


@pytest.mark.parametrize("extras", [[], *([each] for each in EXTRAS), EXTRAS], ids=str)
@pytest.mark.parametrize(("max_long", "hidden", "paths"), [(1.3, [6], 130), (1, [9, 3], 5)])
def test_the_rollout_and_its_gradient(extras, max_long, hidden, paths):
    case = make_case(1, 5, hidden, max_long, 8, paths, 0.05, extras=extras)
    found = case.kernel(np.float32, "cuda")
    for expected in case.kernel(np.float32), case.oracle():
        assert_close(found[:3], expected[:3], 1e-4)
        assert_close(found[3:], expected[3:], 1e-3)
    assert_close(*case.mean_deviation(2, np.float32, "cuda"), 1e-3)
    assert_close(*case.turnover(np.float32, "cuda"), 1e-3)


@pytest.mark.parametrize(
    "changes",
    [
        {"holdout_fraction": 0.3, "refits": 8},
        {"costs": {"trading_bps": 20}, "cash_flows": {"per_year": 10}, "signals": ["bills"]},
        {"objective": {"type": "mean_cvar"}, "scenarios": TINY["scenarios"] | MODEL},
        {"objective": {"type": "power_utility", "gamma": 3}, "constraints": {"max_weight": 0.7}},
    ],
    ids=["holdout", "fund", "model", "utility"],
)
def test_an_rcnn_job(history, quick_job, changes, monkeypatch):
    monkeypatch.setattr("outpace.rcnn.holdout.HISTORIES", 3)
    for name in "refits.TEST_PATHS", "refits.IN_SAMPLE_PATHS", "gains.FEE_PATHS":
        monkeypatch.setattr(f"outpace.rcnn.{name}", 128)
    monkeypatch.setattr("outpace.rcnn.training.SELECTION_PATHS", 128)
    monkeypatch.setattr("outpace.rcnn.constant_mix._PATH_STEPS", 0)
    job = quick_job | TINY | changes
    found, expected = (
        outpace.run(job | {"device": each}, history).result for each in ("cuda", "cpu")
    )
    assert (found.device, expected.device) == ("cuda", "cpu")
    for figure, tolerance in [
        ("benchmark_objective", 1e-4),
        ("benchmark_median_annual_return", 1e-3),
        ("constant_mix_objective", 0.01),
        ("objective", 0.05),
    ]:
        own, right = (getattr(each.resampled, figure) for each in (found, expected))
        assert own == pytest.approx(right, rel=tolerance), figure


def test_a_deep_portfolio(monkeypatch):
    monkeypatch.setattr(networks, "STEPS", 25)
    job = EXAMPLE_DEEP_JOB | {"sizes": [5], "resamples": 10}
    found, expected = (outpace.run(job | {"device": each}).result for each in ("cuda", "cpu"))
    assert (found.device, expected.device) == ("cuda", "cpu")
    (own,), (right,) = found.frontier, expected.frontier
    assert own.deep.fit == pytest.approx(right.deep.fit, abs=1e-3)
    assert own.tradable.weights == pytest.approx(right.tradable.weights, abs=1e-3)
