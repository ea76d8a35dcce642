import json

import pytest

from app.cli.documents import read_job, read_states
from outpace.errors import InvalidRequestError
from outpace.specs.kinds import JobRequest
from outpace.specs.parsing import parse

TYPED = """\
# Zürich's fund
kind: backtest
data:
  assets: [ON, NO, TRUE, NULL, 7203, 0700, 5E2, 1.10, 10:30]
  start: 2001-07-31
  end: 2010
benchmark: &mix {ON: 1e-3, 7203: .499, 0700: 0.5, true: 0, null: 0}
initial_wealth: 1_000_000
strategies:
  2024: &held {type: constant, weights: *mix}
  no: {<<: *held, type: buy_and_hold}
  dated: {type: schedule, weights: {2001-07-31: *mix, 2002: *mix}}
  fit: {type: hrp, assets: [7203, 6758]}
"""
MIX = {"ON": 0.001, "7203": 0.499, "0700": 0.5, "true": 0, "null": 0}
MEANT = {
    "kind": "backtest",
    "data": {
        "assets": ["ON", "NO", "TRUE", "NULL", "7203", "0700", "5E2", "1.10", "10:30"],
        "start": "2001-07-31",
        "end": 2010,
    },
    "benchmark": MIX,
    "initial_wealth": 1e6,
    "strategies": {
        "2024": {"type": "constant", "weights": MIX},
        "no": {"type": "buy_and_hold", "weights": MIX},
        "dated": {"type": "schedule", "weights": {"2001-07-31": MIX, "2002": MIX}},
        "fit": {"type": "hrp", "assets": ["7203", "6758"]},
    },
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="job.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [TYPED, json.dumps(MEANT, indent="\t")], ids=["yaml", "json"])
def test_a_job_is_read_as_it_was_meant(saved, text, encoding):
    content = text.replace("\n", "\r\n").encode(encoding)
    assert read_job(saved(content, "job.txt")) == parse(JobRequest, MEANT)


def test_any_number_of_tickers_may_be_numbers(saved):
    tickers = list(range(1301, 4301))
    job = read_job(saved(f"kind: deep_portfolio\nindex: 225\ndata: {{assets: {tickers}}}"))
    assert (job.index, job.data.assets) == ("225", list(map(str, tickers)))


def test_a_sweep_varies_numbers_as_numbers(saved):
    job = read_job(saved("kind: sweep\njob: {kind: rcnn}\nvary: {objective.beta: [1e-3, 0.02]}"))
    assert job.vary == {"objective.beta": [0.001, 0.02]}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("job.yaml", "kind: rcnn\nseed: 1\n'seed': 2", "'seed' appears twice on line 3"),
        ("job.json", '{"kind": "rcnn", "seed": 1, "seed": 2}', "'seed' appears twice"),
        ("job.json", '{"kind": "rcnn",\n}', "line [12]"),
        ("job.yaml", "kind: rcnn\ndata:\n\tstart: 2001", "line 3, column 1; indent with spaces"),
        ("job.yaml", "kind: rcnn\n---\nkind: sweep", "single document"),
        ("job.yaml", "kind: !!python/name:os.getcwd", "tag"),
        ("job.yaml", "kind: rcnn\nseed: !!int one", "cannot be read"),
        ("job.yaml", "kind: rcnn\nbenchmark: {{ weights }}", "line 2"),
        ("job.yaml", "kind: rcnn\nbenchmark: {a: 0,7, b: 0,3}", "valid number"),
        ("job.yaml", "kind: rcnn\nseed: " + "9" * 5000, "seed"),
        ("job.yaml", "", "named fields"),
        ("SPY.csv", "Date,Close\n2020-01-31,1", "named fields"),
        ("job.yaml", b"PK\x03\x04\x00\x00\x00\x00\xff", "UTF-8"),
        ("job.yaml", "[" * 5000, "nested"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(saved, name, content, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        read_job(saved(content, name))


def test_a_file_holds_one_state_or_several(saved):
    one = read_states(saved("time: 1\nholdings: {NO: 5, 0700: 2}"))
    assert one.states[0].holdings == {"NO": 5, "0700": 2}
    assert read_states(saved("states: [{time: 1, holdings: {NO: 5, 0700: 2}}]")) == one
