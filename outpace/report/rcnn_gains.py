"""The gains of an `rcnn` job, and what its training believed, as parts of a report."""

from outpace.report import futures
from outpace.report.document import Cell, Section, Table, Tile
from outpace.report.words import (
    MISSING,
    basis_points,
    between,
    percent,
    signed,
)
from outpace.specs.rcnn_result import Gain, RcnnResult

_RIVALS = "the benchmark", "a constant mix"


def _gains(result: RcnnResult) -> dict[str, tuple[Gain, Gain]]:
    """Over the benchmark and over the constant mix, by each reading, the one to trust first."""
    expected, holdout, gains = result.expected_gain, result.holdout, {}
    if expected:
        gains["Expected"] = expected.over_benchmark, expected.over_constant_mix
    if holdout:
        part = "paths" if result.scenario_set else "years"
        gains[f"On the held-out {part}"] = (
            holdout.gain_over_benchmark,
            holdout.gain_over_constant_mix,
        )
    return gains


def gain_tiles(result: RcnnResult) -> list[Tile]:
    """The gains that the verdict rests on; none for a job that was not tested."""
    judged = next(iter(_gains(result).values()), ())
    pairs = zip(_RIVALS, judged, strict=False)
    return [_gain_tile(f"Gain over {rival}", gain) for rival, gain in pairs]


def _gain_tile(label: str, gain: Gain) -> Tile:
    shown = gain_cell(gain)
    return Tile(label, shown.text, shown.note and f"{gain.confidence:.0%} interval: {shown.note}")


def gain_cell(gain: Gain) -> Cell:
    """As the yearly fee that the gain is worth, or as a share where the result has no fee."""
    if gain.worth_bps is None or gain.worth_bps_low is None or gain.worth_bps_high is None:
        return share_cell(gain)
    worth, low, high = map(basis_points, (gain.worth_bps, gain.worth_bps_low, gain.worth_bps_high))
    return Cell(f"{worth} bp a year", f"{low} to {high}")


def share_cell(gain: Gain) -> Cell:
    """As a share of the rival's objective."""
    if gain.low is None or gain.high is None:
        return Cell(MISSING)
    return Cell(signed(gain.estimate, 0), between(gain.low, gain.high, 0))


def evidence_section(result: RcnnResult) -> list[Section]:
    """Every reading of the gains, and what training believed, if the result has either."""
    blocks = [*_gain_table(result), *_belief_table(result)]
    return [Section("The evidence", "", blocks)] if blocks else []


def _gain_table(result: RcnnResult) -> list[Table]:
    rows: list[list[str | Cell]] = [
        [f"{reading}, over {rival}", gain_cell(gain), share_cell(gain)]
        for reading, pair in _gains(result).items()
        for rival, gain in zip(_RIVALS, pair, strict=True)
    ]
    note = (
        "A gain is worth the yearly fee that would use it up. Under each figure is its 95% "
        "interval."
    )
    if result.expected_gain:
        note += " The expected gain assumes a future like the whole history"
        note += ", but for your assumptions." if result.assumed else "."
    return [Table("Gains", ["", "Worth", "Of the rival's objective"], rows, note)] if rows else []


def _belief_table(result: RcnnResult) -> list[Table]:
    if not (believed := result.resampled.believed):
        return []
    means = {"Differences between the assets' mean returns": believed.means}
    shares = futures.believed_means(result.assumed, believed.means) or means
    shares |= {
        "Serial dependence of the returns": believed.serial_dependence,
    }
    for name, signal in believed.signals.items():
        shares[f"Effect of {name} on returns"] = signal.on_returns
        shares[f"Effect of {name} on volatility"] = signal.on_volatility
    rows = [[name, percent(share, 0)] for name, share in shares.items()]
    note = "Training trusts each pattern in the history only as far as chance cannot explain it."
    return [Table("What training believed", ["", "Share"], rows, note)]
