"""A policy's gain over its rivals: as a share of the objective, and as the fee that it is worth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import stdtrit

from outpace.arrays import Floats
from outpace.metrics import CONFIDENCE
from outpace.rcnn.evaluation import compare
from outpace.rcnn.network import PolicyNetwork
from outpace.rcnn.problem import ControlProblem, Stream, in_groups, together
from outpace.rcnn.training import Fit
from outpace.scenarios.source import Sampler
from outpace.specs.rcnn_result import Gain

FEES_BPS = np.array([-400, -200, -100, -40, 0, 40, 100, 200, 400, 800, 1600])
FEE_PATHS = 8192

_MOST_BPS = 2000
_LARGEST_SHARE = 10
"""A share past this says only that the rival's objective is near 0."""
_NOTHING = 1e-6
"""Rounding, in multiples of the money paid in."""


def objectives(
    problem: ControlProblem,
    policies: PolicyNetwork,
    mixes: PolicyNetwork,
    samplers: Sequence[Sampler],
    paths: int,
) -> Floats:
    """(3, samplers): the objectives of the policy, the benchmark and the constant mix.

    `policies` and `mixes` have a row of parameters for each sampler.
    """
    size, found = min(paths, 512) * samplers[0].bytes_per_path, []
    for group in in_groups(range(len(samplers)), size, problem.device):
        part = slice(group[0], group[-1] + 1)
        own, mix = (replace(each, parameters=each.parameters[part]) for each in (policies, mixes))
        chunks = problem.in_chunks(together(samplers[part]), problem.key(Stream.GAINS), paths)
        measures = np.concatenate([compare(problem.loss, own, mix, each)[1] for each in chunks], -1)
        found.append(problem.loss.scores(measures).mean(-1))
    return np.hstack(found)


@dataclass(frozen=True)
class GainScale:
    """The scale on which a gain's errors are about normal, and the ways back from it.

    An objective is first made an amount of money, by the root of a squared one. A gain is then the
    difference of asinh(amount / unit), which never divides by an amount near 0. A shortfall can
    reach 0, so its unit is large, and that is nearly a plain difference. Wealth compounds, so its
    unit is small, and that is nearly a log ratio.

    Attributes:
        unit_share: The unit, as a multiple of the larger of the two amounts that are compared.
        amounts: Those of the policy, the benchmark and the constant mix, as they were measured.
        by_fee: The policy's amount under each of `FEES_BPS`.
    """

    power: int
    unit_share: float
    amounts: Floats
    by_fee: Floats

    @classmethod
    def of(cls, fit: Fit, sampler: Sampler, measured: Floats) -> "GainScale":
        """`measured` holds the three objectives on the paths of `sampler`."""
        problem, rollout = fit.problem, fit.network.rollout
        charged = [
            replace(
                rollout, costs=replace(rollout.costs, management=rollout.costs.management + fee)
            )
            for fee in FEES_BPS / 1e4
        ]
        networks = [replace(fit.network, rollout=each) for each in charged]
        measures = [
            [problem.loss.measures(each.run(paths)) for each in networks]
            for paths in problem.in_chunks(sampler, problem.key(Stream.GAINS), FEE_PATHS)
        ]
        by_fee, power = problem.loss.scores(np.hstack(measures)).mean(-1), problem.loss.money_power
        unit_share, power = 0.1 if power == 1 else 2, power or 1
        return cls(power, unit_share, _root(measured, power), _root(by_fee, power))

    def gains(self, found: Floats) -> Floats:
        """From `objectives`, those over the benchmark and the constant mix: (2, samplers)."""
        amounts, units = _root(found, self.power), self._units[:, None]
        return np.asarray(np.arcsinh(amounts[1:] / units) - np.arcsinh(amounts[0] / units))

    def measured(self) -> list[Gain]:
        """The gains as they were measured, with intervals of no width."""
        return self.intervals(np.zeros((2, 2)), biased=False)

    def intervals(self, errors: Floats, biased: bool) -> list[Gain]:
        """The measured gains, given a sample of their errors (2, samples).

        If they are `biased`, the errors' mean is taken off.
        """
        count = errors.shape[1]
        reach = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * errors.std(axis=1, ddof=1)
        if biased:
            reach *= np.sqrt(1 + 1 / count)
        shifts = biased * errors.mean(axis=1)[:, None] + np.outer(reach, [0, 1, -1])
        units = self._units[:, None]
        own = units * np.sinh(np.arcsinh(self.amounts[0] / units) + shifts)
        own = own.clip(0) if self.power == 2 else own
        return [self._gain(*each) for each in zip(own, self.amounts[1:], strict=True)]

    @property
    def _units(self) -> Floats:
        sizes = np.abs(self.amounts)
        return np.asarray(self.unit_share * np.maximum(sizes[0], sizes[1:]) + _NOTHING)

    def _gain(self, own: Floats, rival: float) -> Gain:
        """`own` is the policy's amount at the estimate and at the two ends of the interval."""
        lead, size = rival**self.power - own**self.power, abs(rival) ** self.power
        divisible = abs(rival) > _NOTHING and np.abs(lead).max() <= _LARGEST_SHARE * size
        estimate, low, high = (lead / size).tolist() if divisible else [None] * 3
        worth, least, most = self._fees(own, rival)
        return Gain(
            estimate=estimate,
            low=low,
            high=high,
            confidence=CONFIDENCE,
            worth_bps=worth,
            worth_bps_low=least,
            worth_bps_high=most,
        )

    def _fees(self, own: Floats, rival: float) -> Sequence[float | None]:
        """The fees that would take each of `own` to `rival`, where a fee makes the amount rise."""
        lowest_after = np.minimum.accumulate(np.append(self.by_fee, np.inf)[::-1])[::-1][1:]
        rising = self.by_fee < lowest_after - _NOTHING * np.abs(self.by_fee).max()
        if rising.sum() < 2:
            return [None] * 3
        fee_at = make_interp_spline(self.by_fee[rising], FEES_BPS[rising], k=1)
        return list((fee_at(rival) - fee_at(own)).clip(-_MOST_BPS, _MOST_BPS).round(1) + 0.0)


def _root(objectives: Floats, power: int) -> Floats:
    return np.asarray(np.sign(objectives) * np.abs(objectives) ** (1 / power))
