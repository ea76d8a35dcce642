"""The rules as a clerk would follow them: one path, in money, with none of Outpace's code."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar

ASSETS = ["stocks", "bonds", "bills"]
TWO_MIXES = {"risky": {"stocks": 0.9, "bonds": 0.1}, "safe": {"bonds": 0.5, "bills": 0.5}}
RULES = {
    "glide": {
        "type": "glide_path",
        "points": [
            {"time": 0.5, "weights": {"stocks": 0.9, "bonds": 0.1}},
            {"time": 2, "weights": {"stocks": 0.5, "bonds": 0.5}},
            {"time": 4, "weights": {"stocks": 0.2, "bills": 0.8}},
        ],
    },
    "bands": {"type": "bands", "weights": {"stocks": 0.6, "bonds": 0.4}, "band": 0.02},
    "one band": {
        "type": "bands",
        "weights": {"stocks": 0.5, "bonds": 0.3, "bills": 0.2},
        "band": {"bills": 0.01},
    },
    "cppi": {"type": "cppi", **TWO_MIXES},
    "fixed floor": {"type": "cppi", "floor_type": "fixed", "max_exposure": 1.5, **TWO_MIXES},
    "ratchet": {"type": "cppi", "floor_type": "peak", "multiplier": 4, **TWO_MIXES},
    "target": {"type": "volatility_target", "volatility": 0.11, **TWO_MIXES},
}


def vector(weights):
    return np.array([weights.get(name, 0.0) for name in ASSETS])


def glide(rule, years):
    earlier = [each for each in rule["points"] if each["time"] <= years] or rule["points"][:1]
    later = [each for each in rule["points"] if each["time"] > years] or rule["points"][-1:]
    a, b = earlier[-1], later[0]
    part = 0 if a is b else (years - a["time"]) / (b["time"] - a["time"])
    return (1 - part) * vector(a["weights"]) + part * vector(b["weights"])


def exposure_for(rule, volatility):
    """`volatility` is a function of the exposure."""

    def excess(exposure):
        return volatility(exposure) - rule["volatility"]

    cap = rule.get("max_exposure", 1)
    if excess(cap) <= 0:
        return cap
    calmest = minimize_scalar(excess, bounds=(0, cap), options={"xatol": 1e-12}).x
    return calmest if excess(calmest) > 0 else brentq(excess, calmest, cap, xtol=1e-14)


def decide(rule, period, held, first_sum, peak, path, past):
    """New weights, or None to wait. `path` has only the returns so far; `past` has those before."""
    if rule["type"] == "glide_path":
        return glide(rule, period / 12)
    if rule["type"] == "bands":
        bands = rule["band"]
        if not isinstance(bands, dict):
            bands = {name: bands * (name in rule["weights"]) for name in ASSETS}
        drift = dict(zip(ASSETS, held / (held.sum() or 1) - vector(rule["weights"]), strict=True))
        breached = any(abs(drift[name]) > band for name, band in bands.items())
        return vector(rule["weights"]) if breached else None
    risky, safe = vector(rule["risky"]), vector(rule["safe"])
    if rule["type"] == "cppi":
        wealth, kind = held.sum() if period else first_sum, rule.get("floor_type", "safe")
        base = {"safe": first_sum * np.prod(1 + path @ safe), "fixed": first_sum, "peak": peak}
        cushion = max(wealth - 0.8 * base[kind], 0)
        share = min(
            rule.get("multiplier", 3) * cushion / (wealth or 1), rule.get("max_exposure", 1)
        )
    else:
        window = np.vstack([past, path])[-12:]
        share = exposure_for(
            rule, lambda e: (window @ (e * risky + (1 - e) * safe)).std(ddof=1) * 12**0.5
        )
    return share * risky + (1 - share) * safe


def traded(held, cash, weights, cost):
    """What is held once `cash`, which includes `held`, is in `weights` and the costs are paid."""
    invested = cash
    for _ in range(12):
        invested = cash - cost * np.abs(weights * invested - held).sum()
    return weights * max(invested, 0)


def follow(rule, returns, past=None, *, cost=0, flow=0, lag=0, every=1, opening=None):
    """The wealth after each month, from 100. `flow` comes monthly, and a trade `every` months.

    The rule watches a twin of the fund that has no cash flows.
    """
    funds = [100 * vector(opening or {}) for _ in range(2)]
    wealths, peak, orders, series = [100.0, 100.0], 100.0, {}, []
    for period, row in enumerate(returns):
        if period % every == 0:
            peak = max(peak, wealths[1])
            order = decide(rule, period, funds[1], 100, peak, returns[:period], past)
            orders[period + lag if period else 0] = order
        # The opening payment is on time, and the later ones come as late as the trades do.
        months = 1 + lag if period == 0 else period > lag
        for at, paid in enumerate([flow * months, 0]):
            cash, weights = max(wealths[at] + paid, 0) * (wealths[at] > 0), orders.get(period)
            if weights is None:
                weights = funds[at] / (funds[at].sum() or 1)
            funds[at] = traded(funds[at], cash, weights, cost) * (1 + row)
            funds[at] *= funds[at].sum() > 0
            wealths[at] = funds[at].sum()
        series.append(wealths[0])
    return np.array(series)
