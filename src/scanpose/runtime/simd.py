"""Sixteen-lane vectors for Numba kernels.

Numba's auto-vectoriser gives up on gathers and masks, so kernels spell their vectors out. These are
plain LLVM vector instructions, which LLVM maps to whatever the CPU has (SSE, AVX2, AVX-512, NEON).
Vectors support arithmetic, bitwise and comparison operators, and a scalar operand is broadcast.
`>>` shifts zeros in. Loads and stores take a flat position in a contiguous array and do not check bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

from scanpose.runtime.kernels import inlined

LANES = 16

Vector: TypeAlias = Any
"""What a kernel's annotations call a vector."""


def in_lanes(rows: NDArray[Any]) -> NDArray[np.float32]:
    """(N, fields) to (N / 16, fields, 16), padded with NaN, which fails every comparison."""
    padded = np.full((-(-len(rows) // LANES) * LANES, rows.shape[1]), np.nan, np.float32)
    padded[: len(rows)] = rows
    return np.ascontiguousarray(padded.reshape(-1, LANES, rows.shape[1]).transpose(0, 2, 1))


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"vector({dtype})")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, vector: _VectorType) -> None:
        super().__init__(models, vector, ir.VectorType(models.lookup(vector.dtype).get_value_type(), LANES))


_MASK, _INTS = _VectorType(types.boolean), _VectorType(types.int32)
_I32 = ir.IntType(32)


def _intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], extending.intrinsic(define))


def _shuffle(builder: Any, value: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes)))


def _splat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, scalar, _I32(0)), [0] * LANES)


def _common(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, _VectorType)), None)


def _broadcast(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    vector = _common(*kinds)
    return [
        value if kind == vector else _splat(builder, context.cast(builder, value, kind, vector.dtype))
        for kind, value in zip(kinds, values, strict=True)
    ]


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _suffix(value: Any) -> str:
    return f"v{LANES}{value.type.element.intrinsic_name}"


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any, pointee: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), pointee.as_pointer())


def _is_float(vector: Any) -> bool:
    return isinstance(vector.dtype, types.Float)


def _define_operator(functions: Any, emit: Any, compares: bool = False) -> None:
    def result_type(left: Any, right: Any) -> Any:
        vector = _common(left, right)
        if vector and all(side == vector or isinstance(side, types.Number) for side in (left, right)):
            return _MASK if compares else vector
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _broadcast(context, builder, signature.args, values)
        return emit(builder, _is_float(_common(*signature.args)), *operands)

    for function in functions:
        extending.type_callable(function)(lambda context: result_type)
        for kinds in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
            extending.lower_builtin(function, *kinds)(lower)


def _arithmetic(on_floats: str, on_integers: str) -> Any:
    return lambda builder, floats, a, b: getattr(builder, on_floats if floats else on_integers)(a, b)


def _comparison(sign: str) -> Any:
    return lambda builder, floats, a, b: (builder.fcmp_ordered if floats else builder.icmp_signed)(sign, a, b)


def _selection(sign: str) -> Any:
    # A NaN on the left gives the right operand, so clamping a NaN gives the bound.
    return lambda builder, floats, a, b: builder.select(_comparison(sign)(builder, floats, a, b), a, b)


for _name, _on_floats, _on_integers in (
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", "sdiv"),
    ("and", "and_", "and_"),
    ("or", "or_", "or_"),
    ("lshift", "shl", "shl"),
    ("rshift", "lshr", "lshr"),
):
    _functions = getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")
    _define_operator(_functions, _arithmetic(_on_floats, _on_integers))
for _name, _sign in ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "=="):
    _define_operator([getattr(operator, _name)], _comparison(_sign), compares=True)
_define_operator([min], _selection("<"))
_define_operator([max], _selection(">"))


def _float_function(name: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"llvm.{name}.{_suffix(values[0])}", values[0].type, *values)

    return _intrinsic(lambda typing, vector: (vector(vector), lower))


floor, ceil, sqrt, absolute = map(_float_function, ("floor", "ceil", "sqrt", "fabs"))


def _conversion(dtype: Any) -> Callable[..., Any]:
    """Converts a vector or broadcasts a scalar. Floats become integers by truncation."""
    target = _VectorType(dtype)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = signature.args[0]
        if not isinstance(source, _VectorType):
            return _splat(builder, context.cast(builder, values[0], source, dtype))
        if _is_float(source) and _is_float(target):
            convert = builder.fpext if dtype.bitwidth > source.dtype.bitwidth else builder.fptrunc
        elif _is_float(source):
            convert = builder.fptosi
        else:
            convert = builder.sitofp if source.dtype.signed else builder.uitofp
        return convert(values[0], context.get_value_type(target))

    return _intrinsic(lambda typing, value: (target(value), lower))


floats, doubles, ints = map(_conversion, (types.float32, types.float64, types.int32))


@_intrinsic
def lane_numbers(typing: Any) -> Any:
    """The integers from 0 to 15."""
    return _INTS(), lambda *_: ir.Constant(ir.VectorType(_I32, LANES), list(range(LANES)))


@_intrinsic
def float_bits(typing: Any, vector: Any) -> Any:
    """The bits of 32-bit floats, as integers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(_INTS))

    return _INTS(vector), lower


@_intrinsic
def muladd(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the CPU has it."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _broadcast(context, builder, signature.args, values)
        return _call(builder, f"llvm.fmuladd.{_suffix(operands[0])}", operands[0].type, *operands)

    return _common(a, b, c)(a, b, c), lower


@_intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_broadcast(context, builder, signature.args[1:], values[1:]))

    return _common(chosen, otherwise)(mask, chosen, otherwise), lower


@_intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """A mask as an integer with one bit a lane: zero if no lane is set."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), lower


@_intrinsic
def first_lane(typing: Any, lanes: Any) -> Any:
    """The lowest set bit of what `bits` gave."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@_intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, values[0], values[1], vector), align=1)

    return _VectorType(array.dtype)(array, types.intp), lower


@inlined
def load_three(array: NDArray[Any], position: int) -> tuple[Vector, Vector, Vector]:
    """Three vectors in a row, such as the x, y and z of sixteen points."""
    return load(array, position), load(array, position + LANES), load(array, position + 2 * LANES)


@_intrinsic
def store(typing: Any, array: Any, position: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = _address(context, builder, array, values[0], values[1], values[2].type)
        builder.store(values[2], target, align=1)

    return (types.void(array, types.intp, vector), lower) if vector.dtype == array.dtype else None


@inlined
def store_where(array: NDArray[Any], position: int, mask: Vector, values: Vector) -> None:
    store(array, position, where(mask, values, load(array, position)))


@_intrinsic
def store_tile(typing: Any, image: Any, position: Any, row_length: Any, vector: Any) -> Any:
    """Store 32-bit lanes as 4x4 pixels. An image of bytes takes the low three bytes of each lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, position, row_length, pixels = values
        for row in range(4):
            lanes = range(4 * row, 4 * row + 4)
            if image.dtype == types.uint8:
                as_bytes = builder.bitcast(pixels, ir.VectorType(ir.IntType(8), 4 * LANES))
                part = _shuffle(builder, as_bytes, [4 * lane + byte for lane in lanes for byte in range(3)])
            else:
                part = _shuffle(builder, pixels, lanes)
            builder.store(part, _address(context, builder, image, array, position, part.type), align=1)
            position = builder.add(position, row_length)

    return types.void(image, types.intp, types.intp, vector), lower


@_intrinsic
def lookup(typing: Any, table: Any, positions: Any) -> Any:
    """The lanes of `table` at `positions`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[0]
        for lane in map(_I32, range(LANES)):
            picked = builder.extract_element(values[0], builder.extract_element(values[1], lane))
            result = builder.insert_element(result, picked, lane)
        return result

    return table(table, positions), lower


@_intrinsic
def gather_pairs(typing: Any, array: Any, positions: Any) -> Any:
    """`array[positions]` and `array[positions + 1]` of a 32-bit array, with one load a lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair = ir.IntType(64)
        pairs = ir.Constant(ir.VectorType(pair, LANES), ir.Undefined)
        for lane in map(_I32, range(LANES)):
            position = builder.zext(builder.extract_element(values[1], lane), pair)
            loaded = builder.load(_address(context, builder, array, values[0], position, pair), align=4)
            pairs = builder.insert_element(pairs, loaded, lane)
        halves = builder.bitcast(pairs, ir.VectorType(context.get_value_type(array.dtype), 2 * LANES))
        split = [_shuffle(builder, halves, range(half, 2 * LANES, 2)) for half in range(2)]
        return context.make_tuple(builder, signature.return_type, split)

    return types.UniTuple(_VectorType(array.dtype), 2)(array, positions), lower


def _reduction(combine: Any) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[0]
        for step in (8, 4, 2, 1):
            others = _shuffle(builder, result, [lane ^ step for lane in range(LANES)])
            result = combine(builder, _is_float(signature.args[0]), result, others)
        return builder.extract_element(result, _I32(0))

    return _intrinsic(lambda typing, vector: (vector.dtype(vector), lower))


total, highest = _reduction(_arithmetic("fadd", "add")), _reduction(_selection(">"))
