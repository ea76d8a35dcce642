"""A job that has succeeded, with its result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from outpace.specs.backtest_result import BacktestResult
from outpace.specs.kinds import JobResult
from outpace.specs.service import Job
from outpace.specs.sweep import SweepResult

if TYPE_CHECKING:
    import pandas as pd

    from outpace.client.frames import BacktestPart


@dataclass(frozen=True, repr=False)
class Finished:
    """Pass it wherever the client takes a job."""

    job: Job
    result: JobResult

    def __repr__(self) -> str:
        return f"<Finished {self.job.kind} job {self.id}: see .result, .figures() and .series()>"

    @property
    def id(self) -> str:
        """The job's id."""
        return self.job.id

    @property
    def policy(self) -> str:
        """The id of the policy to hold."""
        if isinstance(self.result, SweepResult | BacktestResult):
            raise AttributeError(f"A {self.result.kind} has no one policy")
        return self.result.policy

    def figures(self, part: "BacktestPart | None" = None) -> "pd.DataFrame":
        """A row for each test, run, size or strategy, and a column for each figure.

        `part` picks a backtest's table, such as `common_period` or `stress`.
        """
        from outpace.client import frames

        return frames.figures(self.result, part)

    def series(self) -> "pd.DataFrame":
        """What the result holds over time."""
        from outpace.client import frames

        return frames.series(self.result)
