"""Which of a backtest's strategies did best, and whether that is more than luck."""

from dataclasses import dataclass

from scipy.special import stdtrit

from outpace.report.document import Banner
from outpace.report.words import amount, between, day, listed, percent, period, ratio
from outpace.specs.backtest import BacktestRequest
from outpace.specs.backtest_result import BacktestResult, Distribution, Metrics, Performance

_MOST_NAMED = 4
_MOSTLY = 0.9
"""A strategy with this mean weight in its benchmark says nothing of how to beat it."""


@dataclass(frozen=True)
class Leader:
    """The best strategy, with its metrics on the period that it was picked on.

    Attributes:
        fair: Whether that period comes after its training.
        rivals: How many strategies it was ranked among, itself included.
    """

    name: str
    metrics: Metrics
    fair: bool
    rivals: int


def find_leader(result: BacktestResult) -> Leader:
    """Ranks on one period the strategies that can be tested fairly and kept their money."""
    metrics = {
        name: each.common_period or each.out_of_sample or each.metrics
        for name, each in result.strategies.items()
    }

    def is_fair(name: str) -> bool:
        own = result.strategies[name]
        return bool(own.out_of_sample or not own.in_sample)

    def standing(name: str) -> tuple[bool, bool, int, int]:
        # A result without `common_period` has figures for different periods; the latest is taken.
        own = result.strategies[name]
        return is_fair(name), not own.ruined, own.last_funded, -metrics[name].span.periods

    def merit(name: str) -> tuple[float, float]:
        own = metrics[name]
        return (own.information_ratio if result.benchmark else own.sharpe) or 0, own.total_return

    best = max(map(standing, metrics))
    rivals = [name for name in metrics if standing(name) == best]
    name = max(rivals, key=merit)
    return Leader(name, metrics[name], is_fair(name), len(rivals))


def judge(leader: Leader, request: BacktestRequest, result: BacktestResult) -> Banner:
    """The verdict on `leader`. Who ran out of money comes first, then a benchmark that it holds."""
    name, own, column = leader.name, result.strategies[leader.name], request.benchmark_column
    verdict, weight = _on_returns(leader, result), own.mean_weight(column)
    others = [each for each in result.strategies.items() if each[0] != name]
    others += [("The benchmark", result.benchmark)] if result.benchmark else []
    first = [f"{_ran_out(other, each, result)}." for other, each in others if each.ruined]
    if len(first) > _MOST_NAMED:
        first[_MOST_NAMED - 1 :] = [f"So did {len(first) - _MOST_NAMED + 1} more."]
    if weight:
        first.append(
            f"{name} holds the benchmark itself, {column}: {percent(weight, 0)} on average."
        )
    detail = " ".join([*first, verdict.detail])
    if leader.metrics.total_return <= -1:
        return Banner("bad", f"{name} lost all its money", detail)
    if own.ruined:
        return Banner("bad", _ran_out(name, own, result), detail)
    if weight >= _MOSTLY:
        return Banner("neutral", f"{name} mostly holds the benchmark itself", detail)
    return Banner(verdict.tone, verdict.headline, detail)


def judge_on_paths(result: BacktestResult) -> tuple[str, Distribution, Banner]:
    """For a scenario set: the strategy with the most median wealth at the end, and its figures."""
    spreads = {name: own for name, each in result.strategies.items() if (own := each.distribution)}
    name = max(
        spreads, key=lambda name: (spreads[name].wealth.p50[-1], -spreads[name].ruin_probability)
    )
    own, safest = spreads[name], max(spreads, key=lambda name: spreads[name].wealth.p05[-1])
    headline = f"{name} returned a median of {percent(own.annual_return.p50)} a year"
    if own.outperformance_probability is not None:
        share = percent(own.outperformance_probability, 0)
        headline = f"{name} ended above the benchmark on {share} of the paths"
    best = f", the highest of the {len(spreads)}" if len(spreads) > 1 else ""
    facts = [
        f"Its median final wealth is {amount(own.wealth.p50[-1])}{best}, and on 1 path in 20 it "
        f"ends with {amount(own.wealth.p05[-1])} or less."
    ]
    if (most := spreads[safest].wealth.p05[-1]) > own.wealth.p05[-1]:
        facts.append(f"{safest} does best in that case, with {amount(most)}.")
    if own.ruin_probability:
        facts.append(f"{name} runs out of money on {percent(own.ruin_probability)} of the paths.")
    facts.append("These figures are only as good as the scenario set.")
    return name, own, Banner("neutral", headline, " ".join(facts))


def _ran_out(name: str, performance: Performance, result: BacktestResult) -> str:
    return f"{name} ran out of money by {day(result.dates[performance.last_funded])}"


def _on_returns(leader: Leader, result: BacktestResult) -> Banner:
    name, metrics, count = leader.name, leader.metrics, len(result.strategies)
    aside = " cash flows aside," if result.strategies[name].ruined else ""
    facts = (
        f"Over {period(metrics.span)},{aside} {name} returned {percent(metrics.annual_return)} a "
        f"year, and fell by at most {percent(metrics.max_drawdown)}."
    )
    if not leader.fair:
        detail = f"{name} was trained on these periods or later ones, so this flatters it."
        return Banner("neutral", "Not tested out of sample", f"{detail} {facts}")
    trained = [other for other, each in result.strategies.items() if each.out_of_sample]
    if trained and metrics.span != result.strategies[name].metrics.span:
        whose = "its training" if trained == [name] else f"the training of {listed(trained)}"
        facts += f" Those are the periods after {whose}."
    if leader.rivals > 1:
        measure = "information" if result.benchmark else "Sharpe"
        left = "" if leader.rivals == count else " that could be ranked"
        facts += (
            f" {name} has the best {measure} ratio of the {leader.rivals}{left}, and picking the "
            "best flatters it."
        )
    if not (benchmark := result.benchmark):
        headline = f"{name} returned {percent(metrics.annual_return)} a year"
        return Banner("neutral", headline, f"{facts} There is no benchmark to judge it by.")
    if benchmark.metrics.span.end != result.dates[-1]:
        detail = f"{facts} The benchmark's returns stop before the end of the test."
        if benchmark.metrics.total_return > -1:  # Stored results can have this; new ones cannot.
            detail += " The figures against it are not valid: run the backtest again."
        return Banner("neutral", "The benchmark did not last, so there is no comparison", detail)
    return _against_benchmark(name, metrics, result, facts)


def _against_benchmark(name: str, metrics: Metrics, result: BacktestResult, facts: str) -> Banner:
    """The interval is Student's for a mean, which takes the periods as independent.

    Bonferroni's rule widens it, or the best of twenty lucky strategies would often look clear.
    """
    frequency, count = result.periods_per_year, len(result.strategies)
    if metrics.tracking_error is None:
        return Banner("neutral", "One period is too few to judge by", facts)
    if metrics.information_ratio is None:
        return Banner("neutral", f"{name} moved in step with the benchmark", facts)
    lead = metrics.information_ratio * metrics.tracking_error
    evidence = f"The mean return of {name} less the benchmark's was {percent(lead)} a year"
    if frequency is None:
        headline = f"{name} {'led' if lead > 0 else 'trailed'} the benchmark"
        return Banner("neutral", headline, f"{evidence}. {facts}")
    years = metrics.span.periods / frequency
    errors = stdtrit(metrics.span.periods - 1, 1 - 0.025 / count)
    margin = errors * metrics.tracking_error / years**0.5
    widened = f", allowing for {count} tries" if count > 1 else ""
    evidence += f" (95% interval {between(lead - margin, lead + margin)}{widened})"
    if metrics.beta is not None:
        evidence += f", at a beta of {ratio(metrics.beta)} and an alpha of {percent(metrics.alpha)}"
    detail = f"{evidence}. {facts}"
    if lead > margin and metrics.alpha is not None and metrics.alpha <= 0:
        return Banner("mixed", f"{name} out-earned the benchmark only by taking more risk", detail)
    if lead > margin:
        return Banner("good", f"{name} clearly out-earned the benchmark", detail)
    if lead < -margin:
        return Banner("bad", f"{name} clearly earned less than the benchmark", detail)
    return Banner("mixed", f"No clear gain over the benchmark from {name}", detail)
