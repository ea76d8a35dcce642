"""A trained policy: what it answers, and the form in which it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats, Integers
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, name_some
from outpace.mandate.costs import read_costs
from outpace.mandate.region import Region
from outpace.policies.file import Tensors, layer_tensors, layers_in, pack
from outpace.policies.forecast import Forecast, placed
from outpace.policies.holdings import as_in_training, shares_of_wealth
from outpace.policies.live import RunningMandate
from outpace.policies.orders import valued, with_orders
from outpace.policies.past import latest_signals, read_past
from outpace.policies.protocols import Returns
from outpace.rollout import calendar as calendars
from outpace.rollout.allocation import allocate
from outpace.rollout.cash_flow import wealth_after_flows
from outpace.rollout.layout import FEATURE_LIMITS, FLOW, RUIN_LEVEL, Architecture
from outpace.scenarios.signals import Signals, SignalScaling
from outpace.specs.objectives import beta_of
from outpace.specs.parsing import in_bulk, parse
from outpace.specs.policies import (
    Allocation,
    AllocationRequest,
    Allocations,
    MandateStatus,
    RcnnTerms,
    State,
)

_TIME_SLACK = 1e-6
_FEATURE_SLACK = 1e-4  # Training's float32 features differ from these in their last digits.


@dataclass(frozen=True, eq=False)
class RcnnPolicy:
    """Maps the state to weights.

    `times` holds the rebalancing dates and the horizon, in years, and `calendar` a row for each.
    Only a job's main policy has a `forecast`, and none from before 0.3.0.
    """

    terms: RcnnTerms
    parameters: Floats
    times: Floats
    calendar: Floats
    signals: SignalScaling
    region: Region | None
    forecast: Forecast | None = None

    @cached_property
    def architecture(self) -> Architecture:
        terms = self.terms
        hidden, max_long = tuple(terms.network.hidden), terms.constraints.max_long
        extras = len(self.signals.centre), terms.no_trade_bands, self.region
        network = Architecture.of_policy(len(terms.assets), hidden, max_long, *extras)
        return replace(network, blends=terms.sees_holdings and not terms.no_trade_bands)

    @in_bulk()
    def allocate(
        self, request: AllocationRequest | Mapping[str, Any], data: Returns = None
    ) -> Allocations:
        """The weights at each state, from the same kernel that trained them, in float64."""
        asked: AllocationRequest = parse(AllocationRequest, request)
        past, scale = read_past(asked, data, self.terms), self._scale(asked.initial_wealth)
        source = "/dataset" if asked.past_returns is None else "/past_returns"
        pointers = [f"/states/{at}" for at in range(len(asked.states))]
        states = list(map(valued, asked.states, pointers))
        if live := self._running(asked, past, scale, source):
            states = list(map(live.completed, states, pointers))
        lacking = any(len(each.signals or {}) < len(self._inputs.names) for each in states)
        signals = latest_signals(self._inputs, past, source) if lacking and past is not None else {}
        rows = np.array(
            [self._numbers(*each, signals) for each in zip(states, pointers, strict=True)]
        ).T
        rows[1:3] /= scale
        weights, outside = self.weights_at(rows[0], rows[1:])
        names = sorted(self.terms.assets)
        by_state = weights[np.argsort(self.terms.assets)].T.tolist()
        rates = dict(
            zip(
                names, np.asarray(read_costs(self.terms.costs, names).trading).tolist(), strict=True
            )
        )
        answers = (
            Allocation(
                weights=dict(zip(names, each, strict=True)),
                outside_training=flag,
                mandate=live and self._standing(live, state),
            )
            for each, flag, state in zip(by_state, outside.tolist(), states, strict=True)
        )
        return Allocations(
            allocations=[
                with_orders(answer, state, rates, pointer)
                for answer, state, pointer in zip(answers, asked.states, pointers, strict=True)
            ]
        )

    def weights_at(self, times: Floats, states: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The weights (assets, states), and which states lie outside training.

        The rows of `states` are wealth and benchmark wealth in the policy's money, the signals,
        and, if it sees them, the holdings as shares of that wealth. The rest of it is cash.
        """
        states, signals = states.copy(), slice(2, 2 + len(self.signals.centre))
        states[:2] /= self.terms.money_unit
        states[signals] = self.signals.apply(states[signals].T).T
        dates = calendars.rows_at(self.calendar, self.times, times, _TIME_SLACK)
        if self.architecture.blends:
            states[signals.stop :] = self._held_weights(times, dates, states)
        held = allocate(self.architecture, self.parameters, dates, states)
        if self.terms.time_only:
            return held.weights, np.zeros(len(times), bool)
        free = allocate(self.architecture, self.parameters, calendars.unlimited(dates), states)
        return held.weights, np.abs(held.features - free.features).max(axis=0) > _FEATURE_SLACK

    def _held_weights(self, times: Floats, dates: Floats, states: Floats) -> Floats:
        others, shares = np.split(states, [-len(self.terms.assets)])

        def weights_for(held: Floats, which: Integers) -> Floats:
            asked = np.vstack([others[:, which], held])
            return allocate(self.architecture, self.parameters, dates[which], asked).weights

        first_purchase = self.times[np.count_nonzero(self.calendar[1:, RUIN_LEVEL] < 0)]
        invested = times > first_purchase + _TIME_SLACK
        return as_in_training(shares, others[0], dates[:, FLOW], invested, weights_for)

    def after_flows(self, times: Floats, wealth: Floats) -> Floats:
        """`wealth` (times, any), in the policy's money, once the cash flow of each time is in."""
        dates = self.calendar[np.searchsorted(self.times, times - _TIME_SLACK)]
        return self.terms.money_unit * wealth_after_flows(dates, wealth / self.terms.money_unit)

    def to_bytes(self) -> bytes:
        """The file that `outpace.load_policy` reads."""
        tensors = layer_tensors(self.architecture.layers(self.parameters)) | {"times": self.times}
        tensors |= {
            f"calendar.{name}": self.calendar[:, at] for name, at in calendars.COLUMNS.items()
        }
        parts = {"signals": self.signals, "region": self.region, "forecast": self.forecast}
        for prefix, part in parts.items():
            tensors |= (
                {f"{prefix}.{name}": each for name, each in vars(part).items()} if part else {}
            )
        return pack(self.terms, tensors)

    @classmethod
    def restore(cls, terms: object, tensors: Tensors) -> "RcnnPolicy":
        """The policy from the unpacked parts of its file."""

        def part(kind: Any, prefix: str) -> Any:
            return kind(*(tensors[f"{prefix}.{field.name}"] for field in fields(kind)))

        dates, features = tensors["calendar.low"].shape
        calendar = np.empty((dates, FEATURE_LIMITS + 2 * features))
        for name, column in calendars.COLUMNS.items():
            calendar[:, column] = tensors[f"calendar.{name}"]
        return cls(
            RcnnTerms.model_validate(terms),
            np.concatenate(layers_in(tensors), axis=None),
            tensors["times"],
            calendar,
            part(SignalScaling, "signals"),
            part(Region, "region") if "region.anchor" in tensors else None,
            part(Forecast, "forecast") if "forecast.times" in tensors else None,
        )

    def _scale(self, initial_wealth: float | None) -> float:
        if initial_wealth is None:
            return 1
        if not self.terms.initial_wealth:
            raise InvalidRequestError(
                "This policy starts from nothing; give money in its own units.", "/initial_wealth"
            )
        return initial_wealth / self.terms.initial_wealth

    @cached_property
    def _inputs(self) -> Signals:
        return Signals.of(self.terms, self.terms.assets)

    def _running(
        self, asked: AllocationRequest, past: Panel | None, scale: float, source: str
    ) -> RunningMandate | None:
        if asked.mandate is None:
            return None
        if past is None:
            raise InvalidRequestError(
                "A mandate needs the returns since its start: a dataset, or past_returns.", source
            )
        return RunningMandate.of(self, self.times, asked.mandate, past, scale, source)

    def _standing(self, live: RunningMandate, state: State) -> MandateStatus:
        """The mandate's status, with the state's place in the forecast."""
        status, forecast, places = live.status(state), self.forecast, {}
        if forecast and state.wealth is not None and live.has_planned_flows:
            funded = self.after_flows(forecast.times, forecast.wealth.T).T
            wealths = live.scale * forecast.wealth_at(live.time, funded)
            places["wealth_forecast"] = placed(state.wealth, wealths)
        if forecast and state.wealth is not None and state.benchmark_wealth:
            ratio = state.wealth / state.benchmark_wealth
            places["wealth_ratio_forecast"] = placed(ratio, forecast.ratio_at(live.time))
        return status.model_copy(update=places)

    def _numbers(self, state: State, pointer: str, known: dict[str, float]) -> list[float]:
        """The time, then a state as `weights_at` takes it. `known` holds signals from the past."""
        terms = self.terms
        if state.time is None or (state.wealth is None and not terms.time_only):
            needs = "the time" if terms.time_only else "the time and the wealth"
            raise InvalidRequestError(f"This policy needs {needs}.", pointer)
        if state.time > terms.horizon_years + _TIME_SLACK:
            raise InvalidRequestError(
                f"Time {state.time:g} is past the horizon of {terms.horizon_years:g} years. Time "
                "counts years since the mandate began.",
                f"{pointer}/time",
            )
        relative = beta_of(terms.objective) is not None and not terms.time_only
        if state.benchmark_wealth is None and relative:
            raise InvalidRequestError(
                "This policy needs benchmark_wealth.", f"{pointer}/benchmark_wealth"
            )
        signals, names = known | (state.signals or {}), self._inputs.names
        if set(signals) != set(names):
            hint = " The built-in ones can come from past_returns." * bool(terms.built_in_signals)
            raise InvalidRequestError(
                f"This policy's signals are: {name_some(names) or 'none'}.{hint}",
                f"{pointer}/signals",
            )
        held = shares_of_wealth(state, terms, f"{pointer}/holdings") if terms.sees_holdings else []
        return [
            state.time,
            state.wealth or 0,
            state.benchmark_wealth or 0,
            *map(signals.__getitem__, names),
            *held,
        ]
