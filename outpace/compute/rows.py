"""Unchecked views of array memory, for compiled code.

`rows[i]` reads or writes row i, and `skip(rows, n)` is the view that starts n rows on. A view
holds no reference, so it is only ever taken of an argument of the kernel, which outlives it.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from outpace.compute.lanes import FUSED, LanesType, pick, spread
from outpace.compute.tiles import LANES, SUM_LANES

Rows: TypeAlias = Any
"""Names the type in signatures; its values exist only inside compiled code."""


class RowsType(types.Type):
    """Rows lie `pitch` numbers apart."""

    def __init__(self, dtype: types.Type, row_type: types.Type, pitch: int) -> None:
        self.dtype, self.row_type, self.pitch = dtype, row_type, pitch
        super().__init__(f"Rows({row_type}, {pitch})")


@register_model(RowsType)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, rows: RowsType) -> None:
        super().__init__(manager, rows, manager.lookup(rows.dtype).get_value_type().as_pointer())


def _start(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, values[0]).data


@intrinsic
def numbers(_: Any, array: types.Array) -> Any:
    """A contiguous array as rows of one plain number."""
    return (RowsType(array.dtype, array.dtype, 1)(array), _start) if array.layout == "C" else None


def _view(width: int) -> Any:
    """With the lane None, rows of `width` lanes. With a number, that lane of rows of `LANES`."""

    def one_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(_start(context, builder, signature, values), [values[1]], inbounds=True)

    @intrinsic
    def view(_: Any, array: types.Array, lane: types.Type) -> Any:
        count, pitch, generate = (1, LANES, one_lane)
        if lane == types.none:
            count, pitch, generate = width, width, _start
        rows = RowsType(array.dtype, LanesType(array.dtype, count), pitch)
        return (rows(array, lane), generate) if array.layout == "C" else None

    return view


lane_rows = _view(LANES)
"""A contiguous array as rows of lanes."""
sum_rows = _view(SUM_LANES)
"""A contiguous array as rows of partial sums, for `accumulate`."""


def _advance(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    offset = builder.mul(index, index.type(signature.args[0].pitch))
    return builder.gep(values[0], [offset], inbounds=True)


def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = context.get_value_type(signature.args[0].row_type)
    return builder.bitcast(_advance(context, builder, signature, values), kind.as_pointer())


def _alignment(rows: RowsType) -> int:
    return int(rows.dtype.bitwidth // 8)


@intrinsic
def skip(_: Any, rows: RowsType, count: types.Integer) -> Any:
    """The view that starts `count` rows further on."""
    return rows(rows, count), _advance


@type_callable(operator.getitem)
def _type_read(_: Any) -> Any:
    return lambda rows, index: rows.row_type if isinstance(rows, RowsType) else None


@lower_builtin(operator.getitem, RowsType, types.Integer)
def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    row = _row(context, builder, signature, values)
    return builder.load(row, align=_alignment(signature.args[0]))


@type_callable(operator.setitem)
def _type_write(_: Any) -> Any:
    return lambda rows, index, value: types.none if isinstance(rows, RowsType) else None


@lower_builtin(operator.setitem, RowsType, types.Integer, types.Any)
def _write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = spread(context, builder, values[2], signature.args[2], signature.args[0].row_type)
    row = _row(context, builder, signature, values)
    builder.store(value, row, align=_alignment(signature.args[0]))
    return context.get_dummy_value()


@intrinsic
def accumulate(_: Any, sums: RowsType, index: types.Integer, left: LanesType, right: Any) -> Any:
    """Adds the lanes of `left * right` into the partial sums of row `index`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factors = values[2], spread(context, builder, values[3], signature.args[3], left)
        row, width = _row(context, builder, signature, values), sums.row_type.count
        total = builder.load(row, align=_alignment(sums))
        for first in range(0, left.count, width):
            parts = (pick(builder, each, range(first, first + width)) for each in factors)
            total = builder.fadd(total, builder.fmul(*parts, flags=FUSED), flags=FUSED)
        builder.store(total, row, align=_alignment(sums))
        return context.get_dummy_value()

    return types.none(sums, index, left, right), generate


@intrinsic
def prefetch(_: Any, rows: RowsType, index: types.Integer) -> Any:
    """Starts to bring a row into this core's cache, ready to be written. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if rows.row_type.count == 1:  # A GPU hides the wait behind its other threads.
            return context.get_dummy_value()
        start = builder.bitcast(_advance(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing, keep, data = map(cgutils.int32_t, (1, 3, 1))
        for offset in range(0, rows.pitch * rows.dtype.bitwidth // 8, 64):
            line = builder.gep(start, [cgutils.intp_t(offset)])
            builder.call(function, [line, for_writing, keep, data])
        return context.get_dummy_value()

    return types.none(rows, index), generate
