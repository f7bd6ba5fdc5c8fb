"""Stack buffers for CPU kernels: arrays of records, optionally laid out for SIMD access.

A record is a float or a nested tuple. A lane buffer stores WIDTH records per block, field by field,
so a record can be written as scalars and read as one lane of vectors, or the reverse.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numba.np.arrayobj import populate_array

from eos_tov.solver.simd import WIDTH, Vector, convert_to_vector

_CACHE_LINE_BYTES = 64
_INDEX = ir.IntType(64)


class LaneBuffer(types.Type):
    def __init__(self, record: Any, dtype: Any) -> None:
        self.record, self.dtype = _replace_fields(record, dtype), dtype
        super().__init__(f"LaneBuffer({self.record})")


@register_model(LaneBuffer)
class _LaneBufferModel(models.PrimitiveModel):
    def __init__(self, manager: Any, buffer: LaneBuffer) -> None:
        super().__init__(
            manager, buffer, manager.lookup(types.CPointer(buffer.dtype)).get_value_type()
        )


def _replace_fields(record: Any, field: Any) -> Any:
    if not isinstance(record, types.BaseTuple):
        return field
    members = [_replace_fields(member, field) for member in record]
    return types.BaseTuple.from_types(members, getattr(record, "instance_class", None))


def _count_fields(record: Any) -> int:
    return sum(map(_count_fields, record)) if isinstance(record, types.BaseTuple) else 1


def _flatten_record(builder: Any, record: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(record, types.BaseTuple):
        for index, member in enumerate(record):
            yield from _flatten_record(builder, member, builder.extract_value(value, index))
    else:
        yield value, record


def _build_record(context: Any, builder: Any, record: Any, load_field: Callable[[], Any]) -> Any:
    if not isinstance(record, types.BaseTuple):
        return load_field()
    members = [_build_record(context, builder, member, load_field) for member in record]
    return context.make_tuple(builder, record, members)


def _allocate_stack(builder: Any, element: Any, size: int) -> Any:
    pointer = cgutils.alloca_once(builder, element, size)
    pointer.align = _CACHE_LINE_BYTES
    return pointer


@intrinsic(prefer_literal=True)
def allocate_indices(_: Any, size: Any) -> Any:
    """A pointer to int64. Like each buffer here, it is uninitialized and dies with the call."""
    return types.CPointer(types.int64)(size), lambda _, builder, *__: _allocate_stack(
        builder, _INDEX, size.literal_value
    )


@intrinsic(prefer_literal=True)
def allocate_array(_: Any, dtype: Any, size: Any) -> Any:
    array_type = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_data_type(array_type.dtype)
        array = context.make_array(array_type)(context, builder)
        shape, item_size = [_INDEX(size.literal_value)], _INDEX(context.get_abi_sizeof(element))
        data = _allocate_stack(builder, element, size.literal_value)
        populate_array(array, data, shape, [item_size], item_size, meminfo=None)
        return array._getvalue()

    return array_type(dtype, size), emit


@intrinsic(prefer_literal=True)
def allocate_lanes(_: Any, example: Any, precision: Any, size: Any) -> Any:
    """A lane buffer of `size` records like `example`, whose fields have the type of `precision`."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        field_count = size.literal_value * _count_fields(example)
        return _allocate_stack(builder, context.get_data_type(precision), field_count)

    return LaneBuffer(example, precision)(example, precision, size), emit


def _iterate_pointers(builder: Any, buffer: LaneBuffer, base: Any, index: Any) -> Iterator[Any]:
    """The address of each field of the record `index`."""
    lane = builder.and_(index, _INDEX(WIDTH - 1))
    block = builder.mul(builder.sub(index, lane), _INDEX(_count_fields(buffer.record)))
    first = builder.gep(base, [builder.add(block, lane)], inbounds=True)
    return (builder.gep(first, [_INDEX(offset)], inbounds=True) for offset in count(0, WIDTH))


def _define_accessors(is_vector: bool) -> tuple[Any, Any]:
    def get_field_type(buffer: LaneBuffer) -> Any:
        return Vector(buffer.dtype) if is_vector else buffer.dtype

    def iterate_pointers(context: Any, builder: Any, buffer: LaneBuffer, values: Any) -> Any:
        index = builder.mul(values[1], _INDEX(WIDTH)) if is_vector else values[1]
        pointer_type = context.get_value_type(get_field_type(buffer)).as_pointer()
        pointers = _iterate_pointers(builder, buffer, values[0], index)
        return (builder.bitcast(pointer, pointer_type) for pointer in pointers)

    @intrinsic
    def load(_: Any, buffer: LaneBuffer, index: Any) -> Any:
        record = _replace_fields(buffer.record, get_field_type(buffer))

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            pointers = iterate_pointers(context, builder, buffer, values)
            return _build_record(context, builder, record, lambda: builder.load(next(pointers)))

        return record(buffer, types.int64), emit

    @intrinsic
    def store(_: Any, buffer: LaneBuffer, index: Any, record: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
            convert = partial(convert_to_vector, context) if is_vector else context.cast
            pointers = iterate_pointers(context, builder, buffer, values)
            for value, source in _flatten_record(builder, record, values[2]):
                builder.store(
                    convert(builder, value, source, get_field_type(buffer)), next(pointers)
                )

        is_compatible = _count_fields(record) == _count_fields(buffer.record)
        return (types.none(buffer, types.int64, record), emit) if is_compatible else None

    return load, store


# (buffer, index) and (buffer, index, record). A store converts to the buffer's precision.
load_lane, store_lane = _define_accessors(is_vector=False)
load_block, store_block = _define_accessors(is_vector=True)
