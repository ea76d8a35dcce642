"""A fund's whole step in plain torch: cash flows, signals, holdings, limits and costs.

Weights and returns have the assets last. It shares no code with the product.
"""

import torch

from tests.oracles import paper

BOX_MARGIN = 0.05
NARROWEST_BAND = 1e-4


def features(date, wealth, benchmark, signals):
    """Scaled as docs/policies.md says. `date` is keyed by name."""
    target = (date["target"] * benchmark + date["fixed_target"]).clamp(min=1e-12)
    usual = date["usual_level"]
    state = [
        torch.full_like(wealth, date["clock"]),
        date["gap_scale"] * (wealth / target - 1),
        date["level_scale"] * (benchmark - usual) / (benchmark + usual),
    ]
    inputs = torch.cat([torch.stack(state, -1), signals], -1)
    count = inputs.shape[-1]
    held = inputs.clamp(date["low"][:count], date["high"][:count])
    return torch.cat([inputs[..., :1], held[..., 1:]], -1)


def boxed(outputs, lower, upper):
    shares = ((1 + 2 * BOX_MARGIN) * torch.sigmoid(outputs) - BOX_MARGIN).clamp(0, 1)
    weights = lower + (upper - lower) * shares
    excess = weights.sum(-1, keepdim=True) - 1
    room = torch.where(excess > 0, weights - lower, upper - weights)
    return weights - excess * room / room.sum(-1, keepdim=True).clamp(min=1e-20)


def pulled_inside(weights, region, p_max):
    anchor, equalities = region["anchor"], region["equalities"]
    offsets = weights - anchor
    offsets = offsets - offsets @ equalities.T @ equalities
    usages = [
        torch.ones_like(offsets[:, :1]),
        offsets * region["per_rise"],
        -offsets * region["per_fall"],
    ]
    usages.append(offsets @ region["walls"].T)
    short = torch.relu(-anchor).sum()
    if p_max - 1 - short > 1e-6:
        usages.append(
            (torch.relu(-anchor - offsets).sum(-1, keepdim=True) - short) / (p_max - 1 - short)
        )
    return anchor + offsets / torch.cat(usages, -1).max(-1, keepdim=True).values


def limited(weights, p_max, region):
    if p_max > 1:
        weights = paper.scaled(weights, p_max)
    return pulled_inside(weights, region, p_max) if region else weights


def within_bands(aims, widths, holdings, p_max, region):
    lower, upper = (region["lower"], region["upper"]) if region else (1 - p_max, p_max)
    offsets = (holdings.clamp(lower, upper) - aims).clamp(-widths, widths)
    over, under = (torch.relu(side * offsets).sum(-1, keepdim=True) + 1e-12 for side in (1, -1))
    ratios = torch.where(offsets > 0, under / over, over / under)
    scales = torch.where((offsets > 0) == (over > under), ratios, 1)
    offsets = limited(aims + offsets * scales, p_max, region) - aims
    return aims + offsets / (offsets.abs() / widths).max(-1, keepdim=True).values.clamp(min=1)


def decide(layers, inputs, holdings, p_max, region):
    """`holdings` are shares of the wealth after the cash flow; None for a network with no bands."""
    outputs = paper.feed_forward(layers, inputs)
    if holdings is not None:
        outputs, logits = outputs.tensor_split([-holdings.shape[-1]], -1)
    if region:
        weights = boxed(outputs, region["lower"], region["upper"])
    else:
        weights = torch.softmax(outputs, -1) if p_max == 1 else paper.extended(outputs, p_max)
    weights = limited(weights, p_max, region)
    if holdings is None:
        return weights
    widths = NARROWEST_BAND + (2 * p_max - 1) * torch.sigmoid(logits)
    return within_bands(weights, widths, holdings, p_max, region)


def roll_out(
    policy, returns, benchmark_returns, opening, held, flows, dt, trading, borrow, management
):
    """`policy(step, wealth, benchmark, holdings)`. Returns wealth, the benchmark's, turnover."""
    wealth = [torch.full_like(benchmark_returns[0], opening)]
    benchmark, holdings = wealth.copy(), torch.zeros_like(returns[0]) + held
    traded = years = 0
    ruined = torch.zeros(2, len(wealth[0]), dtype=torch.bool)
    funded = opening > 0
    for step, rates in enumerate(returns):
        ruined = ruined | (funded & (torch.stack([wealth[-1], benchmark[-1]]) == 0))
        cash, benchmark_cash = (
            torch.relu(torch.stack([wealth[-1], benchmark[-1]]) + flows[step]) * ~ruined
        )
        funded = bool(funded or flows[step] > 0)
        owned = holdings * wealth[-1][:, None]
        shares = owned / torch.where(cash > 0, cash, torch.inf)[:, None]
        weights = policy(step, cash, benchmark_cash, shares)
        traded = traded + ((weights - shares).abs().sum(-1) * shares.any(-1)).sum()
        years += dt * (cash > 0).sum().item()
        signed = torch.where((weights - 1e-6) * cash[:, None] > owned, trading, -trading)
        invested = torch.relu(
            (cash + (signed * owned).sum(-1)) / (1 + (signed * weights).sum(-1))
        ) * (cash > 0)
        grown = weights * (1 + rates)
        fees = dt * (management + (borrow * torch.relu(-weights)).sum(-1))
        wealth.append(torch.relu(invested * (grown.sum(-1) - fees)))
        holdings = grown / grown.sum(-1, keepdim=True) * (wealth[-1] > 0)[:, None]
        benchmark.append(torch.relu(benchmark_cash * (1 + benchmark_returns[step])))
    return torch.stack(wealth), torch.stack(benchmark), traded / years


def deviations(wealth, benchmark, elevation, dt):
    """The squared distances below and above the target, summed: the fund's, the benchmark's."""
    gaps = [(each - elevation[:, None] * benchmark)[1:] for each in (wealth, benchmark)]
    return torch.stack(
        [dt * torch.relu(side * gap).square().sum(0) for gap in gaps for side in (-1, 1)]
    )
