"""Made-up prices on real calendars, and a backtest that holds them."""

from pathlib import Path

import numpy as np
import pandas as pd
from arch.data import sp500

import outpace

FILES = Path(__file__).parent / "files"


def us_days(start, end):
    """The days on which US stocks traded, between 1999 and 2018."""
    return sp500.load().loc[start:end].index


def prices_on(days, name="a", seed=0):
    moves = np.random.default_rng(seed).normal(0, 0.01, len(days))
    return pd.DataFrame({name: 100 * np.exp(moves.cumsum())}, days)


def growing(days, name="a"):
    """Prices that rise by 10% in each calendar year."""
    return pd.DataFrame({name: 100 * 1.1 ** ((days - days[0]).days / 365.25)}, days)


def read_prices(source, **options):
    return outpace.read(source, values="prices", **options)


def total_return(panel, name):
    return np.nanprod(1 + panel.to_frame()[name]) - 1


def backtest(panel, names, request=None, **data):
    mix = {"type": "constant", "weights": dict.fromkeys(names, 1 / len(names))}
    job = {"kind": "backtest", "data": data, "strategies": {"s": mix}}
    return outpace.run(job | (request or {}), panel)
