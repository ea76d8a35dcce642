"""Calibrate and validate: the paper's ReLU map from its selection of stocks to the target."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from outpace.arrays import Floats
from outpace.deep.market import Encoding
from outpace.deep.networks import Batch, fit_networks
from outpace.deep.plan import DeepPlan
from outpace.deep.window import FOLDS, Window, out_of_fold
from outpace.policies.relu_network import ReluNetwork
from outpace.progress import Progress
from outpace.specs.deep_result import PortfolioError


@dataclass(frozen=True)
class PortfolioMap:
    """A network from some stocks' returns to the target, with its errors."""

    stocks: tuple[int, ...]
    network: ReluNetwork
    errors: PortfolioError

    def payoff(self, window: Window) -> Floats:
        """The network's output in each row of `window`."""
        return self.network(inputs_of(window, self.stocks))[:, 0]


def input_columns(window: Window, stocks: tuple[int, ...]) -> list[int]:
    """The chosen stocks, then the conditioning variables, as columns of the window's rows."""
    return [1 + stock for stock in stocks] + list(range(1 + window.count, len(window.rows.assets)))


def inputs_of(window: Window, stocks: tuple[int, ...]) -> Floats:
    """What a map on `stocks` is fed, (rows, inputs)."""
    return window.rows.returns[:, input_columns(window, stocks)]


def calibrate(plan: DeepPlan, encodings: list[Encoding], progress: Progress) -> list[PortfolioMap]:
    """A map for every size and pair of penalties, each cross-validated and validated."""
    window, later, penalties = (
        plan.calibration,
        plan.validation,
        plan.request.portfolio_map.penalties,
    )
    choices = [(size, each, each.choose(size)) for size, each in product(plan.sizes, encodings)]
    selections = list(dict.fromkeys(stocks for _, _, stocks in choices))
    row_weights = np.tile(window.folds, (len(penalties), 1))
    fitted = _fit(plan, selections, row_weights, np.repeat(penalties, FOLDS + 1)[None], progress)
    maps = []
    for size, encoding, stocks in choices:
        networks, inputs = iter(fitted[selections.index(stocks)]), inputs_of(window, stocks)
        for penalty in penalties:
            by_fold = [next(networks) for _ in range(FOLDS + 1)]
            left_out = out_of_fold(np.array([network(inputs)[:, 0] for network in by_fold]))
            validated = by_fold[-1](inputs_of(later, stocks))[:, 0]
            errors = PortfolioError(
                size=size,
                market_penalty=encoding.errors.market_penalty,
                portfolio_penalty=penalty,
                cross_validation_error=float(window.error(left_out - window.target)),
                validation_error=float(later.error(validated - later.target)),
            )
            maps.append(PortfolioMap(stocks, by_fold[-1], errors))
    return maps


def best_of_size(maps: list[PortfolioMap], size: int) -> PortfolioMap:
    """The map of that size with the lowest cross-validation error."""
    candidates = [each for each in maps if each.errors.size == size]
    return min(candidates, key=lambda each: each.errors.cross_validation_error)


def refit_payoffs(plan: DeepPlan, maps: list[PortfolioMap], counts: Floats) -> Floats:
    """Each map refitted on each resample: validation payoffs, (maps, resamples, rows)."""
    penalties = np.array([[each.errors.portfolio_penalty] for each in maps])
    fitted = _fit(plan, [each.stocks for each in maps], counts, penalties, Progress())
    inputs = [inputs_of(plan.validation, each.stocks) for each in maps]
    return np.array(
        [[net(x)[:, 0] for net in nets] for nets, x in zip(fitted, inputs, strict=True)]
    )


def _fit(
    plan: DeepPlan,
    selections: list[tuple[int, ...]],
    row_weights: Floats,
    penalties: Floats,
    progress: Progress,
) -> list[list[ReluNetwork]]:
    window, hidden = plan.calibration, plan.request.portfolio_map.hidden
    inputs = [inputs_of(window, stocks) for stocks in selections]
    target, device = window.target[:, None], plan.device
    batch = Batch(inputs, target, row_weights[None], penalties, hidden, plan.seed, device)
    return fit_networks(batch, progress)
