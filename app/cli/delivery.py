"""Where a result goes: to the terminal in one of three forms, and to files."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from app.cli import terminal
from outpace.errors import InvalidRequestError
from outpace.specs.backtest_result import BacktestResult
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.sweep import SweepResult

POLICY_SUFFIX = ".safetensors"


@dataclass(frozen=True)
class Delivery:
    """The form in which to print a result, and the files in which to save its report and policy."""

    as_json: bool
    as_csv: bool
    report: Path | None
    policy: Path | None

    @property
    def needs_result(self) -> bool:
        """Whether the command must wait for the job to end."""
        return bool(self.as_csv or self.report or self.policy)

    def check(self, kind: str) -> None:
        """Refuses flags and paths that cannot work, before the job is run."""
        if self.as_json and self.as_csv:
            raise InvalidRequestError("Give --json or --csv, not both.")
        if self.report:
            require_writable(self.report, ".html", ".htm")
        if self.policy:
            require_writable(self.policy, POLICY_SUFFIX)
            if kind in ("sweep", "backtest"):
                raise InvalidRequestError(f"A {kind} has no one policy; leave out --policy.")

    def deliver(
        self,
        request: JobRequest,
        result: JobResult,
        save_report: Callable[[Path], object],
        policy_file: Callable[[str], bytes],
    ) -> None:
        """Saves the files and then prints, in that order since `| head` may close the output."""
        if self.policy and not isinstance(result, SweepResult | BacktestResult):
            self.policy.write_bytes(policy_file(result.policy))
        if self.report:
            save_report(self.report)
        self._print(request, result)
        for path in filter(None, (self.policy, self.report)):
            terminal.note(f"Saved {path}")

    def _print(self, request: JobRequest, result: JobResult) -> None:
        if self.as_json:
            terminal.json(result)
        elif self.as_csv:
            from outpace.client import frames

            frame = (frames.figures if isinstance(result, SweepResult) else frames.series)(result)
            terminal.csv(frame.to_csv(lineterminator="\n"))
        else:
            from app.cli.result_tables import show_result

            show_result(request, result)


def require_writable(path: Path, *suffixes: str) -> None:
    """Refuses a path that cannot be written, or that lacks one of `suffixes`.

    The suffix keeps `--report SPY.csv AGG.csv` from writing over the data.
    """
    if path.suffix.lower() not in suffixes:
        raise InvalidRequestError(f"Nothing was written to {path}: name a {suffixes[0]} file.")
    if not path.parent.is_dir():
        raise InvalidRequestError(f"{path} cannot be written: there is no folder {path.parent}.")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InvalidRequestError(f"{path} cannot be written.")
