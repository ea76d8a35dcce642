"""Lays a user's expected returns and volatilities on a table of returns.

Each column's gross return g becomes factor * g^power. That is a shift and a stretch of its log
returns, so their tails, correlations and serial dependence are kept, and none falls below -100%.
An asset that is left out moves as its regression on the stated ones implies. So stating stocks
alone opens no gap between them and a fund that holds the same shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, json_pointer
from outpace.specs.assumptions import Assumptions

CASH_VOLATILITY = 0.04
"""The safest stated asset counts as cash if its yearly volatility is under this."""

_RISKLESS = 1e-7
"""A standard deviation under this is rounding."""
_LEAST_EIGENVALUE = 0.05
"""Of the stated assets' correlations. A small gap between twins must not move a third asset far."""
_LARGEST_POWER = 1000


@dataclass(frozen=True)
class Adjustment:
    """Takes each column's gross return g to `factors` * g^`powers`."""

    factors: Floats
    powers: Floats

    def apply(self, returns: Floats) -> NDArray[np.float64]:
        """New simple returns (..., columns) from these. A gap stays one."""
        gross = np.add(returns, 1, dtype=np.float64)
        for column in np.flatnonzero(self.powers != 1):
            # An added 0 * NaN keeps the gap that a power of 0 would fill.
            gross[..., column] = gross[..., column] ** self.powers[column] + 0 * gross[..., column]
        gross *= self.factors
        gross -= 1
        return np.asarray(gross)

    def of_columns(self, places: Sequence[int]) -> "Adjustment":
        """The adjustment of just these columns, in this order."""
        return Adjustment(self.factors[list(places)], self.powers[list(places)])


def adjustment_for(panel: Panel, assumptions: Assumptions, columns: Sequence[str]) -> Adjustment:
    """That of `columns`, in their order, which makes all the panel's rows meet the assumptions."""
    names = [*columns, *guides(panel, assumptions, columns)]
    series = [panel.returns[:, place] for place in panel.places(names)]
    if any(np.isnan(each).any() for each in series):
        panel.columns(names).require_no_gaps()
    return _fit(series, names, panel.periods_per_year, assumptions).of_columns(range(len(columns)))


def fit_adjustment(panel: Panel, assumptions: Assumptions) -> Adjustment:
    """That of every column of a panel with no gaps. Stated assets that it lacks play no part."""
    return _fit([*panel.returns.T], panel.assets, panel.periods_per_year, assumptions)


def guides(panel: Panel, assumptions: Assumptions, columns: Sequence[str]) -> list[str]:
    """The stated assets outside `columns` that those left out follow. Refuses unknown names."""
    panel.require_returns(assumptions.annual_returns, "/assumptions/annual_returns")
    panel.require_returns(assumptions.volatilities, "/assumptions/volatilities")
    if not assumptions.are_followed_by(columns):
        return []
    return [name for name in assumptions.names if name not in columns]


def mean_responses(
    covariance: Floats, names: Sequence[str], frequency: float, assumptions: Assumptions
) -> Floats:
    """(columns, columns): how far each mean return moves for a unit change in each stated one.

    The columns of assets with no stated return are 0. A change in cash is a change in the level of
    all returns, so where cash is stated the betas are those of the returns over it.
    """
    stated = np.isin(names, list(assumptions.annual_returns))
    if assumptions.others == "unchanged" or not stated.any():
        return np.diag(stated.astype(float))
    cash = np.where(stated, np.diag(covariance), np.inf).argmin()
    if covariance[cash, cash] * frequency >= CASH_VOLATILITY**2:
        return _betas(covariance, stated)
    over_cash = covariance - covariance[cash] - covariance[:, [cash]] + covariance[cash, cash]
    responses = _betas(over_cash, stated)
    responses[:, cash] += 1 - responses.sum(axis=1)
    return responses


def error_loadings(
    covariance: Floats, names: Sequence[str], frequency: float, assumptions: Assumptions
) -> Floats:
    """Times a vector of normals, it gives a draw of the error in each mean return a period.

    The errors of stated returns are correlated as the returns are, and the other assets follow.
    """
    errors = np.array([assumptions.standard_errors.get(name, 0) for name in names]) / frequency
    if not (uncertain := np.flatnonzero(errors)).size:
        return np.zeros((len(names), 0))
    values, axes = np.linalg.eigh(_correlations(covariance[np.ix_(uncertain, uncertain)])[0])
    responses = mean_responses(covariance, names, frequency, assumptions)[:, uncertain]
    return np.asarray(responses * errors[uncertain] @ (axes * np.sqrt(values.clip(0))))


def covariance_of(series: Sequence[Floats]) -> Floats:
    """Of equally long series, in blocks of rows, since a scenario set is too large to copy."""
    means, rows = np.array([[each.mean()] for each in series]), len(series[0])
    total, block = np.zeros((len(series), len(series))), 2**20 // len(series) + 1
    for start in range(0, rows, block):
        centred = np.array([each[start : start + block] for each in series]) - means
        total += centred @ centred.T
    return total / max(rows - 1, 1)


def _fit(
    series: Sequence[Floats], names: Sequence[str], frequency: float, assumptions: Assumptions
) -> Adjustment:
    covariance = covariance_of(series)
    spreads = _spreads(covariance, names, frequency, assumptions)
    factors, powers, changes = np.ones(len(names)), np.ones(len(names)), np.zeros(len(names))
    stated = [at for at, name in enumerate(names) if name in assumptions.annual_returns]
    for at in stated:
        growth = (1 + assumptions.annual_returns[names[at]]) ** (1 / frequency)
        column = _Column(names[at], 1 + series[at], growth, assumptions.basis == "compound")
        factors[at], powers[at] = column.fit(spreads[at])
        changes[at] = factors[at] * np.mean(column.gross ** powers[at]) - column.gross.mean()
    changes = mean_responses(covariance, names, frequency, assumptions) @ changes
    for at in sorted(set(range(len(names))) - set(stated)):
        if changes[at] or spreads[at] is not None:
            gross = 1 + series[at]
            column = _Column(names[at], gross, max(gross.mean() + changes[at], 0), False)
            factors[at], powers[at] = column.fit(spreads[at])
    return Adjustment(factors, powers)


def _spreads(
    covariance: Floats, names: Sequence[str], frequency: float, assumptions: Assumptions
) -> list[float | None]:
    """The standard deviation a period that each column should have; None where it stays."""
    own, given = np.sqrt(np.diag(covariance)), assumptions.volatilities
    wanted = [given[name] / frequency**0.5 if name in given else None for name in names]
    if assumptions.others == "unchanged" or not given.keys() & names:
        return wanted
    named, risky = np.isin(names, assumptions.names), own > _RISKLESS
    ratios = [1 if new is None else new / max(own[at], _RISKLESS) for at, new in enumerate(wanted)]
    # The part of an asset that the stated ones explain is stretched as they are.
    exposures = np.eye(len(names)) + _betas(covariance, named) * (np.array(ratios) - 1)
    implied = np.sqrt(np.sum(exposures @ covariance * exposures, axis=1).clip(0))
    return [implied[at] if risky[at] and not named[at] else new for at, new in enumerate(wanted)]


def _betas(covariance: Floats, regressors: NDArray[np.bool_]) -> Floats:
    """(columns, columns): each one's slopes on the `regressors`, each of which explains itself."""
    betas = np.diag(regressors.astype(float))
    risky = np.flatnonzero(regressors & (np.diag(covariance) > _RISKLESS**2))
    correlations, spreads = _correlations(covariance[np.ix_(risky, risky)])
    values, axes = np.linalg.eigh(correlations)
    inverse = axes / np.maximum(values, _LEAST_EIGENVALUE) @ axes.T / np.outer(spreads, spreads)
    others = np.ix_(np.flatnonzero(~regressors), risky)
    betas[others] = covariance[others] @ inverse
    return betas


def _correlations(covariance: Floats) -> tuple[Floats, Floats]:
    """With the standard deviations. A riskless column is correlated with itself alone."""
    spreads = np.maximum(np.sqrt(np.diag(covariance)), _RISKLESS)
    correlations = covariance / np.outer(spreads, spreads)
    np.fill_diagonal(correlations, 1)
    return correlations, spreads


@dataclass(frozen=True)
class _Column:
    """One asset's gross returns, and the mean that they should have: geometric if `compound`."""

    name: str
    gross: Floats
    mean: float
    compound: bool

    def fit(self, spread: float | None) -> tuple[float, float]:
        """The factor and the power that give the mean and, if it is given, this deviation."""
        if not (self.gross.all() if self.compound else self.gross.any()):
            raise InvalidRequestError(
                f"{self.name} has a return of -100%, so its compound return is -100% whatever is "
                "added to it. Use basis: arithmetic, or leave that period out.",
                json_pointer("assumptions", "annual_returns", self.name),
            )
        power = 1 if spread is None else self._power(spread)
        return self._factor(power), power

    def _factor(self, power: float) -> float:
        if self.compound:
            return float(self.mean / np.exp(power * np.log(self.gross).mean()))
        return float(self.mean / np.mean(self.gross**power))

    def _power(self, spread: float) -> float:
        from scipy.optimize import brentq

        def excess(power: float) -> float:
            return float(self._factor(power) * np.std(self.gross**power, ddof=1) - spread)

        if spread <= _RISKLESS:
            return 0
        guess = spread / max(self.gross.std(), _RISKLESS)
        low, high = guess / 8, min(2 * guess, _LARGEST_POWER)
        with np.errstate(all="ignore"):
            if low < high and excess(low) < 0 < excess(high):
                return float(brentq(excess, low, high, rtol=1e-9))
        raise InvalidRequestError(
            f"The returns of {self.name} cannot be stretched to that volatility: it is too far "
            "from their own. Leave it out, or use parametric scenarios.",
            json_pointer("assumptions", "volatilities", self.name),
        )
