"""A SIMD vector type for CPU kernels. Generic device functions accept it in place of a float.

A scalar operand is broadcast in the vector's precision. Explicit vectors do not depend on LLVM's
loop vectorizer, which gives up on calls to exp and log and emits a scalar remainder for each loop.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from eos_tov.solver.equations import select

WIDTH = 8  # lanes: one AVX register of float32, or two of float64

_INT32, _INT64 = (ir.VectorType(ir.IntType(bits), WIDTH) for bits in (32, 64))
_BITS_OF_SQRT_HALF = 0x3FE6A09E667F3BCD
_ARITHMETIC = {
    operator.add: "fadd",
    operator.iadd: "fadd",
    operator.sub: "fsub",
    operator.isub: "fsub",
    operator.mul: "fmul",
    operator.imul: "fmul",
    operator.truediv: "fdiv",
}
_COMPARISONS = {
    operator.lt: "<",
    operator.le: "<=",
    operator.eq: "==",
    operator.ge: ">=",
    operator.gt: ">",
}
_UNARY = {abs: "llvm.fabs", math.sqrt: "llvm.sqrt", math.floor: "llvm.floor"}


class Vector(types.Type):
    """WIDTH values of float32, float64 or, as the result of a comparison, boolean."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


def convert_to_vector(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """Emit the broadcast of a scalar, or the conversion of a vector to another precision."""
    llvm_type = context.get_value_type(target)
    if source == target:
        return value
    if isinstance(source, Vector):
        resize = builder.fpext if target.dtype == types.float64 else builder.fptrunc
        return resize(value, llvm_type)
    scalar = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(llvm_type(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INT32(None))


def _find_vector_type(*operands: Any) -> Vector | None:
    """The one vector type among numeric operands."""
    vectors = {x for x in operands if isinstance(x, Vector)}
    is_numeric = all(isinstance(x, Vector | types.Integer | types.Float) for x in operands)
    return vectors.pop() if is_numeric and len(vectors) == 1 else None


def _convert_operands(context: Any, builder: Any, values: Any, sources: Any) -> list[Any]:
    target: Any = _find_vector_type(*sources)
    pairs = zip(values, sources, strict=True)
    return [convert_to_vector(context, builder, *pair, target) for pair in pairs]


def _register_binary(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def infer_type(left: Any, right: Any) -> Any:
        vector = _find_vector_type(left, right)
        return vector and (result or vector)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_convert_operands(context, builder, values, signature.args))

    type_callable(function)(lambda _: infer_type)
    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *operands)(lower)


def _register_unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda operand: _find_vector_type(operand))
    lower_builtin(function, Vector)(lambda _, builder, __, values: emit(builder, *values))


def _call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call an intrinsic that is overloaded on the type of the last value."""
    name = f"{name}.v{WIDTH}{values[-1].type.element.intrinsic_name}"
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


for _function, _name in _ARITHMETIC.items():
    _register_binary(_function, getattr(ir.IRBuilder, _name))
for _function, _name in _COMPARISONS.items():
    _register_binary(
        _function, lambda b, x, y, name=_name: b.fcmp_ordered(name, x, y), Vector(types.boolean)
    )
for _unary, _name in _UNARY.items():
    _register_unary(_unary, lambda b, x, name=_name: _call_llvm(b, name, x.type, x))
_register_unary(operator.neg, ir.IRBuilder.fneg)


@intrinsic
def pin_value(_: Any, vector: Vector) -> Any:
    """The identity. LLVM cannot defer the computation of its argument to a later iteration."""
    return vector(vector), lambda _, builder, __, values: _call_llvm(
        builder, "llvm.arithmetic.fence", values[0].type, *values
    )


@type_callable(select)
def _infer_select(_: Any) -> Callable[..., Any]:
    def infer_type(condition: Any, if_true: Any, if_false: Any) -> Any:
        return _find_vector_type(if_true, if_false) if condition == Vector(types.boolean) else None

    return infer_type


@lower_builtin(select, Vector, types.Any, types.Any)
def _lower_select(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    options = _convert_operands(context, builder, values[1:], signature.args[1:])
    return builder.select(values[0], *options)


@intrinsic
def sum_lanes(_: Any, vector: Vector) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        total = values[0]
        for distance in (4, 2, 1):
            partners = _INT32([lane ^ distance for lane in range(WIDTH)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def split_exponent(_: Any, vector: Vector) -> Any:
    """(m, k) with x = m 2^k and 1/sqrt(2) <= m < sqrt(2), for positive, normal float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, floats = builder.bitcast(values[0], _INT64), values[0].type
        offset = builder.sub(bits, _INT64(_BITS_OF_SQRT_HALF))
        mantissa = builder.sub(bits, builder.and_(offset, _INT64(-1 << 52)))
        high_word = builder.trunc(builder.lshr(offset, _INT64(32)), _INT32)
        exponent = builder.sitofp(builder.ashr(high_word, _INT32(20)), floats)
        parts = builder.bitcast(mantissa, floats), exponent
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(vector, 2)(vector), emit


@intrinsic
def compute_power_of_two(_: Any, vector: Vector) -> Any:
    """2^k in float64, for whole numbers k from -1022 to 1023."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        exponent = builder.add(builder.fptosi(values[0], _INT32), _INT32(1023))
        bits = builder.shl(builder.zext(exponent, _INT64), _INT64(52))
        return builder.bitcast(bits, values[0].type)

    return vector(vector), emit
