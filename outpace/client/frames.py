"""Results and states as DataFrames. A nested field becomes a column with a dotted name."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

import pandas as pd

from outpace.backtest.series import as_frame
from outpace.data.panel import path_index
from outpace.errors import InvalidRequestError
from outpace.specs.backtest_result import BacktestResult, Performance
from outpace.specs.base import Spec
from outpace.specs.data import ReturnsTable
from outpace.specs.deep_result import DeepResult
from outpace.specs.kinds import JobResult
from outpace.specs.parsing import in_bulk
from outpace.specs.policies import Allocations
from outpace.specs.rcnn_result import Evaluation, RcnnResult
from outpace.specs.sweep import SweepResult

BacktestPart = Literal[
    "metrics", "common_period", "in_sample", "out_of_sample", "distribution", "stress"
]


def figures(result: JobResult, part: BacktestPart | None = None) -> pd.DataFrame:
    """A row for each test, run, size or strategy, and a column for each single figure.

    `part` picks a backtest's table; `common_period` is the comparison that is fair to all.
    """
    if part and not (isinstance(result, BacktestResult) and part in get_args(BacktestPart)):
        raise InvalidRequestError(
            f"Only a backtest has parts: {', '.join(get_args(BacktestPart))}."
        )
    match result:
        case RcnnResult():
            return _rows(_tests(result), "test", without={"quantiles"})
        case DeepResult():
            sizes = {point.size: point for point in result.frontier}
            by_stock = {"weights": True, "selection_frequency": True, "current": {"weights"}}
            return _rows(sizes, "size", without={"size": True, "tradable": by_stock})
        case BacktestResult():
            return _backtest(result, part or ("distribution" if result.is_example else "metrics"))
        case SweepResult():
            runs = _rows(dict(enumerate(result.runs, 1)), "run", without={"values"})
            return pd.DataFrame([run.values for run in result.runs], runs.index).join(runs)


def series(result: JobResult) -> pd.DataFrame:
    """Quantiles by year for `rcnn`, validation returns for `deep_portfolio`, and a backtest's."""
    match result:
        case RcnnResult():
            fans = {name: _fans(test) for name, test in _tests(result).items()}
            return _columns(fans, pd.Index(result.resampled.quantiles.times, name="years"))
        case DeepResult():
            window = result.validation
            columns = {"index": window.index, "target": window.target} | {
                str(point.size): {"tradable": point.tradable.returns, "deep": point.deep.fit}
                for point in result.frontier
            }
            return _columns(columns, _labels(window.dates))
        case BacktestResult():
            start = None if isinstance(result.dates[0], str) else result.dates[0] - 1
            return as_frame(result).drop(columns="date").set_axis(_labels([start, *result.dates]))
        case SweepResult():
            raise InvalidRequestError("A sweep has no series; each run's own job has.")


def returns(table: ReturnsTable) -> pd.DataFrame:
    """A data set's returns, indexed by date or by row number."""
    frame = pd.DataFrame(table.returns, dtype=float)
    if table.paths:
        return frame.set_axis(path_index(table.paths, len(frame) // table.paths))
    return frame.set_axis(_labels(table.dates or list(range(1, len(frame) + 1))))


@in_bulk()
def as_states(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """A row a state. `holdings.SPY` is an entry of `holdings`, and an empty cell is left out."""
    fields = [str(column).partition(".") for column in frame.columns]
    if not frame.columns.is_unique:
        raise InvalidRequestError("Each column of states needs a name of its own.")
    states = []
    for row, known in zip(
        frame.to_numpy().tolist(), frame.notna().to_numpy().tolist(), strict=True
    ):
        # Holdings that are all empty mean a fund in cash, which differs from giving none.
        state: dict[str, Any] = {field: {} for field, dot, _ in fields if dot}
        for (field, dot, name), value, is_known in zip(fields, row, known, strict=True):
            if is_known:
                (state[field] if dot else state)[name if dot else field] = value
        states.append(state)
    return states


@in_bulk()
def allocations(answer: Allocations, index: pd.Index) -> pd.DataFrame:
    """A row of weights, and of any orders, for each state in `index`."""
    return _rows(dict(enumerate(answer.allocations)), "").set_axis(index)


def _backtest(result: BacktestResult, part: BacktestPart) -> pd.DataFrame:
    def table(strategies: Mapping[str, Spec | None], benchmark: Spec | None) -> pd.DataFrame:
        # Apart, because a strategy may be called benchmark too.
        groups = [strategies, {"benchmark": benchmark}]
        present = [{name: each for name, each in group.items() if each} for group in groups]
        if not any(present):
            raise InvalidRequestError(f"This backtest's result has no {part}.")
        without = {"calendar_year_returns"}
        return pd.concat(_rows(each, "strategy", without) for each in present if each)

    def chosen(own: Performance | None) -> Spec | None:
        # Where no strategy has a common period, that is the whole test.
        return own and getattr(own, "metrics" if all_fair and part == "common_period" else part)

    if part == "stress":
        tests = {
            name: each for name, each in result.stress.items() if each.strategies or each.benchmark
        }
        tables = {name: table(each.strategies, each.benchmark) for name, each in tests.items()}
        return pd.concat(tables, names=["stress"]) if tables else table({}, None)
    all_fair = not any(each.common_period for each in result.strategies.values())
    by_name = {name: chosen(each) for name, each in result.strategies.items()}
    return table(by_name, chosen(result.benchmark))


def _tests(result: RcnnResult) -> dict[str, Evaluation]:
    return ({"holdout": result.holdout} if result.holdout else {}) | {"resampled": result.resampled}


def _fans(test: Evaluation) -> dict[str, Any]:
    return test.quantiles.model_dump(
        include={"wealth", "benchmark_wealth", "wealth_ratio", "weights"}
    )


def _leaves(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in nested.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _rows(specs: Mapping[Any, Spec], label: str, without: Any = None) -> pd.DataFrame:
    """A part that is null in every row, such as a holdout that was turned off, has no columns."""
    rows = [
        {
            name: value
            for name, value in _leaves(each.model_dump(exclude=without, exclude_none=True))
            if not isinstance(value, list)
        }
        for each in specs.values()
    ]
    return pd.DataFrame(rows, pd.Index(list(specs), name=label))


def _columns(nested: Mapping[str, Any], index: pd.Index) -> pd.DataFrame:
    """A series may stop short: nothing is bought at the horizon."""
    columns = {name: pd.Series(values, dtype=float) for name, values in _leaves(nested)}
    return pd.DataFrame(columns).set_axis(index)


def _labels(labels: list[Any]) -> pd.Index:
    if isinstance(labels[-1], str):
        return pd.DatetimeIndex(labels, name="date")
    return pd.RangeIndex(labels[0], labels[-1] + 1, name="period")
