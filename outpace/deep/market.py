"""Encode: a market map for each penalty, and the ranking by communal information."""

from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats
from outpace.deep.encoders import MarketMap, encode
from outpace.deep.plan import DeepPlan
from outpace.deep.selection import Positions
from outpace.deep.window import FOLDS, Window
from outpace.progress import Progress
from outpace.specs.deep_result import MarketError

MOST_COMMUNAL = 10


@dataclass(frozen=True)
class Encoding:
    """`map` is fitted on the whole calibration window, and `distances` has each stock's from it."""

    map: MarketMap
    distances: Floats
    errors: MarketError

    @property
    def ranking(self) -> Positions:
        """The stocks, from the one that the market map reproduces best to the worst."""
        return np.argsort(self.distances, kind="stable")

    def choose(self, size: int) -> tuple[int, ...]:
        """The paper's selection: the most communal stocks, and the rest from the other end."""
        communal = MOST_COMMUNAL if size > MOST_COMMUNAL else (size + 1) // 2
        ranking = self.ranking.tolist()
        return tuple(sorted(ranking[:communal] + ranking[::-1][: size - communal]))


def encode_market(plan: DeepPlan, progress: Progress) -> list[Encoding]:
    """Fits a market map at each penalty, with its cross-validation and validation errors."""
    window, penalties = plan.calibration, plan.market_penalties
    row_weights = np.tile(window.folds, (len(penalties), 1))
    maps = iter(encode(plan, window, row_weights, np.repeat(penalties, FOLDS + 1), progress))
    encodings = []
    for penalty in penalties:
        left_out = [_residuals(next(maps), window.stocks[used == 0]) for used in window.folds[:-1]]
        whole = next(maps)
        errors = MarketError(
            market_penalty=penalty,
            cross_validation_error=_error(window, np.vstack(left_out)),
            validation_error=_error(window, _residuals(whole, plan.validation.stocks)),
        )
        encodings.append(Encoding(whole, window.error(_residuals(whole, window.stocks).T), errors))
    return encodings


def _residuals(market: MarketMap, returns: Floats) -> Floats:
    return returns - market.reconstruct(returns)


def _error(window: Window, residuals: Floats) -> float:
    return float(window.error(residuals.ravel()))
