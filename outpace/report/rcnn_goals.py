"""The parts of an `rcnn` report for a saver: the chance of the goal, and the glide path."""

from outpace.report import charts
from outpace.report.charts import Axis, Chart
from outpace.report.document import Cell, Row, Section, Table, Tile
from outpace.report.words import amount, brief, percent
from outpace.specs.rcnn_result import Evaluation, Goal, GoalOdds, TrainedGlidePath

_MOST_COLUMNS = 8


def goal_tile(goal: Goal) -> Tile:
    """The chance of reaching the target, beside the rivals'."""
    mix, benchmark = percent(goal.constant_mix.probability), percent(goal.benchmark.probability)
    return Tile(
        f"Reaches {brief(goal.target)}",
        percent(goal.policy.probability),
        f"Constant mix {mix}; benchmark {benchmark}",
    )


def goal_section(tests: dict[str, Evaluation], glide: TrainedGlidePath | None) -> list[Section]:
    """For a job with a fixed target. `tests` is by title, with the resampled one last."""
    goals = {title: test.goal for title, test in tests.items() if test.goal}
    if not goals:
        return []
    rows: list[Row] = []
    for title, goal in goals.items():
        rows += [[title]] if len(goals) > 1 else []
        rivals = {"Best constant mix": goal.constant_mix, "Benchmark": goal.benchmark}
        rows += [_odds(*each) for each in ({"Policy": goal.policy} | rivals).items()]
    if glide and glide.goal:
        rows.insert(-2, _odds("Glide path", glide.goal))
    taken = f", and {brief(goal.paid_out)} is taken out" if goal.paid_out else ""
    note = (
        f"The target is {brief(goal.target)}. In all, {brief(goal.paid_in)} is paid in{taken}. The "
        "objective weighs large misses most, so the policy may settle for just under the target."
    )
    head = ["", "Reaches it", "Reaches 95% of it", "Mean shortfall"]
    return [Section("The goal", "", [Table("", head, rows, note)])]


def _odds(name: str, odds: GoalOdds) -> Row:
    chances = odds.probability, odds.probability_within_5pct
    return [name, *map(percent, chances), amount(odds.mean_shortfall)]


def glide_section(glide: TrainedGlidePath, full: Evaluation, worth: Cell, share: Cell) -> Section:
    """The table for an advice letter. `worth` and `share` are what the glide path gives up."""
    weights = glide.weights
    names = sorted(weights, key=lambda name: -sum(map(abs, weights[name])))
    shown, rest = names[:_MOST_COLUMNS], names[_MOST_COLUMNS:]

    def cell(name: str, at: int) -> Cell:
        band = f"\N{PLUS-MINUS SIGN}{percent(glide.bands[name][at], 0)}" if glide.bands else ""
        return Cell(percent(weights[name][at], 0), band)

    rows: list[Row] = [
        [f"{time:.4g}", *(cell(name, at) for name in shown)] for at, time in enumerate(glide.times)
    ]
    note = "To keep to the turnover limit, a weight is traded only outside its band."
    note = note if glide.bands else "The weights move smoothly from each row to the next."
    if rest:
        note += f" These are the {len(shown)} largest of {len(names):,} assets."
    areas = [
        charts.stacked(name, weights[name], colour)
        for name, colour in zip(shown, charts.colours(len(shown)), strict=True)
    ]
    if rest:
        areas.append(charts.stacked("The rest", [weights[name] for name in rest], charts.GREY))
    figures: list[Row] = [
        ["As a yearly fee", worth],
        ["As a share of its objective", share],
        ["Its objective (lower is better)", amount(glide.objective)],
        ["The full policy's", amount(full.objective)],
        ["The best constant mix's", amount(full.constant_mix_objective)],
        ["Its turnover a year", percent(glide.turnover, 0)],
    ]
    caution = "In sample. The 95% intervals hold simulation error only."
    blocks: list[Chart | Table] = [
        Chart("Weights by year", charts.YEARS, Axis("", ".0%", ".1%"), areas, glide.times),
        Table("What it gives up against the full policy", ["", ""], figures, caution, wide=False),
        Table("The glide path", ["Year", *shown], rows, note),
    ]
    note = "The best weights that depend on the time alone, whatever the fund is worth."
    return Section("A glide path", note, blocks)
