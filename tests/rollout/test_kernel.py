"""The kernel against the plain float64 torch version."""

from dataclasses import replace
from unittest.mock import patch

import numba
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from outpace.compute import cpu
from outpace.mandate.objectives import build_loss
from outpace.rcnn.network import PolicyNetwork, right_inverse
from outpace.rollout.allocation import allocate
from outpace.rollout.layout import Architecture
from outpace.rollout.passes import Rollout
from outpace.scenarios.paths import Paths
from outpace.specs.objectives import Cumulative, MeanCvar
from tests.rollout.cases import (
    EXTRAS,
    RUNS,
    SHAPES,
    as_paths,
    assert_close,
    make_case,
    plain_calendar,
)

SMALL = {"assets": 4, "hidden": [6], "max_long": 1.3, "steps": 10, "paths": 70, "volatility": 0.05}
ANY_CASE = st.builds(
    make_case,
    **RUNS,
    volatility=st.sampled_from([0.04, 0.4]),
    extras=st.sets(st.sampled_from(EXTRAS)),
)


@given(st.builds(make_case, **RUNS, volatility=st.sampled_from([0.04, 0.6])))
def test_float64_matches_the_paper(case):
    assert_close(case.kernel(np.float64), case.oracle(), 1e-9)


@given(st.builds(make_case, **RUNS, volatility=st.just(0.04)))
def test_float32_matches_the_paper(case):
    found, expected = case.kernel(np.float32), case.oracle()
    assert_close(found[:3], expected[:3], 1e-5)
    assert_close(found[3:], expected[3:], 1e-3)


@pytest.mark.parametrize("extras", [[each] for each in EXTRAS] + [EXTRAS])
@pytest.mark.parametrize("seed", range(3))
def test_each_stage_matches_the_oracle(extras, seed):
    case = make_case(seed, **SMALL, extras=extras)
    expected = case.oracle()
    assert_close(case.kernel(np.float64), expected, 1e-9)
    assert_close(case.kernel(np.float32)[:3], expected[:3], 1e-4)


@settings(max_examples=150)
@given(ANY_CASE)
def test_any_mix_of_stages_matches_the_oracle(case):
    assert_close(case.kernel(np.float64), case.oracle(), 1e-8)


@pytest.mark.parametrize("max_long", [1, 1.3])
@pytest.mark.parametrize("extras", [[], ["trading", "flows"], ["holdings", "limits"]], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_bands_and_their_turnover_match_the_oracle(max_long, extras, seed):
    case = make_case(seed, **SMALL | {"max_long": max_long}, extras=["bands", *extras])
    assert_close(case.kernel(np.float64), case.oracle(), 1e-8)
    assert_close(*case.turnover(np.float64), 1e-8)


@given(ANY_CASE, st.sampled_from([1, 2]), st.sampled_from([0, cpu.HIDDEN_ROWS]))
def test_both_passes_in_one_launch_match_the_oracle(case, rows, room):
    with patch.object(cpu, "HIDDEN_ROWS", room):
        assert_close(*case.mean_deviation(rows, np.float64), 1e-8)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-3)])
def test_ruin_is_final_and_has_the_right_gradient(dtype, tolerance):
    case = make_case(1, assets=3, hidden=[5], max_long=3, steps=8, paths=150, volatility=0.5)
    found = case.kernel(dtype)
    ruined = found[0] == 0
    assert 0.1 < ruined[-1].mean() < 0.9
    assert (ruined[1:] >= ruined[:-1]).all()
    assert_close(found, case.oracle(), tolerance)


def test_a_ruined_benchmark_leaves_everything_finite():
    case = make_case(2, **SMALL)
    case.returns[1, -1] = -1.2
    found = case.kernel(np.float32)
    assert (found[1][2:] == 0).all()
    assert_close(found, case.oracle(), 1e-3)


def test_the_thread_count_changes_no_bit():
    case = make_case(3, **SMALL | {"paths": 700}, extras=EXTRAS)

    def figures():
        return *case.kernel(np.float32), *case.mean_deviation(2, np.float32)[0]

    threads, threaded = numba.get_num_threads(), figures()
    numba.set_num_threads(1)
    try:
        assert_close(figures(), threaded, 0)
    finally:
        numba.set_num_threads(threads)


@given(
    seed=SHAPES["seed"], assets=st.integers(2, 9), max_long=SHAPES["max_long"], used=st.floats(0, 1)
)
def test_the_activation_undoes_its_right_inverse(seed, assets, max_long, used):
    random, short = np.random.default_rng(seed), used * (max_long - 1)
    longs, shorts = random.dirichlet(np.ones(assets), 2)
    wanted = (1 + short) * longs - short * shorts
    architecture = Architecture.of_policy(assets, (), max_long)
    parameters = np.zeros(architecture.parameter_count)
    architecture.layers(parameters)[0][:, -1] = right_inverse(architecture, wanted)
    weights = allocate(architecture, parameters, plain_calendar(1)[:1], np.ones((2, 1))).weights
    np.testing.assert_allclose(weights[:, 0], wanted, atol=1e-9)


def test_arrays_of_the_wrong_shape_never_reach_the_unchecked_kernel():
    case = make_case(4, **SMALL)
    calendar = case.rollout.calendar
    for broken, cause in (
        (replace(case, parameters=case.parameters[1:]), "parameters do not fit"),
        (replace(case, rollout=replace(case.rollout, calendar=calendar[:2])), "paths do not fit"),
        (
            replace(case, rollout=replace(case.rollout, calendar=calendar[:, 1:])),
            "calendar does not",
        ),
    ):
        with pytest.raises(ValueError, match=cause):
            broken.kernel(np.float32)


@pytest.mark.parametrize("paths", [64, 70])
def test_policies_in_one_launch_get_the_bits_that_they_get_alone(paths):
    """Six policies on two sets of paths, in three funds."""
    cases = [
        make_case(
            seed, **SMALL | {"paths": paths}, extras=["trading", "bands", "holdings", "flows"]
        )
        for seed in range(6)
    ]
    parameters = torch.tensor(np.array([each.parameters for each in cases]), dtype=torch.float32)
    sets = [as_paths(each.returns, np.float32) for each in cases[:2]]
    stacked = Paths(torch.cat([each.returns for each in sets]), paths, 2)
    network = PolicyNetwork(Rollout.stack([each.rollout for each in cases[:3]]), parameters)
    for objective in Cumulative(), MeanCvar(type="mean_cvar"):
        loss = build_loss(objective, np.arange(11) / 12, 1)
        losses, gradients = network.loss_and_gradient(loss, stacked)
        for at in range(6):
            alone = PolicyNetwork(cases[at // 2].rollout, parameters[at])
            own, gradient = alone.loss_and_gradient(loss, sets[at // 3])
            assert losses[at].item() == pytest.approx(own.item(), rel=1e-12)
            assert gradients[at].equal(gradient)
