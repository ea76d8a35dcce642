"""The request of an `rcnn` job."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from outpace.specs.base import Device, PositiveMoney, Seed, Spec, Weights
from outpace.specs.data import DataSelection

BlockSize = Annotated[float, Field(ge=1, le=10_000)]


class Constraints(Spec):
    max_long: float = Field(1, ge=1, le=10)
    """Cap on the sum of long weights (p_max): 1 is long-only, 1.3 is 130/30."""


class Objective(Spec):
    type: Literal["cumulative_shortfall", "cumulative_deviation"] = "cumulative_shortfall"
    """Squared distance from the target, summed over time: below it only, or on both sides."""
    beta: float = Field(0.02, ge=-0.25, le=0.25)
    """Yearly rate by which the target outgrows the benchmark, continuously compounded."""


class Scenarios(Spec):
    type: Literal["bootstrap"] = "bootstrap"
    block_size: BlockSize | None = None
    """Mean block length, in periods of the data. By default, estimated from the history."""
    holdout_block_size: BlockSize | None = None
    """The same for the holdout: `block_size` if given, else estimated from its training years."""
    train_paths: int = Field(2**20, ge=100, le=10_000_000)
    """Distinct paths that training may use."""
    test_paths: int = Field(100_000, ge=100, le=10_000_000)
    """Fresh paths behind each set of reported figures."""


class Network(Spec):
    hidden: list[Annotated[int, Field(ge=1, le=256)]] = Field([10], max_length=8)
    """Units in each hidden layer."""


class Training(Spec):
    steps: int = Field(1000, ge=20, le=100_000)
    """Gradient steps. The default needs no tuning; fewer give a quick, rougher answer."""


class Costs(Spec):
    trading_bps: float = 0
    """Cost per unit traded, in basis points. Only 0 is supported."""
    borrow_bps: float = 0
    """Yearly fee on shorts, in basis points. Only 0 is supported."""

    @field_validator("*")
    @classmethod
    def _is_zero(cls, value: float) -> float:
        if value != 0:
            raise ValueError("Costs are not modelled in this version; use 0")
        return value


class RcnnRequest(Spec):
    """Train a leverage-capped, multi-period policy to beat a benchmark."""

    kind: Literal["rcnn"]
    data: DataSelection = DataSelection()
    benchmark: Weights
    """Constant weights by column, which need not be among `data.assets`."""
    horizon_years: float = Field(10, gt=0, le=100)
    rebalances_per_year: float | None = Field(None, ge=0.01, le=366)
    """By default 12, or the data's frequency if that is lower. Weights drift in between."""
    initial_wealth: PositiveMoney = 100
    constraints: Constraints = Constraints()
    objective: Objective = Objective()
    scenarios: Scenarios = Scenarios()
    network: Network = Network()
    training: Training = Training()
    costs: Costs = Costs()
    holdout_fraction: float = Field(0.3, ge=0, le=0.9)
    """Share of the history, from its end, kept for the out-of-sample test; 0 turns that off."""
    device: Device = "auto"
    """Where to train. `cuda` is not supported in this version."""
    seed: Seed | None = None
    """Fixes every random draw. By default one is picked, and shown in the job's request."""
