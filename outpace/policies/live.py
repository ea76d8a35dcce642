"""A live mandate: its time, benchmark and cash flows, worked out from the returns since its start.

The accounts are the backtest's ledger. Rebalancing dates count from the start, as in training.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.mandate.cash_flows import Funding, paid_in_and_out, read_funding
from outpace.mandate.costs import CostRates, read_costs
from outpace.policies.past import first_row, require_rows, signals_since
from outpace.policies.protocols import DynamicPolicy
from outpace.rollout.cash_flow import flow_calendar, wealth_after_flows
from outpace.rollout.ledger import HOLD, Ledger
from outpace.scenarios.signals import Signals
from outpace.specs.policies import LiveMandate, MandateStatus, State


@dataclass(frozen=True, eq=False)
class RunningMandate:
    """A policy's mandate from the row `start` of `past` until now. Money is the user's.

    Attributes:
        times: The policy's rebalancing dates and its horizon, in years; `dates` is in periods.
        payments: (2, dates): the contributions and the withdrawals, before they are netted.
        has_planned_flows: Whether its cash flows are those that the policy was trained with.
        scale: The factor that converts the policy's money to the user's.
        pointer: The request's field that gave the returns.
    """

    policy: DynamicPolicy
    times: Floats
    dates: Integers
    funding: Funding
    payments: Floats
    has_planned_flows: bool
    scale: float
    past: Panel
    start: int
    pointer: str

    @classmethod
    def of(
        cls,
        policy: DynamicPolicy,
        times: Floats,
        given: LiveMandate,
        past: Panel,
        scale: float,
        pointer: str,
    ) -> "RunningMandate":
        """Raises InvalidRequestError unless `past` covers the mandate, within its horizon."""
        terms, start = policy.terms, first_row(past, given.start)
        frequency = (terms if terms.trained_on else past).periods_per_year
        periods = max(round(terms.horizon_years * frequency), 1)
        if len(past) - start > periods:
            raise InvalidRequestError(
                f"The {len(past) - start:,} periods since the start are past the horizon of "
                f"{terms.horizon_years:g} years. Give a later start, or an end.",
                "/mandate/start",
            )
        own = read_funding(terms.initial_wealth, terms.cash_flows, times)
        funding = replace(own, unit=scale * own.unit)
        payments = scale * np.array(paid_in_and_out(terms.cash_flows, times))
        if given.cash_flows is not None:
            payments = np.array(paid_in_and_out(given.cash_flows, times))
            funding = read_funding(scale * terms.initial_wealth, given.cash_flows, times)
        planned = np.allclose(funding.flows * funding.unit / (scale * own.unit), own.flows)
        dates = np.round(times / times[-1] * periods).astype(np.int64)
        return cls(policy, times, dates, funding, payments, planned, scale, past, start, pointer)

    @property
    def periods(self) -> int:
        """How many have passed."""
        return len(self.past) - self.start

    @property
    def time(self) -> float:
        """Years since the start."""
        return float(self.times[-1] * self.periods / self.dates[-1])

    def completed(self, state: State, pointer: str) -> State:
        """`state` with the time and the benchmark's wealth; if it has no money, the policy's."""
        if state.time is not None:
            raise InvalidRequestError(
                "The mandate gives the time; leave it out.", f"{pointer}/time"
            )
        known: dict[str, object] = {"time": self.time}
        if state.benchmark_wealth is None:
            known["benchmark_wealth"] = self._benchmark_now
        if state.wealth is None and state.holdings is None and state.prices is None:
            known |= self._fund_now
        return state.model_copy(update=known)

    def status(self, state: State) -> MandateStatus:
        """What was worked out for a `completed` state."""
        later = self.times[:-1][self.dates[:-1] > self.periods]
        paid_in, paid_out = self.payments[:, self.dates <= self.periods].sum(axis=1)
        return MandateStatus(
            time=self.time,
            periods=self.periods,
            as_of=self.past.label(len(self.past) - 1) if self.periods else None,
            rebalances_now=self.periods in self.dates[:-1],
            next_rebalancing=later[0] if len(later) else None,
            cash_flow=self._flows[self.periods],
            paid_in=self._opening + paid_in,
            paid_out=paid_out,
            wealth=state.wealth,
            benchmark_wealth=state.benchmark_wealth,
        )

    @property
    def _opening(self) -> float:
        return self.funding.unit * self.funding.opening

    @cached_property
    def _flows(self) -> Floats:
        """The cash flow before each period, and at the horizon."""
        flows = np.zeros(self.dates[-1] + 1)
        flows[self.dates] = self.funding.unit * self.funding.flows
        return flows

    @cached_property
    def _empty(self) -> Floats:
        """1 for each period before which no money has come in."""
        waiting = np.arange(len(self._flows)) <= self.dates[self.funding.first_funded]
        return np.asarray(waiting * float(not self.funding.opening))

    def _after_flow(self, period: int, wealth: Floats) -> Floats:
        date = flow_calendar(self._flows[[period]], self._empty[[period]])
        return np.asarray(wealth_after_flows(date, wealth[None])[0])

    def _ledger(self, names: list[str], costs: CostRates) -> Ledger:
        require_rows(self.past, names, self.start, self.pointer)
        returns = self.past.columns(names).returns if self.periods else np.zeros((1, len(names)))
        return Ledger(returns, self.times[-1] / self.dates[-1], costs, np.array([self._opening]))

    def _hold(self, ledger: Ledger, weights: Floats, first: int, stop: int) -> Floats:
        """Trades to `weights` on each date from `first` until `stop`. Returns the wealths."""
        periods = np.arange(first, min(stop, self.periods))
        orders = np.where(np.isin(periods, self.dates), 0, HOLD)
        flows, empty, rows = self._flows[periods], self._empty[periods], self.start + periods
        return np.asarray(
            ledger.advance(rows[None], orders, weights[None], flows, empty, False).wealth[0]
        )

    @cached_property
    def _benchmark(self) -> Floats:
        """Its wealth at the start and after each period, before the next cash flow."""
        mix = {name: weight for name, weight in self.policy.terms.benchmark.items() if weight}
        ledger, weights = self._ledger(list(mix), CostRates()), np.array([*mix.values()])
        grown = self._hold(ledger, weights, 0, self.periods) if self.periods else np.empty(0)
        return np.append(self._opening, grown)

    @cached_property
    def _benchmark_now(self) -> float:
        return float(self._after_flow(self.periods, self._benchmark[-1:])[0])

    @cached_property
    def _fund_now(self) -> dict[str, object]:
        """The fields of a state for a fund that has followed the policy from the start."""
        terms = self.policy.terms
        signals = signals_since(
            Signals.of(terms, terms.assets), self.past, self.start, self.pointer
        )
        ledger = self._ledger(terms.assets, read_costs(terms.costs, terms.assets))
        ledger.holdings[:] = [(terms.initial_weights or {}).get(name, 0) for name in terms.assets]
        for step, date in enumerate(self.dates[self.dates < self.periods].tolist()):
            money = self._after_flow(date, np.append(ledger.wealth, self._benchmark[date]))
            shares = ledger.holdings[0] * ledger.wealth / (money[0] or np.inf)
            state = [*money / self.scale, *signals[date], *(shares if terms.sees_holdings else [])]
            weights, _ = self.policy.weights_at(self.times[[step]], np.array(state)[:, None])
            self._hold(ledger, weights[:, 0], date, self.dates[step + 1])
        wealth = float(self._after_flow(self.periods, ledger.wealth)[0])
        held = ledger.holdings[0] * ledger.wealth * (wealth > 0)
        holdings = dict(zip(terms.assets, held.tolist(), strict=True))
        return {"wealth": wealth, "holdings": holdings, "cash": wealth - held.sum()}
