from dataclasses import replace

import numpy as np
import pytest
import torch
from arch.bootstrap import optimal_block_length
from scipy import signal, stats

from outpace.scenarios.block_size import estimate_block_size
from outpace.scenarios.blocks import resample_rows
from outpace.scenarios.bootstrap import Bootstrap, Bootstraps, Residuals

ROWS = 50


def flat(paths):
    """(paths, steps, columns)."""
    _, steps, columns, _ = paths.returns.shape
    return paths.returns.numpy().transpose(0, 3, 1, 2).reshape(-1, steps, columns)[: paths.count]


def numbered(block_size, steps, rows=ROWS):
    """Its first column is the row number, and its second the same plus 100."""
    history = np.arange(rows)[:, None] + np.array([0, 100])
    return Bootstrap(history.astype(np.float32), 2, np.zeros(2), block_size, np.arange(steps + 1))


def rows_drawn(scenarios, key=1, count=4000):
    return flat(scenarios.draw(key, count))[:, :, 0].astype(int)


def test_assets_are_drawn_together():
    drawn = flat(numbered(3, 20).draw(1, 100))
    assert (drawn[:, :, 1] == drawn[:, :, 0] + 100).all()


@pytest.mark.parametrize("step", [0, 1, 39])
def test_every_row_is_equally_likely_at_every_step(step):
    counts = np.bincount(rows_drawn(numbered(6, 40), count=20_000)[:, step], minlength=ROWS)
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("block_size", [1, 2.5, 6])
def test_blocks_are_geometric_and_circular(block_size):
    rows = rows_drawn(numbered(block_size, 60))
    goes_on = rows[:, 1:] == (rows[:, :-1] + 1) % ROWS
    chance = 1 - (1 - 1 / ROWS) / block_size  # A new block can start on the next row by luck.
    assert goes_on.mean() == pytest.approx(chance, abs=0.004)
    assert (goes_on[:, 1:] & goes_on[:, :-1]).mean() == pytest.approx(chance**2, abs=0.005)
    assert goes_on[rows[:, :-1] == ROWS - 1].mean() == pytest.approx(chance, abs=0.025)


def test_a_path_is_the_same_in_any_batch_and_unrelated_to_others():
    scenarios = numbered(1, 30)
    whole = rows_drawn(scenarios)
    assert (flat(scenarios.draw(1, 70, first=33))[:, :, 0] == whole[33:103]).all()
    for other in rows_drawn(scenarios, key=2), np.roll(whole, 1, axis=0):
        assert (other == whole).mean() == pytest.approx(1 / ROWS, abs=0.002)


def test_row_numbers_alone_are_those_of_the_paths():
    assert (resample_rows(ROWS, 3, 1, 70, 10) == rows_drawn(numbered(3, 10), count=70)).all()
    assert (
        resample_rows(ROWS, 3, 1, 5, 10, first=65) == resample_rows(ROWS, 3, 1, 70, 10)[65:]
    ).all()


@pytest.mark.parametrize("columns", [1, 4, 7, 21])
def test_every_column_comes_from_the_same_row(columns):
    history = np.random.default_rng(0).normal(size=(ROWS, columns)).astype(np.float32)
    drawn = flat(Bootstrap(history, columns, np.zeros(columns), 3, np.arange(11)).draw(1, 70))
    assert (drawn[:, :, :-1] == history[resample_rows(ROWS, 3, 1, 70, 10)]).all()


def test_returns_compound_and_weights_drift_between_dates():
    history = np.random.default_rng(0).normal(0, 0.05, (ROWS, 3)).astype(np.float32)
    benchmark, dates = np.array([0.5, 0, 0.5]), np.array([0, 4, 9, 10])
    growth = 1 + history[rows_drawn(numbered(3, 10), count=70)].astype(float)
    expected = np.multiply.reduceat(growth, dates[:-1], axis=1) - 1
    drawn = flat(Bootstrap(history, 2, benchmark, 3, dates).draw(1, 70))
    np.testing.assert_allclose(drawn[:, :, :2], expected[:, :, :2], atol=1e-6)
    np.testing.assert_allclose(drawn[:, :, 2], expected @ benchmark, atol=1e-6)


def test_a_step_carries_the_signal_of_its_first_row():
    history = np.column_stack([np.zeros(ROWS), np.arange(ROWS)])
    drawn = flat(Bootstrap(history, 1, np.ones(1), 3, np.array([0, 4, 9, 10])).draw(1, 70))
    assert (drawn[:, :, 2] == rows_drawn(numbered(3, 10), count=70)[:, [0, 4, 9]]).all()


def test_each_set_of_a_launch_is_what_its_bootstrap_draws_alone():
    noise = np.array([[0.1], [0.2]])
    members = [
        replace(
            numbered(size, 9, rows), benchmark=np.array(mix), mean_noise=noise, replicate=stream
        )
        for size, rows, mix, stream in ((1, 30, [1, 0], 0), (4, 50, [0, 1], 0), (4, 50, [0, 1], 1))
    ]
    alone = [each.draw(1, 70, 5).returns for each in members]
    assert Bootstraps(members).draw(1, 70, 5).returns.equal(torch.cat(alone))
    assert (alone[1] == alone[2]).float().mean() < 0.01


def test_residuals_are_drawn_apart_and_added_at_the_rows_scale():
    numbers = np.arange(ROWS)
    table = np.column_stack([1000 * numbers, numbers, 1 + numbers % 2])
    apart = Bootstrap(
        table, 1, np.ones(1), 10, np.arange(41), residuals=Residuals(numbers[:, None], 2)
    )
    returns, _, rows = flat(apart.draw(1, 3000)).transpose(2, 0, 1)
    shocks = (returns - 1000 * rows) / (1 + rows % 2)
    assert set(shocks.ravel()) == set(numbers)
    assert np.corrcoef(rows.ravel(), shocks.ravel())[0, 1] == pytest.approx(0, abs=0.02)
    for drawn, block_size in (rows, 10), (shocks, 2):
        goes_on = drawn[:, 1:] == (drawn[:, :-1] + 1) % ROWS
        assert goes_on.mean() == pytest.approx(1 - (1 - 1 / ROWS) / block_size, abs=0.005)


def test_block_size_follows_the_assets_that_carry_the_risk():
    random = np.random.default_rng(0)
    noise, trending = random.normal(0, 0.05, (2, 2000))
    trending = signal.lfilter([1], [1, -0.7], trending)
    own = optimal_block_length(trending)["stationary"].item()
    assert estimate_block_size(np.c_[trending, noise / 100]) == pytest.approx(own, abs=0.1)
    assert estimate_block_size(np.c_[trending / 100, noise]) < 3 < own
    assert estimate_block_size(np.full((50, 2), 0.01)) == 1
