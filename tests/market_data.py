"""Third-party data that the repository does not hold, and the paper's scenario on it."""

import os
from pathlib import Path

import pandas as pd

FOLDER = Path(os.environ.get("MARKET_DATA", Path(__file__).parents[2] / "shared" / "data"))
US_MONTHLY = "us_monthly_real.csv"

PAPER_JOB = {
    "kind": "rcnn",
    "benchmark": {"equal_weight": 0.7, "tbill_30d": 0.3},
    "horizon_years": 10,
    "rebalances_per_year": 12,
    "initial_wealth": 100,
    "constraints": {"max_long": 1.3},
    "objective": {"type": "cumulative_shortfall", "beta": 0.03},
    "scenarios": {"type": "bootstrap", "block_size": 6},
    "seed": 1,
}

EXACT_OPTIMA = {(0.03, 1.3): 1384.3, (0.01, 1.3): 87.7, (0.03, 1): 2108.3}
"""By beta and max_long, at a block size of 1."""

BEST_KNOWN = {
    (0.005, 1.3): 24.1,
    (0.01, 1.3): 107.7,
    (0.015, 1.3): 275.3,
    (0.02, 1.3): 554.3,
    (0.025, 1.3): 979.3,
    (0.03, 1.3): 1636,
    (0.035, 1.3): 2476,
    (0.04, 1.3): 3700,
    (0.045, 1.3): 5280,
    (0.05, 1.3): 7405,
    (0.03, 1): 2330,
}
"""By beta and max_long, at a block size of 6."""


def read(name):
    return pd.read_csv(FOLDER / name, index_col=0)


def paper_history():
    return read(US_MONTHLY).loc[:"2023-01-31"]


def paper_variant(beta, max_long, block_size, **scenarios):
    """The paper's job by the paper's method, with default training and no holdout."""
    return PAPER_JOB | {
        "constraints": {"max_long": max_long},
        "objective": {"beta": beta},
        "scenarios": {"block_size": block_size, **scenarios},
        "regularisation": "none",
        "holdout_fraction": 0,
    }


def compounded(frame, periods):
    """Undated returns over each whole run of `periods` rows."""
    whole = frame.iloc[: len(frame) // periods * periods].reset_index(drop=True)
    return ((1 + whole).groupby(whole.index // periods).prod() - 1).reset_index(drop=True)


def index_and_members(name):
    """Returns with the index first, and the periods in a year."""
    (path,) = FOLDER.glob(f"{name}*.csv")
    table = read(path.name)
    returns = table.pct_change().iloc[1:] if "prices" in path.name else table
    return returns.reset_index(drop=True), 252 if "daily" in path.name else 52


IBB = "ibb_weekly_returns"
TRACKING_CASES = {IBB: 103} | {f"orlib_indtrack{number}": 145 for number in range(1, 7)}
"""Each data set with its calibration periods."""


PENSION_JOB = {
    "kind": "rcnn",
    "scenarios": {
        "type": "jump_diffusion",
        "assets": {
            "stock": {
                "mu": 0.08889,
                "sigma": 0.14771,
                "jumps": {"rate": 0.32222, "p_up": 0.27586, "eta_up": 4.4273, "eta_down": 5.2613},
            },
            "bond": {"mu": 0.00827},
        },
        "test_paths": 1_000_000,
    },
    "horizon_years": 30,
    "rebalances_per_year": 1,
    "initial_wealth": 0,
    "cash_flows": {"per_year": 10},
    "objective": {"type": "terminal_shortfall", "target": 805},
    "seed": 1,
}
"""Li and Forsyth (2019)."""
PENSION_OPTIMUM = 33_260

BOUNDED = {
    "bounds": {
        "max_long": 1.3,
        "min_weight": {"cap_weight": 0.1, "tbill_30d": -0.2},
        "max_weight": {"equal_weight": 0.9, "tbond_10y": 0.25},
    },
    "a group, and only bills shortable": {
        "max_long": 1.3,
        "groups": {
            "stocks": {"assets": ["equal_weight", "cap_weight"], "min_weight": 0.5, "max_weight": 1}
        },
        "shortable": ["tbill_30d"],
    },
    "a fixed holding": {
        "max_long": 1.3,
        "min_weight": {"tbond_10y": 0.2},
        "max_weight": {"tbond_10y": 0.2},
    },
    "long-only with caps": {"max_long": 1, "max_weight": {"equal_weight": 0.7, "tbond_10y": 0.2}},
}
"""Limits for the paper's job."""


def _exported(name, dates, **options):
    table = pd.read_csv(FOLDER / "exports" / name, index_col=0, **options)
    return table.set_axis(pd.to_datetime(table.index.astype(str), format=dates)).sort_index()


def _french(name, header_row, rows):
    return _exported(name, "%Y%m", skiprows=header_row - 1, nrows=rows, na_values=[-99.99]) / 100


def _crsp(name):
    table = pd.read_csv(FOLDER / "exports" / name, na_values=["C"], dtype={"PERMNO": str})
    table["date"] = pd.to_datetime(table["date"], format="%d%b%Y")
    return table.pivot(index="date", columns="PERMNO", values="RET")


def _dollars(name):
    return _exported(name, "%m/%d/%Y", converters={1: lambda text: float(text.strip(" $"))})


def _members(name):
    return pd.read_excel(
        FOLDER / "exports" / name, engine="openpyxl", index_col=0, na_values=["#N/A N/A"]
    )


EXPORTS = {
    "ariva_DAX_semicolon.csv": lambda name: _exported(
        name, "%Y-%m-%d", sep=";", decimal=",", thousands=".", dtype={"Datum": str}
    )["Schlusskurs"],
    "bloomberg_CAC40_members.xlsx": _members,
    "bloomberg_ibb_dayfirst.csv": lambda name: _exported(name, "%d/%m/%Y")["PX_LAST"],
    "french_F-F_Research_Data_Factors.csv": lambda name: _french(name, 5, 1191),
    "french_Portfolios_Formed_on_ME.csv": lambda name: _french(name, 13, 1196),
    "investing_com_SP500_weekly.csv": lambda name: _exported(name, "%Y/%m/%d", thousands=",")[
        "Price"
    ],
    "nasdaq_com_AAPL.csv": lambda name: _dollars(name)[" Close/Last"],
    "wrds_crsp_long_monthly.csv": _crsp,
    "yahoo_IBB.csv": lambda name: _exported(name, "%Y-%m-%d")["Adj Close"],
    "yfinance_multiindex_SPY.csv": lambda name: _exported(name, "%Y-%m-%d", skiprows=[1, 2])[
        "Close"
    ],
}
"""The figures in each download, by pandas with settings written for that one file."""
