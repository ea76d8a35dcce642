"""What an `rcnn` job minimises. `outpace.mandate.objectives` computes each."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from outpace.specs.base import PositiveMoney, PythonFunction, Spec, default_type

Beta = Annotated[float, Field(ge=-0.25, le=0.25)]
DEFAULT_BETA = 0.02


class Cumulative(Spec):
    """Squared distance from the raised benchmark, summed over time: below it, or on both sides."""

    type: Literal["cumulative_shortfall", "cumulative_deviation"] = "cumulative_shortfall"
    """`cumulative_shortfall` counts only distance below the target, and the other both sides."""
    beta: Beta = DEFAULT_BETA
    """Yearly rate by which the target outgrows the benchmark, continuously compounded."""


class Terminal(Spec):
    """Squared distance at the horizon from a fixed amount, or else from the raised benchmark."""

    type: Literal["terminal_shortfall", "terminal_deviation"]
    """`terminal_shortfall` counts only distance below the target, and the other both sides."""
    target: PositiveMoney | None = None
    """The fixed amount."""
    beta: Beta | None = None
    """In place of `target`: the yearly rate that raises the benchmark, by default 0.02."""
    margin: PositiveMoney | None = None
    """An amount that raises the benchmark; `beta` is then 0 by default.

    The deviation from the benchmark plus a margin is least at the best information ratio.
    """

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if self.target is not None and (self.beta is not None or self.margin is not None):
            raise ValueError("Give a fixed target, or a beta or margin, not both")
        return self


class MeanVariance(Spec):
    """risk_aversion x variance / money paid in, less the mean, of terminal wealth."""

    type: Literal["mean_variance"]
    """`mean_variance`: weigh the mean of terminal wealth against its variance."""
    risk_aversion: float = Field(1, ge=0, le=1000)
    """The weight of the variance; it has no unit."""


class MeanCvar(Spec):
    """Minus a blend of the mean of terminal wealth and the mean of its worst outcomes."""

    type: Literal["mean_cvar"]
    """`mean_cvar`: weigh the mean of terminal wealth against its worst outcomes."""
    tail: float = Field(0.05, ge=0.01, le=0.5)
    """The share of outcomes that count as the worst."""
    tail_weight: float = Field(0.5, ge=0, le=1)
    """Their weight in the blend."""


class PowerUtility(Spec):
    """Minus the certainty equivalent of terminal wealth under constant relative risk aversion."""

    type: Literal["power_utility"]
    """`power_utility`: raise the expected utility of terminal wealth."""
    gamma: float = Field(3, gt=0, le=20)
    """Relative risk aversion; 1 is logarithmic utility."""


class CustomObjective(Spec):
    """The mean of your own loss. It works only in the library, not over HTTP."""

    type: Literal["custom"]
    """`custom`: the mean of `function` over the paths."""
    function: PythonFunction
    """A torch function from the simulated fund to a loss for each path."""
    beta: Beta | None = 0
    """The policy sees its gap to the benchmark, raised at this yearly rate; with null, wealth."""


Objective = Annotated[
    Cumulative | Terminal | MeanVariance | MeanCvar | PowerUtility | CustomObjective,
    Field(discriminator="type"),
    default_type("cumulative_shortfall"),
]


def beta_of(objective: Objective) -> float | None:
    """The rate that raises the benchmark; None for an objective that does not refer to it."""
    if isinstance(objective, Terminal) and objective.target is None and objective.beta is None:
        return 0.0 if objective.margin else DEFAULT_BETA
    return getattr(objective, "beta", None)


def with_beta(objective: Objective) -> Objective:
    """With its `beta` filled in, where that was left to follow from the other fields."""
    beta = beta_of(objective)
    return objective if beta is None else objective.model_copy(update={"beta": beta})


def target_of(objective: Objective) -> float | None:
    """The fixed amount that the objective aims at, if it has one."""
    return objective.target if isinstance(objective, Terminal) else None
