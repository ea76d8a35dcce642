"""A backtest's request, in words."""

from outpace.report.terms import Terms, of_money
from outpace.report.words import counted, identifier, listed, mix, often, rate
from outpace.specs import backtest
from outpace.specs import backtest_rules as rules
from outpace.specs.mandate import CashFlows, Costs

_FLOORS = {
    "safe": "of the starting wealth, growing with the safe mix",
    "fixed": "of the starting wealth",
    "peak": "of the peak so far",
}


def _state_rule(rule: rules.StateRule) -> str:
    if isinstance(rule, rules.GlidePath):
        first, *rest = (f"{mix(each.weights)} at year {each.time:.4g}" for each in rule.points)
        through = f", through {counted(len(rest) - 1, 'other point')}" if len(rest) > 1 else ""
        return f"Glide path from {first} to {rest[-1]}{through}" if rest else f"Glide path: {first}"
    if isinstance(rule, rules.Bands):
        bands = rule.band if isinstance(rule.band, dict) else {"any weight": rule.band}
        drifts = listed(f"{name} is {100 * band:.4g} points off" for name, band in bands.items())
        return f"Tolerance bands: {mix(rule.weights)}, restored when {drifts}"
    parts = f"at most {rate(rule.max_exposure)} in {mix(rule.risky)}, the rest in {mix(rule.safe)}"
    if isinstance(rule, rules.Cppi):
        floor = f"a floor of {rate(rule.floor)} {_FLOORS[rule.floor_type]}"
        return f"CPPI: {rule.multiplier:g} times the wealth above {floor}; {parts}"
    window = (
        f", measured over {counted(rule.lookback_years, 'year')}" if rule.lookback_years else ""
    )
    return f"Volatility target of {rate(rule.volatility)} a year{window}; {parts}"


def _strategy(given: backtest.Strategy) -> str:
    own = given.rebalances_per_year
    return _rule(given) + (f"; rebalanced {often(own)}" if own else "")


def _rule(strategy: backtest.Strategy) -> str:
    if isinstance(strategy, rules.StateRule):
        return _state_rule(strategy)
    match strategy:
        case backtest.Fixed():
            return f"{identifier(strategy.type).capitalize()}: {mix(strategy.weights)}"
        case backtest.Schedule():
            return f"A schedule of {counted(len(strategy.weights), 'date')}"
        case backtest.Stored():
            return f"The stored policy {strategy.policy}"
        case backtest.Allocator():
            return f"{identifier(strategy.type).capitalize()}, fitted once"
    fitted = strategy.allocator.type if strategy.allocator else strategy.job and strategy.job.kind
    past = f"the last {strategy.window_years:g} years" if strategy.window_years else "all the past"
    refits = often(strategy.refits_per_year)
    return f"Walk-forward {identifier(fitted or '')}, refitted {refits} on {past}"


def of_backtest(request: backtest.BacktestRequest) -> Terms:
    """The rows of the report's last section."""
    times, free = request.rebalances_per_year, request.risk_free
    wealth = backtest.DEFAULT_WEALTH if request.initial_wealth is None else request.initial_wealth
    return [
        *((name, _strategy(each)) for name, each in request.strategies.items()),
        ("Benchmark", mix(request.benchmark, 8) if request.benchmark else "None"),
        (
            "Rebalancing",
            often(times).capitalize() if times else "Every period, or a policy's own dates",
        ),
        ("Execution lag", counted(request.execution_lag, "period")),
        *of_money(wealth, request.cash_flows or CashFlows(), request.costs or Costs()),
        *(
            [("Initial weights", mix(request.initial_weights, 8))]
            if request.initial_weights
            else []
        ),
        ("Risk-free return", free if isinstance(free, str) else f"{rate(free)} a year"),
    ]
