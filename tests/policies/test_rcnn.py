import json

import pytest
import safetensors.torch
import torch

import outpace
from outpace.errors import InvalidDataError, InvalidRequestError
from tests.oracles import fund


@pytest.fixture
def policy(history, quick_job):
    return outpace.run(quick_job | {"holdout_fraction": 0}, history).policy


def ask(policy, time, wealth, benchmark_wealth, **rest):
    state = {"time": time, "wealth": wealth, "benchmark_wealth": benchmark_wealth}
    return policy.allocate({"states": [state], **rest}).allocations[0]


def test_the_file_holds_the_whole_policy(policy):
    loaded = outpace.load_policy(policy.to_bytes())
    assert loaded.terms == policy.terms
    assert ask(loaded, 1.03, 101, 104) == ask(policy, 1.03, 101, 104)


def test_the_file_can_be_run_without_outpace(policy):
    """By the layout and formulas of docs/policies.md."""
    tensors = safetensors.torch.load(policy.to_bytes())
    terms = json.loads(bytes(tensors["header"].tolist()))["terms"]
    layers = [
        [tensors[f"layers.{i}.{part}"].double() for part in ("weight", "bias")] for i in (0, 1)
    ]
    date = {name[9:]: each[12] for name, each in tensors.items() if "calendar" in name}
    money, nothing = torch.tensor([[1.01], [1.04]], dtype=torch.float64), torch.zeros(1, 0)
    (weights,) = fund.decide(layers, fund.features(date, *money, nothing), None, 1.3, None)
    expected = dict(zip(terms["assets"], weights.tolist(), strict=True))
    assert ask(policy, 1, 101, 104).weights == pytest.approx(expected, abs=1e-12)


def test_other_files_are_refused():
    with pytest.raises(InvalidDataError, match="not a file of policy weights"):
        outpace.load_policy(b"date,stocks\n")


def test_a_mandate_may_bring_its_own_money(policy):
    theirs = ask(policy, 1, 2.02e9, 2.08e9, initial_wealth=2e9)
    assert theirs.weights == pytest.approx(ask(policy, 1, 101, 104).weights)
    assert not theirs.outside_training


def test_a_state_outside_training_is_flagged_and_held_at_the_edge(policy):
    far, farther = ask(policy, 1, 10, 100), ask(policy, 1, 0, 100)
    assert far.outside_training
    assert far == farther
    assert ask(policy, 1, 1e4, 1e4).outside_training
    for time in 0, 0.01, 1.99:
        assert not ask(policy, time, 100, 100).outside_training


def test_a_time_past_the_horizon_is_refused(policy):
    assert sum(ask(policy, 2, 100, 100).weights.values()) == pytest.approx(1)
    with pytest.raises(InvalidRequestError, match="past the horizon of 2 years"):
        ask(policy, 2.01, 100, 100)
