"""Each path's own row of a table, turned so that the paths lie side by side."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, LanesType, pick
from outpace.compute.rows import Rows, RowsType, skip

QUAD = 4
"""Columns read at once. A table is padded to a multiple of this."""

_REGISTER = 16  # Lanes that are turned together.


@stage
def gather(table: Rows, width: int, row: Lanes, out: Rows) -> None:
    """out[column] = table[row, column]."""
    start = row * width
    for first in range(0, width, QUAD):
        quad = _quad(skip(table, first), start)
        out[first], out[first + 1], out[first + 2], out[first + 3] = quad


@intrinsic  # type: ignore[untyped-decorator]
def _quad(_: Any, table: RowsType, start: LanesType) -> Any:
    """The four numbers from `start` on. Loads of four and a transpose beat a gather fourfold."""
    columns = types.UniTuple(LanesType(table.dtype, start.count), QUAD)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(table.dtype), QUAD).as_pointer()
        starts = (
            builder.extract_element(values[1], ir.IntType(32)(lane)) for lane in range(start.count)
        )
        addresses = (builder.bitcast(builder.gep(values[0], [each]), kind) for each in starts)
        quads = [builder.load(each, align=4) for each in addresses]
        if start.count == 1:
            turned = [pick(builder, quads[0], [column]) for column in range(QUAD)]
        else:
            firsts = range(0, start.count, _REGISTER)
            parts = (_transpose(builder, quads[first : first + _REGISTER]) for first in firsts)
            turned = [_join(builder, list(column)) for column in zip(*parts, strict=True)]
        return context.make_tuple(builder, columns, turned)

    return columns(table, start), generate


def _transpose(builder: Any, quads: list[Any]) -> list[Any]:
    """As 4 x 4 blocks side by side, so that no number crosses between a register's quarters."""

    def mix(left: Any, right: Any, pattern: tuple[int, ...]) -> Any:
        """`pattern` picks from a quad of `left`, as 0 to 3, and of `right`, as 4 to 7."""
        picks = [at % QUAD + at // QUAD * _REGISTER for at in pattern]
        firsts = range(0, _REGISTER, QUAD)
        return _shuffle(builder, left, right, [first + at for first in firsts for at in picks])

    a, b, c, d = (_join(builder, quads[lane::QUAD]) for lane in range(QUAD))
    halves = [(mix(a, b, each), mix(c, d, each)) for each in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [mix(*half, each) for half in halves for each in ((0, 1, 4, 5), (2, 3, 6, 7))]


def _join(builder: Any, vectors: list[Any]) -> Any:
    if len(vectors) == 1:
        return vectors[0]
    half = len(vectors) // 2
    left, right = _join(builder, vectors[:half]), _join(builder, vectors[half:])
    return _shuffle(builder, left, right, list(range(2 * left.type.count)))


def _shuffle(builder: Any, left: Any, right: Any, positions: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(positions)), positions)
    return builder.shuffle_vector(left, right, mask)
