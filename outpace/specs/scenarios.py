"""Where an `rcnn` job's paths come from."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from outpace.specs.base import Name, Names, PythonFunction, Spec, by_shape, default_type

BlockSize = Annotated[float, Field(ge=1, le=10_000)]


class _PathCounts(Spec):
    uses_data: ClassVar[bool] = False
    """Whether the paths come from the job's data set."""

    train_paths: int = Field(2**20, ge=100, le=10_000_000)
    """Distinct paths that training may use."""
    test_paths: int = Field(100_000, ge=100, le=10_000_000)
    """Fresh paths behind each set of reported figures."""


class Resampled(_PathCounts):
    """The stationary block bootstrap of the data set."""

    uses_data: ClassVar[bool] = True

    type: Literal["bootstrap"] = "bootstrap"
    """`bootstrap`: resample blocks of the history."""
    block_size: BlockSize | None = None
    """Mean block length, in periods of the data. By default, estimated from the history."""
    holdout_block_size: BlockSize | None = None
    """The same for the holdout: `block_size` if given, else estimated from its training years."""


class UploadedPaths(Spec):
    """The paths of a scenario set, which is a data set that was uploaded with `path_column`."""

    uses_data: ClassVar[bool] = True
    train_paths: ClassVar[int] = 2**20
    test_paths: ClassVar[int] = 100_000
    """Not fields: the set's own size settles both, and these stand in for it in estimates."""

    type: Literal["paths"]
    """`paths`: train on some of the set's paths, and test on its `holdout_fraction`."""


class Jumps(Spec):
    """Kou's jumps: the log of each is exponentially distributed, upwards or downwards."""

    rate: float = Field(ge=0, le=50)
    """Expected jumps a year (lambda)."""
    p_up: float = Field(ge=0, le=1)
    """The chance that a jump is upward."""
    eta_up: float = Field(gt=2, le=1e6)
    """1 over the mean upward log jump. At 2 or less the variance would be infinite."""
    eta_down: float = Field(ge=0.1, le=1e6)
    """1 over the mean downward log jump."""


class AssetModel(Spec):
    """One asset of a parametric model."""

    mu: float | None = Field(None, ge=-1, le=1)
    """The expected gross return over t years is e^(mu t), jumps included.

    Give a return as it is usually published in `assumptions.annual_returns`, which replaces this.
    """
    sigma: float = Field(0, ge=0, le=2)
    """Yearly volatility of the diffusion; 0 is risk-free."""
    jumps: Jumps | None = None
    """For `jump_diffusion`."""


class Parametric(_PathCounts):
    """Correlated geometric Brownian motions, with independent jumps for `jump_diffusion`."""

    type: Literal["gbm", "jump_diffusion"]
    """`gbm` has no jumps; `jump_diffusion` adds them to at least one asset."""
    assets: dict[Name, AssetModel] = Field(min_length=1, max_length=1000)
    """The model of each, by name."""
    correlations: dict[Name, dict[Name, Annotated[float, Field(ge=-1, le=1)]]] = Field({})
    """Of the diffusions, as {"a": {"b": 0.3}}. A pair that is left out has 0."""

    @model_validator(mode="after")
    def _jumps_fit_the_type(self) -> Self:
        if any(each.jumps for each in self.assets.values()) != (self.type == "jump_diffusion"):
            raise ValueError("jump_diffusion needs an asset with jumps, and gbm takes none")
        return self


class CustomScenarios(_PathCounts):
    """Paths from your own simulator. It works only in the library, not over HTTP."""

    type: Literal["custom"]
    """`custom`: paths from `simulate`."""
    simulate: PythonFunction
    """From a numpy Generator and numbers of paths and periods, to (paths, periods, columns)."""
    columns: Names
    """What each column is called. They hold simple returns, except those named in `signals`."""
    periods_per_year: float = Field(12, ge=0.1, le=366)
    """How many of the simulator's periods make a year."""


Scenarios = Annotated[
    Resampled | UploadedPaths | Parametric | CustomScenarios,
    Field(discriminator="type"),
    default_type("bootstrap"),
]


class Regularisation(Spec):
    """Shrinkage of the history's means by given amounts, on the training paths only."""

    shrinkage: float = Field(0, ge=0, le=1)
    """How far each asset's mean moves towards what its beta to the benchmark implies."""
    mean_noise: float = Field(0, ge=0, le=10)
    """Each training path draws its own means, with this many standard errors of spread."""


_Preset = Literal["auto", "none"]
RegularisationSetting = Annotated[_Preset | Regularisation, by_shape(_Preset, Regularisation)]


class SignalBelief(Spec):
    """The shares, from 0 to 1, of a signal's effects in the history that training believed."""

    on_returns: float
    """Of its effect on expected returns."""
    on_volatility: float
    """Of its effect on volatility."""


class Believed(Spec):
    """How far `regularisation: auto` trusted the history. Each share runs from 0 to 1."""

    means: float
    """The share that was kept of the differences between the assets' mean returns."""
    serial_dependence: float
    """How far the evidence supports the serial dependence that `scenarios.block_size` keeps."""
    block_size: float
    """That of the training paths: `scenarios.block_size` to the power `serial_dependence`."""
    signals: dict[str, SignalBelief]
    """By signal."""


class PathsUsed(Spec):
    """How a job divided its scenario set."""

    training_paths: int
    """Those that the stored policy was trained on, which are behind `resampled`."""
    test_paths: int
    """Those that it never saw, which are behind `holdout` and the verdict."""
