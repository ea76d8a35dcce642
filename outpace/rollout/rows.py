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

from outpace.rollout.lanes import FUSED, LanesType, pick, spread
from outpace.rollout.layout import LANES, SUM_LANES

Rows: TypeAlias = Any
"""Names the type in signatures; its values exist only inside compiled code."""


class RowsType(types.Type):
    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        self.row_type = dtype if width == 1 else LanesType(dtype)
        super().__init__(f"Rows({dtype}, {width})")


@register_model(RowsType)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, rows: RowsType) -> None:
        super().__init__(manager, rows, manager.lookup(rows.dtype).get_value_type().as_pointer())


def _view(width: int) -> Any:
    @intrinsic
    def view(_: Any, array: types.Array) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return context.make_array(array)(context, builder, values[0]).data

        return (RowsType(array.dtype, width)(array), generate) if array.layout == "C" else None

    return view


numbers = _view(1)
"""A contiguous array as rows of one plain number."""
lane_rows = _view(LANES)
"""A contiguous array as rows of lanes."""
sum_rows = _view(SUM_LANES)
"""A contiguous array as rows of partial sums, for `accumulate`."""


def _advance(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    offset = builder.mul(index, index.type(signature.args[0].width))
    return builder.gep(values[0], [offset], inbounds=True)


def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, width = _advance(context, builder, signature, values), signature.args[0].width
    if width == 1:
        return start
    return builder.bitcast(start, ir.VectorType(start.type.pointee, width).as_pointer())


@intrinsic
def skip(_: Any, rows: RowsType, count: types.Integer) -> Any:
    return rows(rows, count), _advance


@type_callable(operator.getitem)
def _type_read(_: Any) -> Any:
    return lambda rows, index: rows.row_type if isinstance(rows, RowsType) else None


@lower_builtin(operator.getitem, RowsType, types.Integer)
def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_row(context, builder, signature, values), align=4)


@type_callable(operator.setitem)
def _type_write(_: Any) -> Any:
    return lambda rows, index, value: types.none if isinstance(rows, RowsType) else None


@lower_builtin(operator.setitem, RowsType, types.Integer, types.Any)
def _write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = spread(context, builder, values[2], signature.args[2], signature.args[0].row_type)
    builder.store(value, _row(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@intrinsic
def accumulate(_: Any, sums: RowsType, index: types.Integer, left: LanesType, right: Any) -> Any:
    """Adds the lanes of `left * right` into the partial sums of row `index`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factors = values[2], spread(context, builder, values[3], signature.args[3], left)
        row = _row(context, builder, signature, values)
        total = builder.load(row, align=4)
        for first in range(0, LANES, SUM_LANES):
            parts = (pick(builder, each, range(first, first + SUM_LANES)) for each in factors)
            total = builder.fadd(total, builder.fmul(*parts, flags=FUSED), flags=FUSED)
        builder.store(total, row, align=4)
        return context.get_dummy_value()

    return types.none(sums, index, left, right), generate


@intrinsic
def prefetch(_: Any, rows: RowsType, index: types.Integer) -> Any:
    """Starts to bring a row into this core's cache, ready to be written. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.bitcast(_advance(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing, keep, data = map(cgutils.int32_t, (1, 3, 1))
        for offset in range(0, rows.width * rows.dtype.bitwidth // 8, 64):
            line = builder.gep(start, [cgutils.intp_t(offset)])
            builder.call(function, [line, for_writing, keep, data])
        return context.get_dummy_value()

    return types.none(rows, index), generate
