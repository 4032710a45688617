"""Explicit float32 SIMD vectors, and inline exp and log, for use inside `@kernel` functions.

numba's automatic vectorisation keeps no value in a register across an inner loop, and runs a
long dependency chain one register at a time. A vector here has any number of lanes, which LLVM
spreads over as many of the target's registers as it needs. `+`, `-`, `*` and `/` apply lane by
lane, and broadcast a scalar operand.

`load_vector` and `store_vector` take a flat index into a C-contiguous array and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_intrinsic: Any = intrinsic(prefer_literal=True)  # Callers omit the first parameter.
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_EXP_LIMIT = 60.0
# Minimax polynomial for 2**x on [-0.5, 0.5], and the series for 2 artanh(z) / z in z².
_EXP2_COEFFICIENTS = (1.0, 0.6931470, 0.2402212, 0.05550711, 0.009675541, 0.001327647)
_LOG_COEFFICIENTS = (2.0, 2 / 3, 2 / 5, 2 / 7)
_SQRT_HALF_BITS = 0x3F3504F3
_ROUNDING_OFFSET_BITS = 0x4B400000  # 1.5 × 2**23: adding it leaves an integer in the low bits.


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


def _get_type_like(value: Any, element: Any) -> Any:
    is_vector = isinstance(value.type, ir.VectorType)
    return ir.VectorType(element, value.type.count) if is_vector else element


def _make_constant_like(value: Any, number: float) -> Any:
    return _get_type_like(value, _INT if isinstance(number, int) else _FLOAT)(number)


def _broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    vector = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _INT(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, lanes)(None))


def _get_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    if array_type.dtype != types.float32 or array_type.layout != "C":
        raise TypeError(f"array must be C-contiguous float32, got {array_type}")
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@_intrinsic
def load_vector(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Load `array.flat[index : index + lanes]`. `lanes` is a compile-time constant."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(_FLOAT, lanes.literal_value)
        pointer = _get_pointer(context, builder, array, *values[:2])
        return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)

    return _VectorType(lanes.literal_value)(array, types.intp, lanes), generate


@_intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `vector` to `array.flat[index:]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _get_pointer(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(pointer, values[2].type.as_pointer()), align=4)

    return types.void(array, types.intp, vector), generate


@_intrinsic
def fill_vector(_: Any, value: Any, lanes: Any) -> Any:
    """Return a vector with the scalar `value` in each of its `lanes`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(builder, values[0], lanes.literal_value)

    return _VectorType(lanes.literal_value)(types.float32, lanes), generate


@_intrinsic
def replace_low_bits(_: Any, vector: Any, mask: Any, value: Any) -> Any:
    """Overwrite the mantissa bits in `mask` with the integer `value`, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, tag = (_broadcast(builder, each, vector.lanes) for each in values[1:])
        bits = builder.and_(builder.bitcast(values[0], low.type), builder.not_(low))
        return builder.bitcast(builder.or_(bits, tag), values[0].type)

    return vector(vector, types.int32, types.int32), generate


def _select_larger(builder: Any, left: Any, right: Any) -> Any:
    condition = builder.fcmp_ordered(">", left, right, flags=["fast"])
    return builder.select(condition, left, right, flags=["fast"])


def _select_smaller(builder: Any, left: Any, right: Any) -> Any:
    condition = builder.fcmp_ordered("<", left, right, flags=["fast"])
    return builder.select(condition, left, right, flags=["fast"])


def _register_operation(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Define the binary `function` for two vectors, or for a vector and a scalar."""

    @type_callable(function)
    def infer_type(_: Any) -> Any:
        return lambda x, y: next((each for each in (x, y) if isinstance(each, _VectorType)), None)

    @lower_builtin(function, _VectorType, _VectorType)
    @lower_builtin(function, _VectorType, types.Number)
    @lower_builtin(function, types.Number, _VectorType)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, operands = signature.return_type.lanes, []
        for value, kind in zip(values, signature.args, strict=True):
            if not isinstance(kind, _VectorType):
                value = _broadcast(builder, context.cast(builder, value, kind, types.f4), lanes)
            operands.append(value)
        return emit(builder, *operands)


def take_maximum(left: Any, right: Any) -> Any:
    """Return the larger value in each lane."""
    raise TypeError("take_maximum can be called only inside a kernel")


def take_minimum(left: Any, right: Any) -> Any:
    """Return the smaller value in each lane."""
    raise TypeError("take_minimum can be called only inside a kernel")


for _function, _emit in {
    **dict.fromkeys((operator.add, operator.iadd), ir.IRBuilder.fadd),
    **dict.fromkeys((operator.sub, operator.isub), ir.IRBuilder.fsub),
    **dict.fromkeys((operator.mul, operator.imul), ir.IRBuilder.fmul),
    operator.truediv: ir.IRBuilder.fdiv,
    take_maximum: _select_larger,
    take_minimum: _select_smaller,
}.items():
    _register_operation(_function, _emit)


def _evaluate_polynomial(builder: Any, x: Any, coefficients: tuple[float, ...]) -> Any:
    total = _make_constant_like(x, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = builder.fadd(builder.fmul(total, x), _make_constant_like(x, coefficient))
    return total


@_intrinsic
def fast_exp(_: Any, x: Any) -> Any:
    """Return exp(x) to float32 precision, for a scalar or a vector.

    `x` is clipped to ±60, so that sums and products of the results are normal floats.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def constant(number: float) -> Any:
            return _make_constant_like(values[0], number)

        clipped = _select_larger(builder, values[0], constant(-_EXP_LIMIT))
        clipped = _select_smaller(builder, clipped, constant(_EXP_LIMIT))
        log2 = builder.fmul(clipped, constant(1 / math.log(2)))
        integers = constant(0).type
        bits = builder.bitcast(builder.fadd(log2, constant(1.5 * 2**23)), integers)
        rounded = builder.sitofp(builder.sub(bits, constant(_ROUNDING_OFFSET_BITS)), log2.type)
        power = _evaluate_polynomial(builder, builder.fsub(log2, rounded), _EXP2_COEFFICIENTS)
        scaled = builder.add(builder.bitcast(power, integers), builder.shl(bits, constant(23)))
        return builder.bitcast(scaled, log2.type)

    kind = x if isinstance(x, _VectorType) else types.float32
    return kind(kind), generate


@_intrinsic
def fast_log(_: Any, x: Any) -> Any:
    """Return log(x) to float32 precision, for a scalar or a vector of positive normal floats."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def constant(number: float) -> Any:
            return _make_constant_like(values[0], number)

        floats, bits = values[0].type, builder.bitcast(values[0], constant(0).type)
        exponent = builder.ashr(builder.sub(bits, constant(_SQRT_HALF_BITS)), constant(23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, constant(23))), floats)
        one = constant(1.0)
        z = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
        series = _evaluate_polynomial(builder, builder.fmul(z, z), _LOG_COEFFICIENTS)
        offset = builder.fmul(builder.sitofp(exponent, floats), constant(math.log(2)))
        return builder.fadd(builder.fmul(z, series), offset)

    kind = x if isinstance(x, _VectorType) else types.float32
    return kind(kind), generate
