"""Parametric scenarios and shrunk means, against their moments."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import outpace
from outpace.compute.normals import normals, path_numbers
from outpace.errors import InvalidRequestError
from outpace.scenarios import regularisation
from outpace.scenarios.bootstrap import Bootstrap
from outpace.scenarios.diffusion import Market
from outpace.scenarios.paths import untile
from outpace.scenarios.simulation import Simulation
from outpace.specs.scenarios import Parametric, Regularisation

JUMPS = {"rate": 2, "p_up": 0.3, "eta_up": 10, "eta_down": 6}
ASSETS = {
    "a": {"mu": 0.09, "sigma": 0.15, "jumps": JUMPS},
    "b": {"mu": 0.04, "sigma": 0.1},
    "c": {"mu": 0.01},
}


def test_normals_are_normal_and_independent():
    drawn = untile(normals(1, path_numbers(50_000, 0, "cpu"), 4).double().numpy(), 50_000)
    assert stats.kstest(drawn.ravel(), "norm").pvalue > 0.001
    neighbours = np.vstack([drawn[:, 1:], drawn[:, :-1]])
    np.testing.assert_allclose(np.cov(neighbours), np.eye(8), atol=0.02)


def test_mirrored_paths_come_in_opposite_pairs():
    market = Market.of(Parametric(type="gbm", assets={"b": ASSETS["b"]}), ["b"], 1)
    logs = Simulation(market, 1, np.ones(1), 3, mirrored=True).draw(1, 9600).returns.log1p()
    shocks = logs[:, :, 0].numpy() - market.drift
    np.testing.assert_allclose(shocks[..., :32], -shocks[..., 32:], atol=1e-6)
    np.testing.assert_allclose(np.cov(np.hstack(shocks)), 0.01 * np.eye(3), atol=6e-4)


def test_jump_diffusions_have_their_moments():
    given = Parametric(type="jump_diffusion", assets=ASSETS, correlations={"b": {"a": -0.5}})
    scenarios = Simulation(Market.of(given, ["b", "c", "a"], 0.5), 3, np.array([0.5, 0, 0.5]), 4)
    b, c, a, benchmark = np.hstack(
        untile(scenarios.draw(1, 250_000).returns.double().numpy(), 250_000)
    )
    assert np.log1p([a.mean(), b.mean(), c.mean()]) == pytest.approx([0.045, 0.02, 0.005], abs=5e-4)
    variance = 0.15**2 + 2 * (0.3 * 2 / 10**2 + 0.7 * 2 / 6**2)
    expected = 0.5 * np.array([[variance, -0.0075], [-0.0075, 0.01]])
    np.testing.assert_allclose(np.cov(np.log1p([a, b])), expected, rtol=0.02)
    np.testing.assert_allclose(benchmark, (a + b) / 2, atol=1e-6)


@pytest.mark.parametrize(
    ("correlations", "cause"),
    [
        ({"a": {"b": 0.9, "c": 0.9}, "b": {"c": -0.9}}, "not positive semidefinite"),
        ({"a": {"b": 0.1}, "b": {"a": 0.2}}, "the same both ways"),
        ({"a": {"z": 0.1}}, "a and z"),
    ],
)
def test_impossible_correlations_are_refused(correlations, cause):
    assets = {name: {"mu": 0.05, "sigma": 0.1} for name in "abc"}
    scenarios = {"type": "gbm", "assets": assets, "correlations": correlations}
    with pytest.raises(InvalidRequestError, match=cause):
        outpace.run({"kind": "rcnn", "benchmark": {"a": 1}, "scenarios": scenarios})


@pytest.fixture
def lucky():
    """Three assets on the line of mean against beta, and a fourth that was lucky."""
    random = np.random.default_rng(0)
    noise = random.normal(size=(200, 3))
    market, luck, _ = (np.linalg.qr(noise - noise.mean(axis=0)).Q * 200**0.5 * [0.04, 0.02, 0]).T
    history = np.column_stack(
        [0.002 + 0 * market, 0.008 + market, 0.011 + 1.5 * market, 0.02 + market + luck]
    )
    return Bootstrap(history.astype(np.float32), 4, np.array([0, 1.0, 0, 0]), 1, np.arange(2))


def test_shrinkage_takes_away_only_what_beta_does_not_explain(lucky):
    shrunk = regularisation.regularise(lucky, Regularisation(shrinkage=0.75))
    assert shrunk.history.mean(axis=0) == pytest.approx([0.002, 0.008, 0.011, 0.011], abs=1e-6)


def test_each_path_keeps_its_own_means_throughout(lucky):
    plain = Bootstrap(lucky.history, 4, lucky.benchmark, 1, np.arange(4))
    shrunk = regularisation.regularise(plain, Regularisation(mean_noise=2))
    moved = shrunk.draw(1, 20_000).returns - plain.draw(1, 20_000).returns
    shifts = untile(moved.numpy(), 20_000)
    np.testing.assert_allclose(shifts[0], shifts[2], atol=1e-7)
    assert shifts[0].std(axis=1) == pytest.approx([0, 0, 0, 2 * 0.02 / 200**0.5, 0], abs=6e-5)


def test_shrinkage_helps_where_every_edge_is_luck(quick_job):
    random = np.random.default_rng(0)
    returns = random.normal(0.006, 0.04, (400, 1)) + random.normal(0, 0.04, (400, 20))
    history = pd.DataFrame(returns).add_prefix("S")
    quick_job |= {
        "benchmark": dict.fromkeys(history, 0.05),
        "holdout_fraction": 0.6,
        "scenarios": {"test_paths": 5000},
    }
    quick_job["training"] = {"steps": 150}
    plain, shrunk = (
        outpace.run(
            quick_job | {"regularisation": each}, history, periods_per_year=12
        ).result.holdout
        for each in ("none", "auto")
    )
    assert shrunk.objective < 0.8 * plain.objective


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("first", "count"), [(0, 70), (64, 64), (33, 100), (1000, 1100)])
def test_a_path_of_a_model_is_the_same_in_any_batch(mirrored, first, count):
    market = Market.of(Parametric(type="jump_diffusion", assets=ASSETS), ["a", "b"], 0.5)
    scenarios = Simulation(market, 2, np.array([0.5, 0.5]), 4, mirrored)
    whole = untile(scenarios.draw(1, 2200).returns.numpy(), 2200)
    part = untile(scenarios.draw(1, count, first).returns.numpy(), count)
    assert (part == whole[..., first : first + count]).all()
