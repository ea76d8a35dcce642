"""Which of a backtest's strategies did best, and whether that is more than luck."""

from dataclasses import dataclass

from scipy.special import stdtrit

from outpace.report.document import Verdict
from outpace.report.words import between, percent, period, ratio
from outpace.specs.backtest_result import BacktestResult, Metrics


@dataclass(frozen=True)
class Leader:
    """The best strategy on the periods that are a fair test of it."""

    name: str
    metrics: Metrics
    fair: bool


def find_leader(result: BacktestResult) -> Leader:
    def merit(each: Leader) -> tuple[bool, bool, float, float]:
        score = each.metrics.information_ratio if result.benchmark else each.metrics.sharpe
        return each.fair, each.metrics.total_return > -1, score or 0, each.metrics.total_return

    candidates = [
        Leader(
            name, each.out_of_sample or each.metrics, bool(each.out_of_sample or not each.in_sample)
        )
        for name, each in result.strategies.items()
    ]
    return max(candidates, key=merit)


def judge(leader: Leader, result: BacktestResult) -> Verdict:
    name, metrics, count = leader.name, leader.metrics, len(result.strategies)
    facts = (
        f"Over {period(metrics.span)} it returned {percent(metrics.annual_return)} a year, and "
        f"fell by at most {percent(metrics.max_drawdown)}."
    )
    if not leader.fair:
        detail = f"{name} was trained on these periods or later ones, so this flatters it."
        return Verdict("neutral", "Not tested out of sample", f"{detail} {facts}")
    if result.strategies[name].in_sample:
        facts += " Those are the periods after its training."
    if count > 1:
        measure = "information" if result.benchmark else "Sharpe"
        facts += (
            f" It has the best {measure} ratio of the {count}, and picking the best flatters it."
        )
    if metrics.total_return <= -1:
        return Verdict("bad", f"{name} lost all its money", facts)
    if not result.benchmark:
        headline = f"{name} returned {percent(metrics.annual_return)} a year"
        return Verdict("neutral", headline, f"{facts} There is no benchmark to judge it by.")
    return _against_benchmark(name, metrics, result, facts)


def _against_benchmark(name: str, metrics: Metrics, result: BacktestResult, facts: str) -> Verdict:
    """The interval is Student's for a mean, which takes the periods as independent.

    Bonferroni's rule widens it, or the best of twenty lucky strategies would often look clear.
    """
    frequency, count = result.periods_per_year, len(result.strategies)
    if metrics.tracking_error is None:
        return Verdict("neutral", "One period is too few to judge by", facts)
    if metrics.information_ratio is None:
        return Verdict("neutral", f"{name} moved in step with the benchmark", facts)
    lead = metrics.information_ratio * metrics.tracking_error
    evidence = f"Its mean return less the benchmark's was {percent(lead)} a year"
    if frequency is None:
        headline = f"{name} {'led' if lead > 0 else 'trailed'} the benchmark"
        return Verdict("neutral", headline, f"{evidence}. {facts}")
    years = metrics.span.periods / frequency
    errors = stdtrit(metrics.span.periods - 1, 1 - 0.025 / count)
    doubt = errors * metrics.tracking_error / years**0.5
    widened = f", allowing for {count} tries" if count > 1 else ""
    evidence += f" (95% interval {between(lead - doubt, lead + doubt)}{widened})"
    if metrics.beta is not None:
        evidence += f", at a beta of {ratio(metrics.beta)} and an alpha of {percent(metrics.alpha)}"
    detail = f"{evidence}. {facts}"
    if lead > doubt and metrics.alpha is not None and metrics.alpha <= 0:
        return Verdict("mixed", f"{name} out-earned the benchmark only by taking more risk", detail)
    if lead > doubt:
        return Verdict("good", f"{name} clearly out-earned the benchmark", detail)
    if lead < -doubt:
        return Verdict("bad", f"{name} clearly earned less than the benchmark", detail)
    return Verdict("mixed", f"No clear gain over the benchmark from {name}", detail)
