"""The client against a real service. tests/client has what a mock shows better."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx2
import numpy as np
import pandas as pd
import pytest

import outpace
from app.local_server import outpace_process, spare_port
from outpace.client import (
    Client,
    JobCancelledError,
    ServiceError,
    UnfinishedError,
    UnreachableError,
)
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_JOB
from outpace.errors import ConflictError, InvalidDataError, InvalidRequestError, NotFoundError
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import Resampled
from tests.service.waiting import eventually

LONG_JOB = EXAMPLE_JOB | {"training": {"steps": 100_000}}
STATES = pd.DataFrame(
    {"time": [0, 1.5], "wealth": [100, 90], "benchmark_wealth": [100, 110]}, ["now", "later"]
)


@pytest.fixture
def client(server):
    return server.client


class LosesFirstReply(httpx2.HTTPTransport):
    """The service does the first write, and the client never hears."""

    lost = False

    def handle_request(self, request):
        reply = super().handle_request(request)
        if self.lost or request.method == "GET":
            return reply
        self.lost = True
        reply.close()
        raise httpx2.ReadError("reset")


def unlucky(server):
    return Client(http=httpx2.Client(base_url=server.http.base_url, transport=LosesFirstReply()))


def test_a_frame_gives_the_result_and_weights_of_the_library(client, history, quick_job, tmp_path):
    history, shown = history * np.pi / 3, []  # Every bit of each number now matters.
    data = client.upload(history)
    done = client.run(quick_job, data, progress=lambda *each: shown.append(each))
    local = outpace.run(quick_job, history)
    assert np.array_equal(client.returns(data), history)
    assert list(client.returns(data).index) == list(history.index)
    assert done.result.holdout == local.result.holdout
    assert shown[-1] == (1, "succeeded")
    assert done.figures().loc["holdout", "objective"] == local.result.holdout.objective
    assert done.series().index[-1] == 2

    expected = local.policy.allocate({"states": STATES.to_dict("records")}).allocations
    weights = client.allocate(done.policy, STATES)
    assert weights.loc["later", "weights.stocks"] == expected[1].weights["stocks"]
    doubled = STATES * [1, 2, 2]
    assert client.allocate(done.policy, doubled, initial_wealth=200).equals(weights)
    assert [each.initial_wealth for each in client.allocations(done.policy)] == [200, None]
    assert client.policy_file(done.policy) == local.policy.to_bytes()
    assert client.policy(done.policy) == next(client.policies())
    assert "plotly" in client.report(done, tmp_path / "report.html").read_text("utf-8")

    with pytest.raises(ConflictError, match=done.id):
        client.delete_dataset(data)
    client.delete_job(done, with_allocations=True)
    client.delete_dataset(data)
    with pytest.raises(NotFoundError):
        client.dataset(data)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (lambda frame: frame.rename_axis(None), {}),
        (lambda frame: frame.to_period("M"), {}),
        (lambda frame: frame.tz_localize("Asia/Tokyo"), {}),
        (lambda frame: frame.set_axis(frame.index.strftime("%Y-%m-%d")), {}),
        (lambda frame: frame.set_axis([7203, "ON", "=1+1"], axis=1), {}),
        (lambda frame: frame.reset_index(drop=True), {"periods_per_year": 12}),
        (lambda frame: frame.reset_index(), {}),
        (
            lambda frame: pd.concat({"Close": 1 + frame, "Open": 2 + frame}, axis=1),
            {"values": "prices"},
        ),
        (lambda frame: frame.mask(frame > 0.08), {}),
        (lambda frame: (1 + frame).cumprod(), {"values": "prices"}),
        (lambda frame: frame.assign(level=np.arange(240)), {"signals": ["level"]}),
    ],
)
def test_a_frame_is_understood_as_the_library_understands_it(client, history, shape, options):
    panel = outpace.read(shape(history), **{"values": "returns"} | options)
    stored = client.returns(client.upload(shape(history), **options))
    pd.testing.assert_frame_equal(
        stored, panel.to_frame(), check_exact=True, check_index_type=False, check_freq=False
    )


def test_several_frames_are_joined_and_can_be_compounded(client, history):
    joined = client.upload([history["stocks"], history[["bonds", "bills"]]], name="both")
    assert (joined.name, joined.assets) == ("both", list(history))
    quotes = (1 + history["stocks"]).cumprod().to_frame("Close").assign(Volume=5)
    tickers = ["BRK.B", "^GSPC", "Zürich"]
    assert client.upload(dict.fromkeys(tickers, quotes), values="prices").assets == tickers
    yearly = client.returns(client.derive(joined, periods_per_year=1))
    assert yearly.iloc[0].to_numpy() == pytest.approx((1 + history[:12]).prod().to_numpy() - 1)


def test_refusals_are_the_errors_of_the_library(client, history):
    with pytest.raises(InvalidRequestError, match="Did you mean 'market'") as refusal:
        client.submit(EXAMPLE_JOB | {"benchmark": {"markt": 1}})
    assert refusal.value.errors[0].pointer == "/benchmark"
    with pytest.raises(InvalidDataError, match="percent"):
        client.upload(history * 100)
    with pytest.raises(outpace.OutpaceError, match="limit") as too_large:
        client.upload(b"1" * 30_000_000, values="returns")
    assert too_large.value.problem.status == 413


def test_a_wait_can_end_before_the_job_and_a_cancelled_job_says_so(client, tmp_path):
    job = client.submit(RcnnRequest(**LONG_JOB, scenarios=Resampled(block_size=6)))
    with pytest.raises(UnfinishedError, match=job.id):
        client.wait(job, timeout=0.1)
    with pytest.raises(TimeoutError):
        client.report(job, tmp_path / "early.html")
    assert client.cancel(job).status == "cancelled"
    with pytest.raises(JobCancelledError):
        client.results(job)
    assert not list(tmp_path.iterdir())


def test_a_lost_reply_stores_nothing_twice(server, client, history):
    data = client.upload(history)
    mix = {"mix": {"type": "constant", "weights": {"stocks": 1}}}
    job = unlucky(server).submit({"kind": "backtest", "strategies": mix}, data)
    assert [each.id for each in client.jobs(dataset=data)] == [job.id]

    with pytest.raises(UnreachableError, match="may have been stored"):
        unlucky(server).upload(history, name="only once")
    (stored,) = [each for each in client.datasets() if each.name == "only once"]
    unlucky(server).delete_dataset(stored)
    assert stored not in client.datasets()


def test_a_key_of_ones_own_finds_the_job_again(client):
    first, second = (client.submit(EXAMPLE_BACKTEST, idempotency_key="März\n") for _ in range(2))
    assert first.id == second.id


def test_a_wait_outlasts_a_killed_service_and_sends_the_key(tmp_path):
    port, key, waiting = spare_port(), "k" * 40, Event()
    url, settings = f"http://127.0.0.1:{port}", {"OUTPACE_FIRST_KEY": key}
    client, serve = Client(url, key), ["serve", "--port", str(port)]
    with ThreadPoolExecutor() as pool:
        with outpace_process(tmp_path, serve, settings) as first:
            job = eventually(lambda: client.submit(LONG_JOB), UnreachableError)
            wait = pool.submit(client.wait, job, timeout=120, progress=lambda *_: waiting.set())
            assert waiting.wait(60)
            first.kill()
        assert not wait.done()
        with outpace_process(tmp_path, serve, settings):
            client.cancel(job)  # The quickest end for the wait to see.
            assert isinstance(wait.exception(), JobCancelledError)
            with pytest.raises(ServiceError, match="Set OUTPACE_API_KEY") as refusal:
                Client(url, "secret-but-wrong").job(job)
    assert "secret" not in str(refusal.value)
