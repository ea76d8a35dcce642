"""Loops over rows that several stages share."""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled
from outpace.compute.rows import Rows


@stage
def dot(left: Rows, right: Rows, count: int) -> Lanes:
    """The sum of the products of the first `count` rows."""
    total = filled(right, 0.0)
    for index in range(count):
        total += left[index] * right[index]
    return total


@stage
def copy_rows(source: Rows, destination: Rows, count: int) -> None:
    """Copies the first `count` rows."""
    for row in range(count):
        destination[row] = source[row]


@stage
def clear_rows(rows: Rows, count: int) -> None:
    """Sets the first `count` rows to 0."""
    for row in range(count):
        rows[row] = 0.0


@stage
def compound(totals: Rows, latest: Rows, count: int) -> None:
    """Simple returns so far, taken one period further."""
    for row in range(count):
        totals[row] += latest[row] + totals[row] * latest[row]
