"""A fund's holdings and cash, as a policy takes them.

A policy with bands needs only their shares of wealth. One that blends (see `Architecture`) was
trained on a fund that is all cash at its first purchase, and after that fully invested but for the
date's contribution. Any other cash must be traded whatever it decides, so it is shown that cash at
the weights where it would come to rest.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats, Integers
from outpace.errors import InvalidRequestError, require_among
from outpace.specs.policies import RcnnTerms, State

_ROUNDED_SUM = 0.02
"""How far rounding may take a sum of holdings past the whole fund."""
_LARGEST_CONTRIBUTION = 0.9
"""As a share of wealth. Without it, one share beside a contribution would count as the fund."""
_LARGEST_WITHDRAWAL = 2
"""Holdings up to this multiple of wealth have a withdrawal to pay. More are in another unit."""
_MOST_ROUNDS = 50
_NEGLIGIBLE = 1e-6


def shares_of_wealth(state: State, terms: RcnnTerms, pointer: str) -> list[float]:
    """The state's holdings as shares of its wealth, in the order of `terms.assets`."""
    if (holdings := state.holdings) is None:
        raise InvalidRequestError(
            "This policy limits its trading, so it needs the holdings; give {} for all cash.",
            pointer,
        )
    require_among(holdings, terms.assets, "the policy's assets", pointer)
    total, gross = sum(holdings.values()), sum(map(abs, holdings.values()))
    if gross and total + (state.cash or 0) <= 1e-6 * gross:
        raise InvalidRequestError("The holdings must be worth more than 0 in all.", pointer)
    if terms.constraints.max_long == 1 and gross > total * (1 + _NEGLIGIBLE):
        raise InvalidRequestError("This policy is long-only; close the shorts first.", pointer)
    if state.cash is not None or state.prices is not None:
        whole = total + (state.cash or 0)
    else:  # They are weights or money, whichever leaves less of the fund in cash.
        wholes = (each for each in (1, state.wealth or 0) if each * (1 + _ROUNDED_SUM) >= total)
        withdraws = total <= _LARGEST_WITHDRAWAL * (state.wealth or 0)
        whole = min(wholes, default=state.wealth if withdraws and state.wealth else total)
    return [holdings.get(name, 0) / (whole or 1) for name in terms.assets]


def as_in_training(
    shares: Floats,
    wealth: Floats,
    flows: Floats,
    invested: NDArray[np.bool_],
    weights_for: Callable[[Floats, Integers], Floats],
) -> Floats:
    """The held weights (assets, states) to show a network that blends.

    Args:
        shares: The holdings as shares of `wealth`, which includes the date's cash flow.
        flows: The cash flow that the policy was trained to expect at each state's date.
        invested: Whether that date is after the first purchase.
        weights_for: The policy's answer to some held weights, at the states with those numbers.
    """
    contribution = np.where(invested, flows.clip(0), 0) / np.maximum(wealth, 1e-12)
    before_flow = 1 - np.minimum(contribution, _LARGEST_CONTRIBUTION)
    owned = shares / np.maximum(shares.sum(axis=0), before_flow)
    cash, resting = 1 - owned.sum(axis=0), np.zeros_like(owned)
    # From all cash, the policy is asked about its own answer until that stops moving. What the
    # fund owns is kept out of this: a policy that hardly trades would copy even a single share.
    moving = np.flatnonzero(invested & (cash > _NEGLIGIBLE))
    for _ in range(_MOST_ROUNDS):
        if not len(moving):
            break
        answer = weights_for(resting[:, moving], moving)
        change, resting[:, moving] = np.abs(answer - resting[:, moving]).max(axis=0), answer
        moving = moving[cash[moving] * change > _NEGLIGIBLE]
    return np.asarray(owned + cash * resting)
