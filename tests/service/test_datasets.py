import re

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import event, make_url, select

from app.local_server import local_server
from app.store import blobs, datasets
from app.store.database import connect, open_database
from app.store.tables import DatasetRow, JobRow
from outpace.errors import ConflictError
from tests import market_data
from tests.data.test_layouts import ADJUSTED, BOTH
from tests.data.writing import gzipped, read, workbook, zipped
from tests.formats.test_stored_files import FILES

# What a user would answer when an error points at an option.
ANSWERS = {
    "periods_per_year": "52",
    "table": "1",
    "unit": "percent",
    "signals": "cpi",
    "asset_column": "PERMNO",
}


@pytest.fixture(scope="module")
def roomy(tmp_path_factory, market_files):
    """A server with the default limit on bodies."""
    with local_server(tmp_path_factory.mktemp("home")) as started:
        yield started.http


def upload_as_told(http, path, values):
    options = {"values": values}
    while (reply := http.post("/datasets", params=options, content=path.read_bytes())).is_error:
        option = reply.json()["errors"][0]["pointer"][1:]
        assert option not in options
        assert option in reply.json()["detail"]
        assert option == "periods_per_year" or ANSWERS[option] in reply.json()["detail"]
        options[option] = ANSWERS[option]
    return reply.json()


def returns_of(http, dataset):
    table = http.get(f"/datasets/{dataset['id']}/returns").json()
    return pd.DataFrame(table["returns"], table["dates"], dtype=float)


def over_closed_days(prices):
    """A price is carried over a gap if the next comes within 11 days."""
    days = prices.notna().mul(pd.to_datetime(prices.index).to_julian_date(), axis=0)
    days = days.where(prices.notna())
    return prices.ffill().where(days.bfill() - days.ffill() <= 11)


def test_every_real_file_gives_the_figures_that_it_holds(roomy, market_files):
    paths = [*market_files.glob("*.csv"), *(market_files / "exports").iterdir()]
    assert len(paths) >= 23
    for path in paths:
        values = "returns" if re.search("returns|us_monthly|french|crsp", path.name) else "prices"
        found = returns_of(roomy, upload_as_told(roomy, path, values))
        held = market_data.EXPORTS.get(path.name, market_data.read)(path.name)
        if "daily_prices" in path.name:
            held = over_closed_days(held)
        expected = pd.DataFrame((held / held.shift() - 1)[1:] if values == "prices" else held)
        np.testing.assert_allclose(found, expected, atol=1e-12, err_msg=path.name)
        if expected.index.dtype.kind != "i":
            assert list(found.index) == list(expected.index.astype(str)), path.name
        if expected.shape[1] > 1:
            assert list(found) == list(expected), path.name


def test_the_splits_in_a_real_file_are_noted(roomy, market_files):
    """The repaired file differs from the raw one exactly where there was a split."""
    dataset = upload_as_told(roomy, market_files / "ibb_weekly_prices_dirty.csv", "prices")
    repaired = market_data.read("ibb_weekly_returns.csv")
    differs = ((returns_of(roomy, dataset)[repaired.columns] - repaired).abs() > 1e-4).stack()
    assert differs.sum() == 12
    splits = differs[differs].index
    path, options = market_files / "ibb_weekly_prices_dirty.csv", {"values": "prices"}
    for day, name in splits:
        reply = roomy.post(
            "/datasets", params=options | {"columns": name}, content=path.read_bytes()
        )
        assert f"{name} at {day}" in reply.json()["notes"][-1]


def test_deflating_by_the_cpi_gives_the_real_returns(roomy, market_files):
    nominal = upload_as_told(roomy, market_files / "us_monthly_nominal.csv", "returns")
    reply = roomy.post("/datasets/derived", json={"datasets": [nominal["id"]], "deflate_by": "cpi"})
    assert roomy.delete(f"/datasets/{nominal['id']}").status_code == 204
    expected = market_data.read(market_data.US_MONTHLY)[1:].rename_axis(None)
    # Both files are rounded to eight places.
    pd.testing.assert_frame_equal(returns_of(roomy, reply.json()), expected, rtol=0, atol=1.1e-8)


def test_a_file_for_each_ticker_is_joined_through_every_door(server):
    http, files = server.http, {name: BOTH[name].to_csv() for name in ADJUSTED}
    path = "/datasets?values=prices"
    ids = [
        http.post(f"{path}&name={name}", content=text).json()["id"] for name, text in files.items()
    ]
    replies = [
        http.post(path, files=[("file", (f"{name}.csv", text)) for name, text in files.items()]),
        http.post(path, content=zipped({f"{name}.csv": text for name, text in files.items()})),
        http.post("/datasets/derived", json={"datasets": ids}),
    ]
    for reply in replies:
        assert (reply.status_code, reply.json()["assets"]) == (201, ["IBB", "SPY"])
        assert http.get(reply.headers["location"]).json() == reply.json()
        np.testing.assert_allclose(returns_of(http, reply.json()), ADJUSTED.pct_change()[1:])


def test_a_worker_warns_of_what_was_trimmed(server, history):
    history.iloc[:2, 1] = np.nan
    dataset = server.http.post("/datasets?values=returns", content=history.to_csv()).json()
    job = {"kind": "backtest", "strategies": {"s": {"type": "constant", "weights": {"bonds": 1}}}}
    result = server.run(job | {"data": {"dataset": dataset["id"], "gaps": "trim_dates"}})
    assert "trimmed to 2000-03-31" in result["warnings"][0]


def test_an_unknown_source_is_a_fault_of_the_request(server):
    reply = server.http.post("/datasets/derived", json={"datasets": ["sample-sp500", "none"]})
    assert (reply.status_code, reply.json()["errors"][0]["pointer"]) == (422, "/datasets/1")


@pytest.mark.parametrize(
    "pack",
    [
        gzipped,
        lambda text: zipped({"a.csv": text}),
        lambda text: zipped({f"{number}.csv.gz": gzipped(text[:600_000]) for number in range(2)}),
        lambda text: workbook(Data=[[f"{row} {text[:30_000]}"] for row in range(40)]),
    ],
)
def test_an_archive_that_expands_past_the_limit_is_refused(server, pack):
    reply = server.http.post("/datasets?values=returns", content=pack("0" * 1_000_001))
    assert (reply.status_code, "expands past the limit" in reply.json()["detail"]) == (422, True)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    url = f"sqlite:///{tmp_path}/outpace.db"
    if request.param == "postgres":
        url = request.getfixturevalue("postgres_url").replace("postgresql:", "postgresql+psycopg:")
    engine = connect(make_url(url))
    yield open_database(engine)
    engine.dispose()


def test_deleting_under_a_job_that_is_just_submitted_is_a_conflict(database, history):
    id = datasets.add(database, "me", None, read(history.to_csv())).id

    def submit(connection, statement, *_):
        if not statement.is_delete:
            return
        with database.begin() as other:
            other.add(JobRow(kind="rcnn", queue="cpu", status="queued", dataset_id=id))

    with database() as session:
        event.listen(session.connection(), "before_execute", submit)
        with pytest.raises(ConflictError, match="needed by"):
            datasets.remove(session, "me", id)


def test_a_data_set_of_the_first_version_gets_its_statistics(database):
    summary = {"assets": ["a"], "signals": ["vix"], "periods": 3, "periods_per_year": 12}
    summary |= {"start": "2000-01-31", "end": "2000-03-31", "notes": []}
    old = [(FILES / "dataset.safetensors").read_bytes()]
    with blobs.writing(database, old) as (session, blob):
        session.add(DatasetRow(id="old", owner="me", summary=summary, blob=blob))
        assert datasets.outdated(session) == ["old"]
    datasets.bring_up_to_date(database, "old")
    with database.begin() as session:
        assert datasets.outdated(session) == []
        after = datasets.describe(session.scalar(select(DatasetRow)))
    assert (after.frequency, after.signals) == ("monthly", ["vix"])
    assert after.statistics["a"].annual_return == pytest.approx((1.01 * 0.98) ** 6 - 1)
