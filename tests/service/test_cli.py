import subprocess
import sys


def outpace(*arguments, python=()):
    command = [sys.executable, *python, "-m", "app", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env={})


def test_the_demo_prints_a_trained_result():
    demo = outpace("demo")
    assert demo.returncode == 0, demo.stderr
    assert "Opening weights: bills" in demo.stdout
    assert "held-out" in demo.stdout


def test_help_loads_no_numerics():
    shown = outpace("--help", python=["-X", "importtime"])
    assert "serve" in shown.stdout
    assert not [name for name in ("torch", "numba", "pandas") if name in shown.stderr]


def test_a_worker_without_a_broker_says_what_to_set():
    refusal = outpace("worker")
    assert refusal.returncode == 1
    assert "OUTPACE_BROKER_URL" in refusal.stderr
