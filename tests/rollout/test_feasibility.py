"""No state, however wild, gives weights outside any limit."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from outpace.errors import InvalidRequestError
from outpace.mandate.limits import read_limits
from outpace.mandate.region import find_region
from outpace.rcnn.network import right_inverse
from outpace.rollout.allocation import allocate
from outpace.rollout.layout import Architecture
from outpace.specs.mandate import Constraints
from tests.rollout.cases import SHAPES, as_paths, make_case, plain_calendar, random_limits

MONEY = np.array([0, 1e-18, 1e-6, 0.5, 1, 1.01, 3, 1e6, 1e18])


def assert_within(limits, names, weights, slack):
    by_name = dict(zip(names, weights, strict=True))
    np.testing.assert_allclose(weights.sum(axis=0), 1, rtol=0, atol=slack)
    assert (np.maximum(weights, 0).sum(axis=0) <= limits.max_long + slack).all()
    totals = [
        (sum(by_name[name] for name in each.assets), each.min_weight, each.max_weight)
        for each in limits.groups.values()
    ]
    for name in names:
        totals.append(
            (
                by_name[name],
                (limits.min_weight or {}).get(name),
                (limits.max_weight or {}).get(name),
            )
        )
        totals.append(
            (
                by_name[name],
                None if limits.shortable is None or name in limits.shortable else 0,
                None,
            )
        )
    for total, low, high in totals:
        assert low is None or (total >= low - slack).all()
        assert high is None or (total <= high + slack).all()


@settings(max_examples=300)
@given(
    **SHAPES,
    size=st.sampled_from([0.1, 1, 1e3]),
    limited=st.booleans(),
    banded=st.booleans(),
)
def test_every_allocation_is_feasible_and_final(
    seed, assets, hidden, max_long, size, limited, banded
):
    random = np.random.default_rng(seed)
    names, limits = random_limits(random, assets, max_long)
    limits = limits if limited else Constraints(max_long=max_long)
    region = find_region(read_limits(limits, names))
    network = Architecture.of_policy(assets, tuple(hidden), max_long, 1, banded, region)
    states = np.array([each.ravel() for each in np.meshgrid(MONEY, MONEY, [-1e9, 0.3])])
    if banded:
        longs, shorts = random.dirichlet(np.full(assets, 0.3), (2, states.shape[1])).transpose(
            0, 2, 1
        )
        owned = random.choice([0, 0.5, 1, 1.2], states.shape[1])
        states = np.vstack([states, owned * (longs + 5 * (max_long > 1) * (longs - shorts))])
    parameters = size * random.normal(size=network.parameter_count)
    date = plain_calendar(1, network.features)[:1]
    weights = allocate(network, parameters, date, states).weights
    assert_within(limits, names, weights, 1e-8 if limited else 1e-11 if banded else 1e-13)
    if banded:
        states[-assets:] = weights
        again = allocate(network, parameters, date, states).weights
        np.testing.assert_allclose(again, weights, rtol=0, atol=1e-7)


@given(**SHAPES)
def test_training_keeps_to_the_limits_too(seed, assets, hidden, max_long):
    case = make_case(
        seed,
        assets,
        hidden,
        max_long,
        6,
        64,
        0.1,
        extras=["limits", "bands", "holdings", "trading"],
    )
    names, limits = random_limits(np.random.default_rng(seed), assets, max_long)
    recording = case.rollout.recording(
        torch.tensor(case.parameters), as_paths(case.returns, np.float32)
    )
    weights = np.hstack(recording.read("weights"))
    assert_within(limits, names, weights[:, weights.any(axis=0)], 2e-5)


def test_feasible_weights_can_be_reached_exactly():
    groups = {"ab": {"assets": ["a", "b"], "max_weight": 1.1}}
    limits = Constraints(max_long=1.3, max_weight={"a": 0.7}, groups=groups, shortable=["d"])
    region = find_region(read_limits(limits, list("abcd")))
    network, corner = (
        Architecture.of_policy(4, (), 1.3, region=region),
        np.array([0.7, 0.4, 0.2, -0.3]),
    )
    parameters = np.zeros(network.parameter_count)
    network.layers(parameters)[0][:, -1] = right_inverse(network, corner)
    weights = allocate(network, parameters, plain_calendar(1)[:1], np.ones((2, 1))).weights
    np.testing.assert_allclose(weights[:, 0], corner, atol=1e-9)


AB = {"assets": ["0", "1"], "max_weight": 0.5}


@pytest.mark.parametrize(
    ("assets", "limits", "named", "innocent"),
    [
        (73, {"min_weight": 0.15}, ["The minima total 1,095%"], []),
        (4, {"max_weight": 0.2}, ["The maxima total 80%"], []),
        (
            4,
            {"min_weight": {"0": 0.4}, "max_weight": {"0": 0.3}},
            ["0 at least 0.4", "0 at most 0.3"],
            [],
        ),
        (
            4,
            {"min_weight": {"0": 0.3, "1": 0.3}, "max_weight": {"3": 0.9}, "groups": {"ab": AB}},
            ["0 at least 0.3", "1 at least 0.3", "the group ab at most 0.5"],
            ["3 at most"],
        ),
        (
            4,
            {"max_long": 1.3, "max_weight": {"0": -0.2, "1": -0.2}},
            ["max_long 1.3", "0 at most -0.2"],
            [],
        ),
        (
            4,
            {"max_long": 1.3, "max_weight": {"0": -0.1}, "shortable": ["1"]},
            ["no short in 0"],
            ["max_long"],
        ),
    ],
)
def test_limits_in_conflict_are_named(assets, limits, named, innocent):
    with pytest.raises(InvalidRequestError) as refusal:
        find_region(read_limits(Constraints(**limits), [str(each) for each in range(assets)]))
    assert all(each in refusal.value.detail for each in named), refusal.value.detail
    assert not any(each in refusal.value.detail for each in innocent)
