"""A number type for numba that holds one value for each path in hand.

The model is written as if for one path. Each value in it is an LLVM vector: on the CPU a whole
tile, so that every operation is SIMD and sums stay in registers even though layer sizes are known
only at run time; on the GPU the one path of a thread. A plain number mixed with lanes takes their
precision, so constants never promote float32 to float64. Integer lanes are unsigned, and wrap.
On plain numbers alone, the same functions run a single path.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)

Lanes: TypeAlias = Any
"""Names the type in signatures; its values exist only inside compiled code."""

FUSED = ("contract",)
"""A multiply and an add may fuse into one instruction; nothing is reordered."""

# 2^f on [-1/2, 1/2], highest power first; relative error below 2e-7, and exact at 0.
_EXP2_POLYNOMIAL = (1.3264727e-3, 9.6715129e-3, 5.5507337e-2, 2.4022242e-1, 6.9314700e-1, 1.0)
_ROUNDER = 1.5 * 2**23  # Adding it to a float32 leaves the nearest integer in the low bits.


class LanesType(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def pick(builder: Any, vector: Any, positions: Iterable[int]) -> Any:
    """Emits the vector made of the elements at `positions`."""
    chosen = list(positions)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(chosen)), chosen)
    return builder.shuffle_vector(vector, vector, mask)


def spread(context: Any, builder: Any, value: Any, source: types.Type, goal: types.Type) -> Any:
    """Emits `value` as the type `goal`. For lanes, a plain number is repeated."""
    if isinstance(source, LanesType) or not isinstance(goal, LanesType):
        return context.cast(builder, value, source, goal)
    number = context.cast(builder, value, source, goal.dtype)
    empty = ir.Constant(ir.VectorType(number.type, 1), ir.Undefined)
    single = builder.insert_element(empty, number, ir.IntType(32)(0))
    return pick(builder, single, [0] * goal.count)


def _lanes_among(*operands: types.Type) -> Any:
    return next((each for each in operands if isinstance(each, LanesType)), None)


def _define(function: Any, emit: Callable[[Any, Any, Any], Any], compares: bool = False) -> None:
    """Teaches numba `function` of two operands, at least one of which is lanes."""

    def result_type(left: types.Type, right: types.Type) -> Any:
        lanes = _lanes_among(left, right)
        return LanesType(types.boolean, lanes.count) if lanes and compares else lanes

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _lanes_among(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(spread(context, builder, *each, lanes) for each in operands))

    type_callable(function)(lambda _: result_type)
    for operands in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *operands)(generate)


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _arithmetic(instruction: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        if _is_whole(left):
            return getattr(builder, instruction)(left, right)
        return getattr(builder, f"f{instruction}")(left, right, flags=FUSED)

    return emit


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        compare = builder.icmp_unsigned if _is_whole(left) else builder.fcmp_ordered
        return compare(sign, left, right)

    return emit


def _extreme(sign: str) -> Callable[[Any, Any, Any], Any]:
    # A NaN on the left comes through, so that an overflow is seen and not clamped away.
    return lambda builder, left, right: builder.select(
        builder.fcmp_ordered(sign, right, left), right, left
    )


def maximum(left: Lanes, right: Lanes) -> Lanes:
    """The larger value in each lane. Compiled code only."""


def minimum(left: Lanes, right: Lanes) -> Lanes:
    """The smaller value in each lane. Compiled code only."""


for _name, _instruction in ("add", "add"), ("sub", "sub"), ("mul", "mul"), ("truediv", "div"):
    _define(getattr(operator, _name), _arithmetic(_instruction))
    _define(getattr(operator, f"i{_name}"), _arithmetic(_instruction))
for _name, _instruction in ("xor", "xor"), ("and_", "and_"), ("rshift", "lshr"):
    _define(getattr(operator, _name), _arithmetic(_instruction))
for _function, _sign in (operator.gt, ">"), (operator.lt, "<"), (operator.eq, "=="):
    _define(_function, _comparison(_sign), compares=True)
_define(maximum, _extreme(">"))
_define(minimum, _extreme("<"))


@overload(maximum)
def _larger_number(left: Any, right: Any) -> Any:
    def larger(left: Any, right: Any) -> Any:
        return right if right > left else left

    return None if _lanes_among(left, right) else larger


@intrinsic
def where(_: Any, condition: LanesType, chosen: types.Type, otherwise: types.Type) -> Any:
    """`chosen` in the lanes where `condition` holds, else `otherwise`."""
    lanes = _lanes_among(chosen, otherwise) or chosen

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(
            values[0], *(spread(context, builder, *each, lanes) for each in options)
        )

    return lanes(condition, chosen, otherwise), generate


@intrinsic
def filled(_: Any, like: Any, number: types.Number) -> Any:
    """`number` in every lane, at the precision and width of `like`: a value, or rows of them."""
    kind = getattr(like, "row_type", like)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return spread(context, builder, values[1], signature.args[1], kind)

    return kind(like, number), generate


@intrinsic
def registers_to_spare(_: Any, rows: Any) -> Any:
    """Whether four values of these rows fit in registers. It is settled at compile time."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        on_gpu = rows.row_type.count == 1
        fits = on_gpu or (rows.dtype == types.float32 and _has_avx512(context))
        return context.get_constant(types.boolean, fits)

    return types.boolean(rows), generate


def _has_avx512(context: Any) -> bool:
    _, _, features = context.codegen().magic_tuple()
    return "+avx512f" in features


@intrinsic
def to_float32(_: Any, whole: LanesType) -> Any:
    """Exact below 2^24."""
    floats = LanesType(types.float32, whole.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        narrow = builder.trunc(values[0], ir.VectorType(ir.IntType(32), whole.count))
        return builder.sitofp(narrow, context.get_value_type(floats))

    return floats(whole), generate


@intrinsic
def exp2(_: Any, power: LanesType) -> Any:
    """2 to the `power`, which must lie within +-126. Exact in float64, a polynomial in float32."""
    count = power.count

    def exact(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.exp2.v{count}f64")
        return builder.call(function, values)

    def polynomial(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats, integers = values[0].type, ir.VectorType(ir.IntType(32), count)
        shifted = builder.fadd(values[0], floats([_ROUNDER] * count))
        fraction = builder.fsub(values[0], builder.fsub(shifted, floats([_ROUNDER] * count)))
        total, *rest = (floats([coefficient] * count) for coefficient in _EXP2_POLYNOMIAL)
        for coefficient in rest:
            total = builder.fmul(total, fraction, flags=FUSED)
            total = builder.fadd(total, coefficient, flags=FUSED)
        exponent = builder.shl(builder.bitcast(shifted, integers), integers([23] * count))
        return builder.bitcast(builder.add(builder.bitcast(total, integers), exponent), floats)

    return power(power), exact if power.dtype == types.float64 else polynomial
