"""The request of an `rcnn` job."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from outpace.specs.assumptions import Assumptions
from outpace.specs.base import Device, Labelled, Money, Names, Seed, Spec, Weights
from outpace.specs.data import DataSelection
from outpace.specs.mandate import CashFlows, Constraints, Costs
from outpace.specs.objectives import Cumulative, Objective
from outpace.specs.scenarios import RegularisationSetting, Resampled, Scenarios

FEWEST_REFITS = 8

BuiltInSignal = Literal["trend", "volatility"]


def _none_or_enough(refits: int) -> int:
    if 0 < refits < FEWEST_REFITS:
        raise ValueError(f"An interval needs {FEWEST_REFITS} refits or more; 0 turns them off")
    return refits


class Network(Spec):
    """The feedforward network that turns the fund's state into weights."""

    hidden: list[Annotated[int, Field(ge=1, le=256)]] = Field([10], max_length=8)
    """Units in each hidden layer."""


class Training(Spec):
    """How the network is fitted."""

    steps: int | None = Field(None, ge=20, le=100_000)
    """Gradient steps: by default 500 on a history under `regularisation: auto`, else 1,000."""
    ignore_costs: bool = False
    """Train as if there were no costs, and still pay them in the tests, to see what that loses."""


class RcnnRequest(Labelled):
    """Train a leverage-capped, multi-period policy."""

    kind: Literal["rcnn"]
    """`rcnn`: train the relaxed-constraint neural network of Ni, Li and Forsyth (2024)."""
    data: DataSelection = DataSelection()
    """The data set, and the part of it to use."""
    benchmark: Weights | None = None
    """Constant weights by column, which need not be among `data.assets`.

    Required by an objective that has a `beta`; for the others it defaults to equal weights.
    """
    horizon_years: float = Field(10, gt=0, le=100)
    """Length of the mandate, in years."""
    rebalances_per_year: float | None = Field(None, ge=0.01, le=366)
    """By default 12, or the data's frequency if that is lower. Weights drift in between."""
    initial_wealth: Money = 100
    """Money at the start, in any unit."""
    initial_weights: Weights | None = None
    """What the fund holds at the start, by asset, as decimals. By default it starts in cash."""
    cash_flows: CashFlows = CashFlows()
    """Money paid in or taken out."""
    constraints: Constraints = Constraints()
    """Limits on the weights."""
    costs: Costs = Costs()
    """Trading costs and fees, in basis points."""
    objective: Objective = Cumulative()
    """What the policy minimises."""
    signals: Annotated[Names, Field(max_length=32)] | None = None
    """Columns that the policy also sees, each from `signal_lag` periods before."""
    signal_lag: int = Field(1, ge=1, le=1000)
    """Periods by which the signals come before the return."""
    built_in_signals: list[BuiltInSignal] = Field([], max_length=2)
    """Signals made from the assets' returns in the last year: their `trend` and `volatility`."""
    scenarios: Scenarios = Resampled()
    """Where the paths come from."""
    assumptions: Assumptions | None = None
    """Your own expected returns and volatilities, in place of the data's or the model's."""
    regularisation: RegularisationSetting = "auto"
    """`auto` trusts means, signals and serial dependence as far as the history supports them."""
    network: Network = Network()
    """The size of the network."""
    training: Training = Training()
    """How the network is fitted. The defaults need no tuning."""
    glide_path: bool = False
    """Also train the best policy that sees time alone, and say what it gives up."""
    holdout_fraction: float = Field(0.3, ge=0, le=0.9)
    """Share kept for a test: the history's last years, or a scenario set's paths. 0 for no test."""
    refits: Annotated[int, Field(ge=0, le=1000), AfterValidator(_none_or_enough)] | None = None
    """Trainings on redrawn histories, behind the verdict. By default 32, or 0 with no holdout."""
    device: Device = "auto"
    """Where to train. `auto` takes a GPU only for a job that is large enough to gain from one."""
    seed: Seed | None = None
    """Fixes every random draw. By default one is picked, and shown in the job's request."""
