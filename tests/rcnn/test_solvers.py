"""Both ways of fitting a constant mix, against a problem with a known answer and each other."""

import numpy as np
import pytest

import outpace
from outpace.rcnn import solvers


@pytest.mark.parametrize("solve", [solvers.by_quadratic_programmes, solvers.by_multipliers])
def test_the_nearest_point_within_a_bound_and_a_group(solve):
    aim, group = np.array([0.9, 0.5, 0.3, -1, 0.1]), np.array([[0, 1.0, 1, 0, 0]])
    domain = solvers.Domain(np.tile([0, 0.5], (5, 1)), np.ones(5), group, np.array([0.3]))
    found = solve(lambda x: (np.square(x - aim).sum(), 2 * (x - aim)), np.full(5, 0.2), domain)
    np.testing.assert_allclose(found, [0.5, 0.25, 0.05, 0, 0.2], atol=1e-3)


def test_a_wide_mix_is_as_good_as_the_dense_solvers(history, quick_job, monkeypatch):
    job = quick_job | {"holdout_fraction": 0, "training": {"steps": 20}}
    dense = outpace.run(job, history).result.resampled
    monkeypatch.setattr(solvers, "MOST_DENSE", 0)
    wide = outpace.run(job, history).result.resampled
    assert wide.constant_mix_objective == pytest.approx(dense.constant_mix_objective, rel=0.002)
