"""What a history supports: its mean returns, its signals' effects and its serial dependence.

Each is estimated along the principal components of the returns, and shrunk by `posterior`.
docs/method.md gives the priors and their reasons.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from outpace.arrays import Floats
from outpace.scenarios.assumed_history import StatedMeans
from outpace.scenarios.shrinkage import posterior

PREMIUM_SHARPE, PREMIUM_CHANCE = 0.45, 0.9
"""The typical yearly Sharpe ratio of the first component, and the chance of any premium."""
SIGNAL_SHARPE, SIGNAL_ODDS = 0.35, 1.0
"""What a signal typically adds to that ratio at one standard deviation; and the odds that it has
any effect, which are divided by the number of signals."""
SHARPE_DECAY = 0.3
"""A component's typical Sharpe ratio falls as this power of its variance."""
VOLATILITY_EFFECT = 0.25
"""The share by which a signal typically changes volatility at one standard deviation."""
AUTOCORRELATION, AUTOCORRELATION_CHANCE = 0.1, 0.25

_FOLDS = 5
_HUBER_LIMIT, _HUBER_ROUNDS = 1.3, 10
"""A residual counts as at most this multiple of the mean absolute one."""
_MOST_SERIAL_COMPONENTS = 8
_TINY = 1e-30


@dataclass(frozen=True)
class ReturnModel:
    """returns = means + signals @ effects + scale(signals @ volatility_effects) * residuals.

    The signals are standardised, and `effects` is (signals, columns).
    """

    means: Floats
    effects: Floats
    volatility_effects: Floats

    def expected(self, signals: Floats) -> Floats:
        """Each row's expected returns."""
        return self.means + signals @ self.effects

    def scales(self, signals: Floats) -> Floats:
        """Each row's volatility, as a column of multiples."""
        return _scales(signals @ self.volatility_effects)

    def residuals(self, returns: Floats, signals: Floats) -> Floats:
        """Centred, and sized so that at any row's scale they have the history's variance."""
        errors, scales = returns - self.expected(signals), self.scales(signals)
        errors -= errors.mean(axis=0)
        residuals = errors / scales
        residuals -= residuals.mean(axis=0)
        variance = np.mean(scales**2) * np.sum(residuals**2)
        return np.asarray(residuals * np.sqrt(np.sum(errors**2) / (variance + _TINY)))


@dataclass(frozen=True)
class Beliefs:
    """A history's model as it is `estimated`, and shrunk to what is `believed`.

    Attributes:
        mean_noise: Times a vector of normals, it gives a draw of the believed means' error.
        block_size: That which keeps the share `serial_share` of the serial dependence.
        mean_share: How much was believed of what sets the means apart; likewise `effect_shares`
            and `volatility_shares`, for each signal.
    """

    estimated: ReturnModel
    believed: ReturnModel
    mean_noise: Floats | None
    block_size: float
    mean_share: float
    effect_shares: Floats
    volatility_shares: Floats
    serial_share: float


def weigh_evidence(
    returns: Floats,
    signals: Floats,
    frequency: float,
    block_size: float,
    stated: StatedMeans | None = None,
) -> Beliefs:
    """`signals` (periods, signals) are standardised, and were known before their row's returns.

    The `stated` means are believed in full. Of the others, only what those leave open is shrunk.
    """
    means = returns.mean(axis=0)
    axes, spreads = _principal_components(returns - means)
    scores = (returns - means) @ axes
    typical = spreads * (spreads / (spreads.max() + _TINY)) ** (2 * SHARPE_DECAY) / frequency**0.5

    whitening = _whitening(signals)
    white, chance = signals @ whitening, SIGNAL_ODDS / (SIGNAL_ODDS + max(signals.shape[1], 1))
    volatility, volatility_shares = _volatility_effects(white, scores, chance)
    scales = _scales(white @ volatility)
    slopes, offsets, slope_errors = _huber_regression(white, scores, scales, spreads)
    # With skewed returns the fit passes beside the mean, by an offset that grows with volatility.
    slopes -= np.outer(volatility, offsets)
    effects, effect_shares = _effects(white, scores, slopes, slope_errors, typical, chance)

    serial_share, inflation = _serial_dependence(scores - white @ effects, block_size)
    errors = spreads * np.sqrt(inflation / len(scores))
    premia = _premia(means @ axes, axes.sum(axis=0), errors, PREMIUM_SHARPE * typical)
    on_means = posterior(premia, errors, PREMIUM_SHARPE * typical, PREMIUM_CHANCE)
    shrunk: Floats = axes @ ((1 - on_means.shares) * premia)
    noise, mean_share = axes * on_means.spreads, _overall_share(on_means.shares, premia)
    if stated:
        shrunk, alphas = stated.unexplained(shrunk), stated.unexplained(axes @ premia)
        mean_share = float(np.clip(1 - shrunk @ alphas / (alphas @ alphas + _TINY), 0, 1))
    return Beliefs(
        ReturnModel(means, whitening @ slopes @ axes.T, whitening @ volatility),
        ReturnModel(
            means - shrunk,
            whitening @ effects @ axes.T,
            whitening @ (volatility_shares * volatility),
        ),
        stated.noise(noise) if stated else noise,
        block_size**serial_share,
        mean_share,
        effect_shares,
        volatility_shares,
        serial_share,
    )


def _scales(changes: Floats) -> Floats:
    """They rise linearly, and fall without reaching 0."""
    return np.asarray(np.exp(changes.clip(-1.5, 0)) + changes.clip(0))[:, None]


def _principal_components(centred: Floats) -> tuple[Floats, Floats]:
    """The axes (columns, components), largest first, and the standard deviation along each.

    With many columns for the rows, the last components look far safer than they are. So each is
    also measured on rows that were left out when its axis was found.
    """
    product, left_out = centred.T @ centred, np.zeros(centred.shape[1])
    for fold in range(_FOLDS):
        rows = centred[fold::_FOLDS]
        left_out += np.sum((rows @ np.linalg.eigh(product - rows.T @ rows)[1]) ** 2, axis=0)
    values, axes = np.linalg.eigh(product)
    return axes[:, ::-1], np.sqrt(np.maximum(values, left_out) / len(centred))[::-1]


def _whitening(signals: Floats) -> Floats:
    """The matrix that makes the signals uncorrelated while changing each the least."""
    values, axes = np.linalg.eigh(signals.T @ signals / len(signals))
    kept = values > 1e-6
    return np.asarray(axes[:, kept] / np.sqrt(values[kept]) @ axes[:, kept].T)


def _huber_regression(
    white: Floats, scores: Floats, scales: Floats, spreads: Floats
) -> tuple[Floats, ...]:
    """The slopes (signals, components), the intercepts, and the slopes' standard errors.

    Returns have heavy tails, so least squares would need far more history for the same error.
    """
    inputs, periods = np.column_stack([white, np.ones(len(white))]), len(white)
    fitted = inputs.T @ scores / periods
    limits = _HUBER_LIMIT * scales * np.abs((scores - inputs @ fitted) / scales).mean(axis=0)
    for _ in range(_HUBER_ROUNDS if white.size else 1):
        residuals = scores - inputs @ fitted
        pulls = residuals.clip(-limits, limits)
        fitted += inputs.T @ pulls / periods
    inside = np.maximum(np.mean(pulls == residuals, axis=0), 0.3)
    # The sandwich formula, widened for the fitted slopes and for components that look too safe.
    variances = (white**2).T @ pulls**2 / (periods * inside**2)
    unseen = np.maximum(spreads**2 - np.mean(scores**2, axis=0), 0)
    return fitted[:-1], fitted[-1], np.sqrt((variances + unseen) / max(periods - len(fitted), 1))


def _effects(
    white: Floats, scores: Floats, slopes: Floats, errors: Floats, typical: Floats, chance: float
) -> tuple[Floats, Floats]:
    """The believed effects (signals, components), and the share believed of each signal."""
    residuals = scores - white @ slopes
    effects, shares = np.zeros_like(slopes), np.zeros(len(slopes))
    for at, signal in enumerate(white.T):
        unbiased = slopes[at] - _stambaugh_bias(signal, residuals)
        own = posterior(unbiased, errors[at], SIGNAL_SHARPE * typical, chance).shares
        effects[at], shares[at] = own * unbiased, _overall_share(own, unbiased)
    return effects, shares


def _stambaugh_bias(signal: Floats, residuals: Floats) -> Floats:
    """A persistent signal that moves with returns, as a yield does, seems to foretell them."""
    persistence = signal[1:] @ signal[:-1] / (signal @ signal + _TINY)
    news = signal[1:] - persistence * signal[:-1]
    response = news @ residuals[:-1] / (news @ news + _TINY)
    return np.asarray(-(1 + 3 * persistence) / len(signal) * response)


def _volatility_effects(white: Floats, scores: Floats, chance: float) -> tuple[Floats, Floats]:
    """Each signal's effect on the size of the residuals, and the share of it that is believed."""
    sizes = np.linalg.norm(scores - white @ (white.T @ scores) / len(scores), axis=1)
    sizes = (sizes - sizes.mean()) / (sizes.mean() + 1e-12)
    slopes = white.T @ sizes / len(sizes)
    parts = white * (sizes - white @ slopes)[:, None]
    # Volatility comes in spells, so the errors are also taken from sums over long runs of rows.
    runs = np.add.reduceat(parts, np.arange(0, len(parts), round(len(parts) ** 0.5)))
    errors = np.maximum(np.linalg.norm(parts, axis=0), np.linalg.norm(runs, axis=0)) / len(parts)
    return slopes, _separate_shares(slopes, errors, VOLATILITY_EFFECT, chance)


def _serial_dependence(scores: Floats, block_size: float) -> tuple[float, Floats]:
    """The share that is believed, and the factor by which it raises each mean's variance.

    Blocks keep the autocorrelation at lag k in proportion to (1 - 1 / block_size)^k. So each
    component is regressed on its own past with those weights, and counts by its variance.
    """
    variances, retention = np.mean(scores**2, axis=0) + _TINY, 1 - 1 / block_size
    past = lfilter([0, 1], [1, -retention], scores, axis=0)
    scale = len(scores) * np.sqrt(variances * np.mean(past**2, axis=0) + _TINY)
    products, leading = scores * past, slice(_MOST_SERIAL_COMPONENTS)
    correlations, errors = products.sum(axis=0) / scale, np.linalg.norm(products, axis=0) / scale
    shares = _separate_shares(
        correlations[leading], errors[leading], AUTOCORRELATION, AUTOCORRELATION_CHANCE
    )
    share = float(np.average(shares, weights=variances[leading]))
    return share, np.maximum(1 + 2 * share * retention * products.mean(axis=0) / variances, 0.25)


def _premia(means: Floats, loadings: Floats, errors: Floats, typical: Floats) -> Floats:
    """Each component's mean, less its part of a rate that all the columns earn alike.

    That rate is fitted with most weight on the best-known means, so bills, if held, settle it.
    """
    weights = loadings / (errors**2 + typical**2 + 1e-18)
    return np.asarray(means - loadings * (weights @ means) / (weights @ loadings))


def _separate_shares(estimates: Floats, errors: Floats, typical: float, chance: float) -> Floats:
    """The believed share of each estimate, where each is a family of its own."""
    pairs = zip(estimates[:, None], errors[:, None], strict=True)
    return np.array([posterior(*each, np.array([typical]), chance).shares[0] for each in pairs])


def _overall_share(shares: Floats, estimates: Floats) -> float:
    return float(shares @ estimates**2 / (estimates @ estimates + _TINY))
