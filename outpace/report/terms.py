"""A request's terms, in words."""

from collections.abc import Mapping

from outpace.report import futures
from outpace.report.words import brief, counted, identifier, listed, mix, often, period, rate
from outpace.specs import objectives
from outpace.specs.deep import DeepRequest, Target
from outpace.specs.deep_result import DeepResult
from outpace.specs.mandate import CashFlows, Constraints, Costs
from outpace.specs.rcnn import RcnnRequest

Terms = list[tuple[str, str]]


def leverage(max_long: float) -> str:
    """A cap on long weights by its usual name, such as 130/30."""
    return "Long-only" if max_long == 1 else f"{100 * max_long:.4g}/{100 * max_long - 100:.4g}"


def aim(objective: objectives.Objective) -> str:
    """The objective as a phrase."""
    match objective := objectives.with_beta(objective):
        case objectives.Cumulative(type=kind, beta=beta):
            verb = "Stay at or above" if kind.endswith("shortfall") else "Track"
            return f"{verb} the benchmark plus {rate(beta)} a year"
        case objectives.Terminal(type=kind, target=target, beta=beta, margin=margin):
            extras = [f"{rate(beta)} a year"] if beta else []
            extras += [brief(margin)] if margin else []
            goal = brief(target) if target else " plus ".join(["the benchmark", *extras])
            return f"End {'at or above' if kind.endswith('shortfall') else 'close to'} {goal}"
        case objectives.MeanVariance(risk_aversion=aversion):
            return f"Weigh mean terminal wealth against its variance, at risk aversion {aversion:g}"
        case objectives.MeanCvar(tail=tail, tail_weight=weight):
            return (
                f"Raise mean terminal wealth, with {rate(weight)} weight on its worst {rate(tail)}"
            )
        case objectives.CustomObjective():
            return f"Minimise {objective.model_dump(mode='json')['function']}"
    return f"Raise the power utility of terminal wealth, at risk aversion {objective.gamma:g}"


def of_rcnn(request: RcnnRequest) -> Terms:
    """The terms of an `rcnn` job."""
    times = request.rebalances_per_year
    terms = [
        ("Aim", f"{aim(request.objective)} ({identifier(request.objective.type)})"),
        ("Benchmark", mix(request.benchmark, 8) if request.benchmark else "Equal weights"),
        ("Horizon", counted(request.horizon_years, "year")),
        ("Rebalancing", often(times).capitalize() if times else ""),
        ("Limits", _limits(request.constraints)),
        *of_money(request.initial_wealth, request.cash_flows, request.costs),
        ("Held at the start", mix(request.initial_weights or {}, 8)),
        ("Signals", listed([*(request.signals or []), *request.built_in_signals])),
        ("Scenarios", futures.scenarios(request)),
        ("Seed", str(request.seed)),
    ]
    return [each for each in terms if each[1]]


def of_money(initial_wealth: float, flows: CashFlows, costs: Costs) -> Terms:
    """The terms for money, which jobs of several kinds share."""
    payments = [f"{brief(flows.per_year)} a year"] if flows.per_year else []
    payments += [counted(len(flows.schedule), "single payment")] if flows.schedule else []
    charged = {
        "a trade": costs.trading_bps,
        "a year on shorts": costs.borrow_bps,
        "a year in fees": costs.management_bps,
    }
    charges = [f"{_basis_points(bps)} {what}" for what, bps in charged.items() if bps]
    return [
        ("Initial wealth", brief(initial_wealth)),
        ("Cash flows", ", and ".join(payments) or "None"),
        ("Costs", "; ".join(charges) or "None"),
    ]


def _basis_points(bps: float | Mapping[str, float]) -> str:
    rates = sorted(bps.values()) if isinstance(bps, Mapping) else [bps]
    return " to ".join(dict.fromkeys(f"{each:g}" for each in (rates[0], rates[-1]))) + " bp"


def _limits(limits: Constraints) -> str:
    parts = [leverage(limits.max_long)]
    for word, bound in ("at least", limits.min_weight), ("at most", limits.max_weight):
        if isinstance(bound, Mapping):
            parts.append(listed(f"{name} {word} {rate(bound[name])}" for name in bound))
        elif bound is not None:
            parts.append(f"each asset {word} {rate(bound)}")
    if limits.groups:
        parts.append(f"limits on the groups {listed(limits.groups)}")
    if limits.shortable is not None:
        parts.append(f"may short {listed(limits.shortable) or 'nothing'}")
    if limits.max_turnover is not None:
        parts.append(f"turnover at most {rate(limits.max_turnover)} a year")
    return "; ".join(filter(None, parts))


def _followed(target: Target) -> str:
    if target.rate is not None:
        return f"The index plus {rate(target.rate)} a year"
    if target.threshold is not None and target.value is not None:
        return f"The index, with returns below {rate(target.threshold)} made {rate(target.value)}"
    return "The index"


def of_deep(request: DeepRequest, result: DeepResult) -> Terms:
    """The terms of a `deep_portfolio` job."""
    limits = request.constraints
    rules = [leverage(limits.max_long)]
    rules += [f"each stock at most {rate(limits.max_weight)}"] if limits.max_weight else []
    rules += [f"always holds {listed(limits.require)}"] if limits.require else []
    rules += [f"never holds {listed(limits.exclude)}"] if limits.exclude else []
    return [
        ("Index", request.index),
        ("Target", _followed(request.target)),
        ("Calibration", f"{period(result.calibration)}, {result.calibration.periods:,} periods"),
        ("Validation", f"{period(result.validation)}, {result.validation.periods:,} periods"),
        ("Limits", "; ".join(rules)),
        ("Market map", identifier(request.market_map.type).capitalize()),
        ("Seed", str(request.seed)),
    ]
