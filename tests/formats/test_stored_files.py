"""Files written by version 0.1.0, which must keep their answers. Never regenerate them."""

import json
from pathlib import Path

import pytest

import outpace
from outpace.data.stored import load_panel
from tests.data.copies import as_table

FILES = Path(__file__).parent / "files"
ANSWERS = json.loads((FILES / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_policy_gives_the_weights_that_it_gave(name):
    policy = outpace.load_policy((FILES / f"{name}.safetensors").read_bytes())
    (answer,) = policy.allocate({"states": [ANSWERS[name]["state"]]}).allocations
    assert answer.weights == pytest.approx(ANSWERS[name]["weights"], abs=1e-10)


def test_a_stored_data_set_opens_whole():
    panel = load_panel((FILES / "dataset.safetensors").read_bytes())
    assert as_table(panel).returns == {"a": [0.01, None, -0.02], "vix": [20, 35, 18]}
    assert (panel.span.start, panel.periods_per_year, panel.signals) == ("2000-01-31", 12, ("vix",))
