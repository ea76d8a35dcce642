"""The running cost of the cumulative objectives (5.2) and (5.3), and its adjoint.

The kernel sums it while the wealth is in registers. In torch it would take a third as long as the
whole rollout, and on one thread.
"""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, maximum, minimum, where
from outpace.compute.rows import Rows
from outpace.mandate.fund import SHORTFALL, SURPLUS
from outpace.rollout.layout import TARGET, YEARS


@stage
def add_deviation(
    date: Rows, next_date: Rows, grown: Lanes, benchmark: Lanes, totals: Rows
) -> None:
    """Adds (wealth - e^(beta t) benchmark)^2 dt, at the end of a step, to its side's total."""
    deviation = grown - benchmark * next_date[TARGET]
    weighted = deviation * date[YEARS]
    totals[SHORTFALL] += minimum(deviation, 0.0) * weighted
    totals[SURPLUS] += maximum(deviation, 0.0) * weighted


@stage
def deviation_adjoint(
    date: Rows, next_date: Rows, grown: Lanes, benchmark: Lanes, d_totals: Rows
) -> Lanes:
    """The derivative for `grown`."""
    deviation = grown - benchmark * next_date[TARGET]
    return (
        where(deviation < 0.0, d_totals[SHORTFALL], d_totals[SURPLUS])
        * (2.0 * date[YEARS])
        * deviation
    )
