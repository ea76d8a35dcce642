"""Products of a small matrix of plain numbers with rows of lanes.

Where the registers allow, two of the matrix's rows go at once. They share their loads and hide each
other's latency, and each sum comes out as it would alone.
"""

from typing import NamedTuple

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled, registers_to_spare
from outpace.compute.rows import Rows, accumulate, skip


class Matrix(NamedTuple):
    """Entry (i, j) is `entries[i * down + j * across]`. If `biased`, a last column adds itself."""

    entries: Rows
    height: int
    width: int
    down: int
    across: int
    biased: bool


@stage
def layer_matrix(entries: Rows, height: int, width: int) -> Matrix:
    """A layer's row-major weights, with its biases as a last column."""
    return Matrix(entries, height, width, width + 1, 1, True)


@stage
def transposed(matrix: Matrix, first: int, stop: int) -> Matrix:
    """The columns from `first` to `stop`, as rows."""
    entries = skip(matrix.entries, first * matrix.across)
    return Matrix(entries, stop - first, matrix.height, matrix.across, matrix.down, False)


@stage
def multiply(matrix: Matrix, inputs: Rows, outputs: Rows) -> None:
    """outputs = matrix @ inputs."""
    paired = _paired_rows(matrix, inputs)
    for at in range(0, paired, 2):
        upper, lower = _row(matrix, at), _row(matrix, at + 1)
        first, second = _bias(matrix, upper, inputs), _bias(matrix, lower, inputs)
        for index in range(matrix.width):
            first += upper[index * matrix.across] * inputs[index]
            second += lower[index * matrix.across] * inputs[index]
        outputs[at], outputs[at + 1] = first, second
    for at in range(paired, matrix.height):
        row = _row(matrix, at)
        total = _bias(matrix, row, inputs)
        for index in range(matrix.width):
            total += row[index * matrix.across] * inputs[index]
        outputs[at] = total


@stage
def add_outer_product(d_layer: Matrix, d_outputs: Rows, inputs: Rows) -> None:
    """d_layer += d_outputs [inputs, 1]', summed over the paths."""
    paired, width = _paired_rows(d_layer, inputs), d_layer.width
    for at in range(0, paired, 2):
        upper, lower = _row(d_layer, at), _row(d_layer, at + 1)
        first, second = d_outputs[at], d_outputs[at + 1]
        for index in range(width):
            value = inputs[index]
            accumulate(upper, index, first, value)
            accumulate(lower, index, second, value)
        accumulate(upper, width, first, 1.0)
        accumulate(lower, width, second, 1.0)
    for at in range(paired, d_layer.height):
        row, d_output = _row(d_layer, at), d_outputs[at]
        for index in range(width):
            accumulate(row, index, d_output, inputs[index])
        accumulate(row, width, d_output, 1.0)


@stage
def _paired_rows(matrix: Matrix, inputs: Rows) -> int:
    return matrix.height - matrix.height % 2 if registers_to_spare(inputs) else 0


@stage
def _row(matrix: Matrix, at: int) -> Rows:
    return skip(matrix.entries, at * matrix.down)


@stage
def _bias(matrix: Matrix, row: Rows, like: Rows) -> Lanes:
    return filled(like, row[matrix.width]) if matrix.biased else filled(like, 0.0)
