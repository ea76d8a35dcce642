"""Uploading a large CSV, against `pandas.read_csv` on the same bytes.

Usage: python -m benchmarks.reading [upload] [growth] [forms] [archives]
"""

import gzip
import http.client
import io
import statistics
import sys
import threading
import time
import zipfile
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.service import fresh_server
from benchmarks.timing import seconds

DAYS, ASSETS = 5000, 3000


def as_csv(columns):
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns), buffer, pyarrow.csv.WriteOptions(quoting_style="none"))
    return buffer.getvalue()


def made_up(days, assets):
    returns = np.random.default_rng(0).normal(0.0003, 0.02, (assets, days)).round(6)
    return pd.bdate_range("1990", periods=days).strftime("%Y-%m-%d"), returns


def as_prices(returns):
    return (100 * np.cumprod(1 + returns, axis=1)).round(4)


def wide(days, assets, change=np.asarray):
    dates, returns = made_up(days, assets)
    return as_csv(
        {"date": dates} | {f"S{number}": row for number, row in enumerate(change(returns))}
    )


def long(days, assets):
    dates, returns = made_up(days, assets)
    tickers = pa.array([f"S{number}" for number in range(assets)]).take(
        np.arange(assets).repeat(days)
    )
    dates = pa.array(dates).take(np.tile(np.arange(days), assets))
    return as_csv({"date": dates, "ticker": tickers, "return": returns.ravel()})


def post(server, content, status=201, values="returns"):
    """With the plainest client, which takes the least from the server's cores."""
    connection = http.client.HTTPConnection(server.http.base_url.host, server.http.base_url.port)
    connection.request("POST", f"/datasets?values={values}", content)
    reply = connection.getresponse()
    body = reply.read()
    assert reply.status == status, body[:300]


def settle(server):
    """Waits for the worker to warm up, which takes a core."""
    job = {"kind": "backtest", "data": {"dataset": "sample-us-factors"}}
    server.run(job | {"strategies": {"s": {"type": "constant", "weights": {"bills": 1}}}})
    post(server, wide(300, 500))


def race(server, name, content, values, **dialect):
    pairs = []
    for _ in range(5):
        ours = seconds(post, server, content, values=values)
        time.sleep(0.7)  # The database tidies up after the reply, which must not slow pandas.
        pairs.append((ours, seconds(pd.read_csv, io.BytesIO(content), **dialect)))
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"{name}, {len(content) / 1e6:.0f} MB: upload {ours:.2f} s, pandas {theirs:.2f} s, "
        f"ratio {ours / theirs:.2f}"
    )


def upload():
    content = wide(DAYS, ASSETS)
    with fresh_server() as server:
        settle(server)
        race(server, "Returns to 6 places", content, "returns")
        race(server, "Prices to 4 places", wide(DAYS, ASSETS, as_prices), "prices")
        race(server, "Returns in full", wide(DAYS, ASSETS, np.expm1), "returns")
        sender, waits = threading.Thread(target=post, args=(server, content)), []
        sender.start()
        while sender.is_alive():
            waits.append(seconds(server.http.get, "/datasets/sample-us-factors"))
            time.sleep(0.01)
        print(
            f"{len(waits)} other requests meanwhile: median {1000 * statistics.median(waits):.0f} "
            f"ms, slowest {1000 * max(waits):.0f} ms"
        )


def growth_in_bytes(server, work):
    """The most that any one process of the server grows by while `work` runs."""
    api, peak = psutil.Process(server.process.pid), 0
    first = {}
    (sender := threading.Thread(target=work)).start()
    while sender.is_alive():
        for each in [api, *api.children(recursive=True)]:
            with suppress(psutil.Error):
                size = each.memory_info().rss
                peak = max(peak, size - first.setdefault(each, size))
        time.sleep(0.005)
    return peak


def growth():
    with fresh_server() as server:
        settle(server)
        for days, assets in (2500, 1500), (5000, 1500), (5000, 3000), (10_000, 3000):
            content = wide(days, assets)
            peak = growth_in_bytes(server, partial(post, server, content))
            time.sleep(1)
            took = seconds(post, server, content)
            print(
                f"{days:,} days, {assets:,} assets: {1e9 * took / len(content):.1f} s a GB, peak "
                f"memory {peak / len(content):.1f} times the file"
            )


def forms():
    plain = wide(DAYS, ASSETS)
    german = plain.replace(b",", b";").replace(b".", b",")
    with fresh_server() as server:
        settle(server)
        race(server, "Decimal commas", german, "returns", sep=";", decimal=",")
        race(server, "A footer", plain + b"\nSource: us\n", "returns")
        race(server, "Long, 1,000 assets", long(DAYS, 1000), "returns")


def archives():
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.csv", "w") as member,
    ):
        member.writelines([b"0" * 2**20] * 1024)
    with fresh_server() as server:
        settle(server)
        for name, content in (
            ("zip of 1 GiB", buffer.getvalue()),
            ("gzip of 64 GiB", gzip.compress(b"0" * 2**26) * 1024),
        ):
            print(f"{name}: refused in {seconds(post, server, content, 422):.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (upload, growth, forms, archives)}
    for name in sys.argv[1:] or parts:
        parts[name]()
