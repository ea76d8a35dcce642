"""The options for reading a file, through HTTP, the client and the command line."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.service.test_cli import command


def test_read_options_work_through_every_interface(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTPACE_URL", str(server.http.base_url))
    stamps = pd.date_range("2020", periods=3, freq="MS", tz="Asia/Tokyo").tz_convert("UTC")
    pd.Series(np.log([1.1, 0.9, 1.05]), stamps).to_csv(path := tmp_path / "a.csv", header=False)
    options = {"values": "returns", "return_type": "log", "time_zone": "Asia/Tokyo"}
    flags = "--values returns --return-type log --time-zone Asia/Tokyo --header false"
    query = options | {"header": "false"}
    for dataset in (
        server.http.post("/datasets", params=query, content=path.read_bytes()).json(),
        server.client.upload(path, header=False, **options).model_dump(),
        json.loads(command(f"upload {path} {flags} --json").stdout),
    ):
        assert (dataset["assets"], dataset["start"]) == (["2"], "2020-01-01")
        assert server.client.returns(dataset["id"])["2"].tolist() == pytest.approx(
            [0.1, -0.1, 0.05]
        )
