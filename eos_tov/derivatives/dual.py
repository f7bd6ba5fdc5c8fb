"""Dual numbers for Numba kernels: forward-mode differentiation of plain arithmetic.

A dual is an LLVM structure of a value and its partial derivatives. A few partials are scalars, so
that a loop over duals vectorizes like one over floats. Many are one vector.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

# With these flags LLVM removes every product with a partial derivative that is a constant zero.
_PARTIAL_FLAGS = ("fast",)
_MAX_SCALAR_PARTIALS, VECTOR_SIZE = 8, 32


class Dual(types.Type):
    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype, self.size = dtype, size
        super().__init__(f"Dual({dtype}, {size})")

    def unify(self, _typing_context: Any, other: Any) -> "Dual | None":
        return self if isinstance(other, types.Number) else None


@register_model(Dual)
class _DualModel(models.PrimitiveModel):
    def __init__(self, manager: Any, dual: Dual) -> None:
        scalar = manager.lookup(dual.dtype).get_value_type()
        is_scalar = dual.size <= _MAX_SCALAR_PARTIALS
        partials = [scalar] * dual.size if is_scalar else [ir.VectorType(scalar, dual.size)]
        super().__init__(manager, dual, ir.LiteralStructType([scalar, *partials]))


def _pack(builder: Any, entries: list[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, entries)


def _broadcast(builder: Any, value: Any, kind: Any) -> Any:
    if not isinstance(kind, ir.VectorType):
        return value
    vector = builder.insert_element(kind(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, kind.count)(None))


@lower_cast(types.Number, Dual)
def _cast_constant(context: Any, builder: Any, source: Any, dual: Dual, value: Any) -> Any:
    value = context.cast(builder, value, source, dual.dtype)
    return builder.insert_value(context.get_constant_null(dual), value, 0)


@intrinsic
def seed_variables(_typing_context: Any, values: Any) -> Any:
    """Duals from a short tuple of floats, each with a unit derivative by itself."""
    dual = Dual(values.dtype, len(values))

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        duals = [
            _pack(builder, [value, *(value.type(i == j) for j in range(dual.size))])
            for i, value in enumerate(cgutils.unpack_tuple(builder, arguments[0]))
        ]
        return cgutils.pack_array(builder, duals)

    return types.UniTuple(dual, dual.size)(values), generate


@intrinsic
def unpack_dual(_typing_context: Any, dual: Any) -> Any:
    """The tuple of the value, and then the few partial derivatives."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(
            builder, cgutils.unpack_tuple(builder, arguments[0], dual.size + 1)
        )

    return types.UniTuple(dual.dtype, dual.size + 1)(dual), generate


@intrinsic
def seed_direction(_typing_context: Any, value: Any, index: Any, first: Any) -> Any:
    """Variable `index`, with partials by the VECTOR_SIZE from `first`; a float if that is None."""
    dual = value if first == types.none else Dual(value, VECTOR_SIZE)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if dual is value:
            return arguments[0]
        indices, partials = (ir.VectorType(x.type, VECTOR_SIZE) for x in arguments[1::-1])
        position = _broadcast(builder, builder.sub(*arguments[1:]), indices)
        is_own = builder.icmp_signed("==", position, indices(list(range(VECTOR_SIZE))))
        return _pack(builder, [arguments[0], builder.select(is_own, partials(1.0), partials(0.0))])

    return dual(value, types.intp, first), generate


@intrinsic
def get_value(_typing_context: Any, number: Any) -> Any:
    """Of a dual or a float."""
    if not isinstance(number, Dual):
        return number(number), lambda _context, _builder, _signature, arguments: arguments[0]
    return number.dtype(number), lambda _, builder, __, arguments: builder.extract_value(
        *arguments, 0
    )


@intrinsic
def store_dual(_typing_context: Any, array: Any, index: Any, number: Any) -> Any:
    """Write a float, or the vector of a dual's partials, to array[*index, :] of float32."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        indices = [*cgutils.unpack_tuple(builder, arguments[1]), cgutils.intp_t(0)]
        pointer = cgutils.get_item_pointer(context, builder, array, view, indices)
        value, kind = arguments[2], ir.FloatType()
        if isinstance(number, Dual):
            value, kind = builder.extract_value(value, 1), ir.VectorType(kind, number.size)
        builder.store(builder.fptrunc(value, kind), builder.bitcast(pointer, kind.as_pointer()), 4)

    return types.none(array, types.UniTuple(types.intp, len(index)), number), generate


def _register(function: Any, arity: int, generate: Callable[..., Any], result: Any = None) -> None:
    """Type and lower `function` wherever an argument is a dual. Numbers become constant duals."""

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, arguments: Any, _keywords: Any) -> Any:
            dual = next((x for x in arguments if isinstance(x, Dual)), None)
            return dual and (result or dual)(*[dual] * arity)

    lower_builtin(function, *[Dual] * arity)(generate)


def _register_rule(function: Any, arity: int, rule: Callable[..., tuple[Any, ...]]) -> None:
    """`rule(builder, *values)` gives the result, and its derivative by each argument."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        value, *factors = rule(builder, *(builder.extract_value(x, 0) for x in arguments))
        partials = [kind(None) for kind in arguments[0].type.elements[1:]]
        for factor, argument in zip(factors, arguments, strict=True):
            for i, total in enumerate(partials):
                term = builder.extract_value(argument, i + 1)
                term = builder.fmul(
                    _broadcast(builder, factor, term.type), term, flags=_PARTIAL_FLAGS
                )
                partials[i] = builder.fadd(total, term, flags=_PARTIAL_FLAGS)
        return _pack(builder, [value, *partials])

    _register(function, arity, generate)


def _register_comparison(function: Any, symbol: str) -> None:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fcmp_ordered(symbol, *(builder.extract_value(x, 0) for x in arguments))

    _register(function, 2, generate, types.boolean)


def _call(builder: Any, name: str, x: Any) -> Any:
    return builder.call(builder.module.declare_intrinsic(f"llvm.{name}", [x.type]), [x])


def _divide(builder: Any, x: Any, y: Any) -> tuple[Any, ...]:
    inverse = builder.fdiv(y.type(1), y)
    quotient = builder.fmul(x, inverse)
    return quotient, inverse, builder.fneg(builder.fmul(quotient, inverse))


def _take_root(builder: Any, x: Any) -> tuple[Any, ...]:
    root = _call(builder, "sqrt", x)
    return root, builder.fdiv(x.type(0.5), root)


def _take_log(builder: Any, x: Any) -> tuple[Any, ...]:
    return _call(builder, "log", x), builder.fdiv(x.type(1), x)


for _name, _rule in {
    "add": lambda builder, x, y: (builder.fadd(x, y), x.type(1), x.type(1)),
    "sub": lambda builder, x, y: (builder.fsub(x, y), x.type(1), x.type(-1)),
    "mul": lambda builder, x, y: (builder.fmul(x, y), y, x),
    "truediv": _divide,
}.items():
    _register_rule(getattr(operator, _name), 2, _rule)
    _register_rule(getattr(operator, f"i{_name}"), 2, _rule)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _register_comparison(getattr(operator, _name), _symbol)
_register_rule(operator.neg, 1, lambda builder, x: (builder.fneg(x), x.type(-1)))
_register_rule(math.sqrt, 1, _take_root)
_register_rule(math.log, 1, _take_log)
_register_rule(math.log1p, 1, lambda builder, x: _take_log(builder, builder.fadd(x, x.type(1))))
_register_rule(math.exp, 1, lambda builder, x: (_call(builder, "exp", x),) * 2)
