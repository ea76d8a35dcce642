"""The library in a program that has threads or forked processes of its own."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import multiprocessing, threading
from concurrent.futures import ThreadPoolExecutor
import threadpoolctl, torch
import outpace
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_JOB

SMALL = {"scenarios": {"train_paths": 1000, "test_paths": 500}, "training": {"steps": 40}}
JOBS = [EXAMPLE_JOB | SMALL | {"holdout_fraction": 0, "seed": seed} for seed in range(3)]

def run(job, progress=None):
    return outpace.run(job, progress=progress).result.model_dump_json()

def counts():
    blas = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    return {each["num_threads"] for each in blas}, torch.get_num_threads()
"""


def run_script(script, layer):
    threads = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    environment = os.environ | threads | {"NUMBA_THREADING_LAYER": layer}
    command = [sys.executable, "-c", PRELUDE + script]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_threads_and_forked_processes_get_the_results_of_a_lone_run(layer):
    script = """
JOBS.append(EXAMPLE_BACKTEST | {"seed": 0})
alone = [*map(run, JOBS)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(run, JOBS).get(200) == alone
with ThreadPoolExecutor(3) as pool:
    assert [*pool.map(run, JOBS)] == alone
"""
    run_script(script, layer)


def test_a_job_that_ends_first_leaves_the_other_on_one_thread():
    script = """
run(JOBS[0])
before, seen = counts(), []
first_began, second_began = threading.Event(), threading.Event()

def in_first(*_):
    first_began.set()
    second_began.wait()

def in_second(*_):
    second_began.set()
    first.result()
    seen.append(counts())

with ThreadPoolExecutor(2) as pool:
    first = pool.submit(run, JOBS[0], in_first)
    first_began.wait()
    pool.submit(run, JOBS[1], in_second).result()
assert seen and all(each == ({1}, 1) for each in seen), seen
with ThreadPoolExecutor(1) as pool:
    assert counts() == pool.submit(counts).result() == before
"""
    run_script(script, "default")
