"""The verdict of an `rcnn` job, and its wording."""

from dataclasses import dataclass

from outpace.errors import name_some
from outpace.specs.assumptions import Assumed, Assumptions
from outpace.specs.data import Span
from outpace.specs.rcnn_result import (
    Evaluation,
    ExpectedGain,
    Gain,
    Holdout,
    Verdict,
    VerdictStatus,
)
from outpace.specs.scenarios import PathsUsed

LEAST_BPS = 0.5
"""A smaller gain or loss is within what the optimisers leave on the table."""

_POWER_REACH = 1.43
"""A gain is found four times in five at this multiple of its interval's reach: 2.80 / 1.96."""
_BELIEVED = 0.2

_HEADLINES: dict[VerdictStatus, str] = {
    "clear_gain": "A clear gain over the benchmark and the best constant mix",
    "no_gain_over_constant_mix": "No clear gain over a constant mix, though it beats the benchmark",
    "worse_than_constant_mix": "Clearly worse than the best constant mix",
    "no_clear_gain": "No clear gain over holding the benchmark",
    "worse": "Worse than holding the benchmark",
}
_LATER_YEARS = "The later years were worse than chance would explain, so no gain is clear"


@dataclass(frozen=True)
class Future:
    """What the user supplied in place of the history as it was. No test can check that."""

    assumptions: Assumptions | None = None
    assumed: Assumed | None = None
    paths: PathsUsed | None = None


_AS_IT_WAS = Future()


def untested(reason: str, future: Future = _AS_IT_WAS) -> Verdict:
    """For a job with neither refits nor a holdout."""
    facts = [
        f"Not tested out of sample. {reason}. The resampled figures come from what the policy "
        "was trained on, and overstate what it would earn",
        *(["They take your assumptions as true"] if future.assumptions else []),
        *_on_history(future.assumed),
    ]
    return Verdict(status="not_tested", summary=". ".join(facts) + ".")


def judge(
    expected: ExpectedGain | None,
    holdout: Holdout | None,
    own: Evaluation,
    future: Future = _AS_IT_WAS,
) -> Verdict:
    """From the refits, checked against the later years; or, without refits, from the holdout alone.

    `own` is the stored policy on the history or the paths that it was trained on.
    """
    if expected:
        benchmark, mix = expected.over_benchmark, expected.over_constant_mix
    else:
        assert holdout
        benchmark, mix = holdout.gain_over_benchmark, holdout.gain_over_constant_mix
    status = _status(benchmark, mix)
    headline = _HEADLINES[status]
    facts = [
        f"{_basis(expected, holdout, own, future)} {_worth(benchmark)} over holding the benchmark, "
        f"and {_worth(mix)} over the best constant mix"
    ]
    if expected and holdout:
        later, stated = holdout.gain_over_benchmark, future.assumptions is not None
        fact = (
            f"Trained without {_period(holdout.tested_on)}, it was worth {_worth(later)} over the "
            f"benchmark in those years{', with your assumptions laid on them' if stated else ''}"
        )
        # Stated returns leave intervals so narrow that any change in risk sets two eras apart.
        disagrees = _falls_short(later, benchmark) and not (stated and _is_gain(later))
        facts.insert(0 if disagrees else 1, fact)
        if disagrees and status in ("worse", "worse_than_constant_mix"):
            headline = f"The later years were worse than chance would explain. {headline}"
        elif disagrees:
            status, headline = "no_clear_gain", _LATER_YEARS
    if future.assumptions or future.paths:
        supplied = "scenarios" if future.paths else "assumptions"
        headline = f"On your {supplied}: {headline[0].lower()}{headline[1:]}"
    facts += [*_not_checked(future), *_on_history(future.assumed)]
    if future.paths and holdout:
        facts += [_tail(holdout, "test"), *_detectable(benchmark, mix, "This many test paths")]
    else:
        facts += [_tail(own, "resampled"), *_detectable(benchmark, mix, "This much history")]
    facts += _source_of_gain(mix, own)
    return Verdict(status=status, summary=". ".join([headline, *facts]) + ".")


def _basis(
    expected: ExpectedGain | None, holdout: Holdout | None, own: Evaluation, future: Future
) -> str:
    """The words that lead up to what the policy is worth."""
    if paths := future.paths:
        return (
            f"Trained on {paths.training_paths:,} paths and tested on the other "
            f"{paths.test_paths:,}, the policy is worth"
        )
    if expected:
        like = f"like {_period(own.trained_on)} as a whole, the policy is worth"
        return (
            f"If they hold, and the rest is {like}"
            if future.assumptions
            else f"If the future is {like}"
        )
    assert holdout
    return f"With no refits this rests on {_period(holdout.tested_on)} alone, where it was worth"


def _not_checked(future: Future) -> list[str]:
    if future.paths:
        return ["That tests the policy, and not whether the future will be like these paths"]
    if not (stated := future.assumptions):
        return []
    errors = (
        "the expected gain allows for their standard errors"
        if any(stated.standard_errors.values())
        else "no interval allows for their being wrong"
    )
    return [f"Nothing here tests the assumptions themselves, and {errors}"]


def _on_history(assumed: Assumed | None) -> list[str]:
    if assumed is None or assumed.worth_bps_on_history is None:
        return []
    return [
        f"If the history's own returns recur instead, the same policy is worth "
        f"{assumed.worth_bps_on_history:z,.0f} bp a year over the benchmark"
    ]


def _status(benchmark: Gain, mix: Gain) -> VerdictStatus:
    if _is_loss(benchmark):
        return "worse"
    if _is_loss(mix):
        return "worse_than_constant_mix"
    if not _is_gain(benchmark):
        return "no_clear_gain"
    return "clear_gain" if _is_gain(mix) else "no_gain_over_constant_mix"


def _is_gain(gain: Gain) -> bool:
    return (gain.worth_bps_low or 0) > LEAST_BPS


def _is_loss(gain: Gain) -> bool:
    return (gain.worth_bps_high or 0) < -LEAST_BPS


def _falls_short(later: Gain, expected: Gain) -> bool:
    """Whether the whole interval of the later years lies below the gain that is expected."""
    if later.worth_bps_high is None or expected.worth_bps is None:
        return False
    return later.worth_bps_high < expected.worth_bps - LEAST_BPS


def _period(span: Span | None) -> str:
    assert span
    if isinstance(span.start, int):
        return f"rows {span.start} to {span.end}"
    return f"{span.start[:7]} to {str(span.end)[:7]}"


def _worth(gain: Gain) -> str:
    if gain.worth_bps is None:
        return "no fee (none would change its objective)"
    return (
        f"{gain.worth_bps:z,.0f} bp a year ({gain.confidence:.0%} interval "
        f"{gain.worth_bps_low:z,.0f} to {gain.worth_bps_high:z,.0f})"
    )


def _tail(own: Evaluation, kind: str) -> str:
    policy, benchmark = own.terminal_wealth_cvar_1pct, own.benchmark_terminal_wealth_cvar_1pct
    ends = policy, benchmark, own.constant_mix_terminal_wealth_cvar_1pct or 0
    first, second, third = (f"{each:,.0f}" if max(ends) >= 10 else f"{each:.2g}" for each in ends)
    return (
        f"In the worst 1% of {kind} paths it ends with {first}, against the benchmark's "
        f"{second} and the mix's {third}"
    )


def _detectable(benchmark: Gain, mix: Gain, evidence: str) -> list[str]:
    reaches = [
        _POWER_REACH * (each.worth_bps - each.worth_bps_low)
        for each in (benchmark, mix)
        if each.worth_bps is not None and each.worth_bps_low is not None
    ]
    if len(reaches) < 2 or max(reaches) < LEAST_BPS:
        return []
    return [
        f"{evidence} would usually show a gain of {reaches[0]:,.0f} bp over the benchmark "
        f"or {reaches[1]:,.0f} bp over the mix, and can miss a smaller one"
    ]


def _source_of_gain(mix: Gain, own: Evaluation) -> list[str]:
    believed = own.believed
    if believed is None or not _is_gain(mix):
        return []
    used = [
        name
        for name, each in believed.signals.items()
        if max(each.on_returns, each.on_volatility) >= _BELIEVED
    ]
    if used:
        return [f"It reacts to its own wealth, and to the signals {name_some(used)}"]
    return ["Its gain over the mix comes from reacting to its own wealth, not from market timing"]
