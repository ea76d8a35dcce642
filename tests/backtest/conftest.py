import pytest

import outpace


@pytest.fixture
def backtest(history):
    """Runs one strategy, by default on `history`, and returns its performance."""

    def run(strategy, data=history, policies=None, periods_per_year=None, **request):
        request = {"kind": "backtest", "strategies": {"it": strategy}, "seed": 1} | request
        request["data"] = request.pop("select", {})
        options = {"policies": policies, "periods_per_year": periods_per_year, "unit": "decimal"}
        return outpace.run(request, data, **options).result.strategies["it"]

    return run
