import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import outpace
from app.cli import cli
from app.cli.failures import Exit
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, EXAMPLE_JOB
from outpace.specs.data import ReadOptions

STATE = "--time 1 --wealth 105 --benchmark-wealth 103"
YAHOO = "stocks.csv bonds.csv bills.csv --values prices"


def in_a_process(*arguments, python=()):
    command = [sys.executable, *python, "-m", "app", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env={})


def command(line, job=None, code=0):
    """`job` goes to standard input."""
    ended = CliRunner().invoke(cli, line, input=json.dumps(job), catch_exceptions=False)
    assert ended.exit_code == code, ended.output
    return ended


@pytest.fixture
def folder(tmp_path, monkeypatch, server, history, quick_job):
    """The working folder, with a job's file and a Yahoo download for each asset."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OUTPACE_URL", str(server.http.base_url))
    Path("job.yaml").write_text(json.dumps(quick_job))
    for name, prices in (100 * (1 + history).cumprod()).items():
        quotes = dict.fromkeys(["Open", "High", "Low", "Close"], 50) | {"Adj Close": prices}
        pd.DataFrame(quotes | {"Volume": 1000}).rename_axis("Date").to_csv(f"{name}.csv")
    return tmp_path


def test_the_demo_prints_a_trained_result():
    demo = in_a_process("demo")
    assert demo.returncode == 0, demo.stderr
    assert "Gains as expected after 32 refits; the rest out of sample" in demo.stdout
    assert re.search(r"\nbills +-\d+\.\d%", demo.stdout)


def test_help_loads_no_numerics_and_no_specs():
    shown = in_a_process("--help", python=["-X", "importtime"])
    assert "serve" in shown.stdout
    assert not re.findall(r"\| +(torch|numba|pandas|pydantic|httpx2)\n", shown.stderr)


def test_a_worker_without_a_broker_says_what_to_set():
    refusal = in_a_process("worker")
    assert refusal.returncode == 1
    assert "OUTPACE_BROKER_URL" in refusal.stderr


@pytest.mark.parametrize("name", ["upload", "submit", "run"])
def test_every_reading_option_is_a_flag(name):
    flags = set(re.findall(r"--([a-z-]+)", command(f"{name} --help").stdout))
    assert {field.replace("_", "-") for field in ReadOptions.model_fields} <= flags


def test_downloads_give_the_same_answers_with_and_without_a_service(folder):
    local = command(f"run job.yaml {YAHOO} --json --report a.html --policy a.safetensors")
    data = command(f"upload {YAHOO} -q").stdout.strip()
    job = command(f"submit job.yaml --dataset {data}").stdout.strip()
    served = json.loads(command(f"watch {job} --json --policy b.safetensors").stdout)
    assert served == json.loads(local.stdout) | {"policy": served["policy"]}
    assert "stocks, bonds, bills: 239 periods, monthly" in local.stderr
    assert Path("a.safetensors").read_bytes() == Path("b.safetensors").read_bytes()
    assert command(f"report {job}").stdout == f"{job}.html\n"
    assert all("130/30" in Path(each).read_text("utf-8") for each in ("a.html", f"{job}.html"))

    shown = command(f"results {job}").stdout
    assert f"{served['holdout']['median_annual_return']:.2%}" in shown
    assert re.search(rf"\nstocks +{served['opening_weights']['stocks']:.1%}", shown)
    fans = pd.read_csv(io.StringIO(command(f"results {job} --csv").stdout), index_col="years")
    median = served["holdout"]["quantiles"]["wealth"]["p50"][-1]
    assert fans.loc[2, "holdout.wealth.p50"] == pytest.approx(median)

    asked = command(f"allocate {served['policy']} {STATE}").stdout
    assert asked == command(f"allocate a.safetensors {STATE}").stdout
    state = {"time": 1, "wealth": 105, "benchmark_wealth": 103}
    assert asked == command("allocate a.safetensors -", state).stdout
    prices = "--prices stocks=1 --prices bonds=2 --prices bills=3 --cash 5 --holdings bonds=50"
    orders = command(f"allocate a.safetensors {STATE} {prices} --json").stdout
    (answer,) = json.loads(orders)["allocations"]
    assert answer["orders"]["stocks"] == int(105 * answer["weights"]["stocks"])
    assert (
        "--benchmark-wealth" in command("allocate a.safetensors --time 1 --wealth 1", code=2).stderr
    )

    strategies = {"saved": {"type": "policy", "policy": "a.safetensors"}}
    tested = command(f"run - {YAHOO}", {"kind": "backtest", "strategies": strategies})
    assert "Not tested out of sample" in tested.stdout

    assert command(f"list --dataset {data} -q").stdout == f"{job}\n"
    assert re.search(rf"{job} +rcnn +succeeded", command("list").stdout)
    assert re.search(rf"{served['policy']} +rcnn +{job}", command("list policies").stdout)
    assert re.search(rf"{data} .*monthly", command("list datasets").stdout)
    assert "max_long: 1.3" in command(f"show job {job}").stdout
    assert re.search(r"\nbills +2\.\d% +0\.7% +239", command(f"show dataset {data}").stdout)
    assert json.loads(command(f"derive {data} --periods-per-year 4 --json").stdout)["periods"] == 79
    assert "--with-allocations" in command(f"delete job {job}", code=Exit.CONFLICT).stderr
    command(f"delete job {job} --with-allocations")
    command(f"delete dataset {data}")


def test_a_saver_gets_the_goal_and_a_glide_path_and_follows_the_mandate(
    folder, server, history, quick_job
):
    history.to_csv("returns.csv")
    quick_job |= {"objective": {"type": "terminal_shortfall", "target": 135}, "glide_path": True}
    quick_job |= {"cash_flows": {"per_year": 12}, "holdout_fraction": 0}
    data = command("upload returns.csv --values returns -q").stdout.strip()
    job = command(f"submit - --dataset {data}", quick_job).stdout.strip()
    shown = command(f"watch {job} --policy a.safetensors").stdout
    result = server.http.get(f"/jobs/{job}/results").json()
    chance = result["resampled"]["goal"]["constant_mix"]["probability"]
    assert re.search(rf"\nBest constant mix +{chance:.1%}", shown)
    assert all(each in shown for each in ("124 is paid in", "The glide path", "As a yearly fee"))
    glide = result["glide_path"]
    (answer,) = json.loads(command(f"allocate {glide['policy']} --time 1 --json").stdout)[
        "allocations"
    ]
    assert answer["weights"]["stocks"] == pytest.approx(glide["weights"]["stocks"][1])

    live = command(f"allocate {result['policy']} --start 2019-01 --dataset {data}").stdout
    assert live == command("allocate a.safetensors --start 2019-01 --dataset returns.csv").stdout
    assert re.search(r"1, up to 2019-12-31(?s:.*)Paid in so far +113.00(?s:.*)percentile", live)
    (record,) = server.client.allocations(result["policy"])
    assert (record.dataset, record.mandate.start) == (data, "2019-01")
    states = pd.DataFrame({"wealth": [50, 500]})
    asked = server.client.allocate(result["policy"], states, dataset=data, mandate={"start": 2019})
    assert asked["mandate.wealth_forecast.position"].tolist() == ["below_p05", "above_p95"]
    refused = command(f"allocate {result['policy']} --start 2019 --dataset none", code=2)
    assert "dataset" in refused.stderr


def test_each_other_kind_has_its_tables_and_its_csv(folder, quick_job):
    sweep = {"kind": "sweep", "job": quick_job, "vary": {"objective.beta": [0.01, 0.02]}}
    deep = EXAMPLE_DEEP_JOB | {"sizes": [3], "resamples": 10}
    deep |= {"portfolio_map": {"penalties": [0.1]}, "market_map": {"type": "markowitz"}}
    for job, files, row, column in (
        (sweep, YAHOO, r"beta 2% .*%", "holdout.gain_over_benchmark.low"),
        (deep, "", r"(?s)Weight today.*\n3 \(recommended\) +\d", "3.tradable"),
        (EXAMPLE_BACKTEST, "", r"\nmix +\d+\.\d%", "strategies.mix.wealth"),
    ):
        shown = command(f"submit - {files} --watch", job)
        assert re.search(row, shown.stdout)
        id = re.search(r"Submitted the job (\w+)", shown.stderr)[1]
        assert pd.read_csv(io.StringIO(command(f"results {id} --csv").stdout))[column].notna().all()


def test_exit_codes_tell_why_there_is_no_result(folder):
    job = command("submit -", EXAMPLE_JOB | {"training": {"steps": 100_000}}).stdout.strip()
    command(f"results {job}", code=Exit.UNFINISHED)
    command(f"watch {job} --timeout 0.1", code=Exit.UNFINISHED)
    command(f"cancel {job}")
    refusal = command(f"watch {job} --json", code=Exit.JOB_CANCELLED)
    assert (refusal.stdout, json.loads(refusal.stderr)["type"]) == ("", "urn:outpace:job-cancelled")
    assert "`outpace list jobs`" in command("results abc", code=Exit.NOT_FOUND).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("upload stocks.csv --values returns --unit cents", "--unit: Input should be 'decimal'"),
        ("upload plain.csv", "--values returns or --values prices"),
        ("run job.yaml plain.csv --values returns", "give --periods-per-year"),
        ("upload absent.csv --values prices", "absent.csv: No such file"),
        ("run job.yaml", "Name the data files"),
        ("submit job.yaml --values prices", "data files to read with --values"),
        ("submit job.yaml stocks.csv --dataset abc", "neither --dataset"),
        (f"run job.yaml --report {YAHOO}", "Nothing was written to stocks.csv"),
        (f"run job.yaml {YAHOO} --report absent/a.html", "no folder absent"),
        ("allocate abc --prices 12", "--prices: Write NAME=NUMBER"),
        ("list --status done", "--status: Input should be 'queued'"),
        ("run -", "Error: horizon_years: Input should be greater than 0\nError: sed: Unknown"),
    ],
)
def test_a_slip_is_named_in_the_commands_own_terms(folder, history, line, cause):
    history.to_csv("plain.csv", index=False)
    job = {"kind": "rcnn", "horizon_years": 0, "sed": 1}
    assert cause in command(line, job, Exit.BAD_INPUT).stderr


def test_the_version_is_shown():
    assert command("--version").stdout.strip() == outpace.__version__
