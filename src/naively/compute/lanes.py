"""Eight float64 values as one vector, for use inside kernels.

Scoring loops run over classes, and there are too few of those for the compiler to vectorise
them itself. LLVM maps these operations to the registers that the processor has.
`load` and `store` address a C-ordered array by its flat position.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.cgutils import get_or_insert_function
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from naively.arrays import Floats

Lanes: TypeAlias = Any
LANES = 8
# With AVX-512, 32 vectors fit in the registers. Without it 8 do, and a loop must hold fewer.
HAS_WIDE_REGISTERS = "+avx512f" in (
    get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
READ_AHEAD = 512  # items; a busy loop outruns the processor's own fetching of its input

_I32 = ir.IntType(32)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_WHOLE = ir.VectorType(ir.IntType(64), LANES)
_FUSE = ("contract",)


def padded(count: int) -> int:
    """Round a number of classes up to whole vectors."""
    return -(-count // LANES) * LANES


def class_last(values: Floats, fill: float = 0.0) -> Floats:
    """Copy (classes, ...) to (..., padded classes), with each vector on one cache line."""
    table = aligned((*values.shape[1:], padded(len(values))))
    table[..., len(values) :] = fill
    table[..., : len(values)] = values.transpose(*range(1, values.ndim), 0)
    return table


def aligned(shape: tuple[int, ...]) -> Floats:
    """Return zeros that start on a cache line, if they are enough for that to matter."""
    size = math.prod(shape)
    if size < 1 << 13:
        return np.zeros(shape)
    room = np.zeros(size + LANES)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + size].reshape(shape)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _operation(returns: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a function that kernels can call.

    In `takes`, None stands for an array, which reaches `emit` as a pointer to its first item.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data if taken is None else value
                for taken, kind, value in zip(takes, signature.args, values, strict=False)
            ]
            return emit(builder, *values)

        def typed(_: Any, a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
            given = [a, b, c, d]
            wanted = [taken or kind for taken, kind in zip(takes, given, strict=False)]
            return returns(*wanted, *[types.none] * (len(given) - len(takes))), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return define


def _repeat(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(vector, value, _I32(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(_I32, LANES)(None))


def _address(builder: Any, data: Any, position: Any) -> Any:
    return builder.bitcast(builder.gep(data, [position]), _VECTOR.as_pointer())


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, vector: Any, join: Callable[[Any, Any], Any]) -> Any:
    for step in (4, 2, 1):
        partners = ir.VectorType(_I32, LANES)([lane ^ step for lane in range(LANES)])
        vector = join(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, _I32(0))


def _first(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _WHOLE(list(range(LANES))), _repeat(builder, count))


def _call(builder: Any, name: str, *values: Any, returns: Any = None) -> Any:
    signature = ir.FunctionType(returns or ir.VoidType(), [value.type for value in values])
    return builder.call(get_or_insert_function(builder.module, signature, name), values)


@_operation(_LANES, types.float64)
def splat(builder: Any, value: Any) -> Any:
    """One number in every lane."""
    return _repeat(builder, value)


@_operation(_LANES, None, types.intp)
def load(builder: Any, data: Any, position: Any) -> Any:
    return builder.load(_address(builder, data, position), align=8)


@_operation(_LANES, None, types.intp, types.intp)
def load_first(builder: Any, data: Any, position: Any, count: Any) -> Any:
    """Load `count` items of a float32 or float64 array that has no padding; the rest are 0."""
    vector = ir.VectorType(data.type.pointee, LANES)
    address = builder.bitcast(builder.gep(data, [position]), vector.as_pointer())
    name = f"llvm.masked.load.v{LANES}{data.type.pointee.intrinsic_name}.p0"
    loaded = _call(
        builder, name, address, _I32(4), _first(builder, count), vector(None), returns=vector
    )
    return loaded if vector == _VECTOR else builder.fpext(loaded, _VECTOR)


@_operation(types.none, None, types.intp, _LANES)
def store(builder: Any, data: Any, position: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, data, position), align=8)


@_operation(types.none, None, types.intp, _LANES, types.intp)
def store_first(builder: Any, data: Any, position: Any, vector: Any, count: Any) -> None:
    """Store the first `count` lanes, into an array that has no padding."""
    address, mask = _address(builder, data, position), _first(builder, count)
    _call(builder, f"llvm.masked.store.v{LANES}f64.p0", vector, address, _I32(8), mask)


@_operation(types.none, None, types.intp)
def prefetch(builder: Any, data: Any, position: Any) -> None:
    """Start to read an item into the cache. Any position is safe."""
    address = builder.bitcast(builder.gep(data, [position]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", address, _I32(0), _I32(3), _I32(1))


@_operation(_LANES, _LANES, _LANES, _LANES)
def if_present(builder: Any, cell: Any, present: Any, missing: Any) -> Any:
    """`missing` where `cell` is NaN, else `present`."""
    return builder.select(builder.fcmp_ordered("==", cell, cell), present, missing)


@_operation(_LANES, _LANES, _LANES, _LANES)
def if_positive(builder: Any, test: Any, positive: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, _VECTOR(None)), positive, otherwise)


@_operation(_LANES, _LANES, _LANES)
def larger(builder: Any, a: Any, b: Any) -> Any:
    """The larger value in each lane; `b` where `a` is NaN."""
    return _larger(builder, a, b)


@_operation(types.float64, _LANES)
def largest(builder: Any, vector: Any) -> Any:
    return _fold(builder, vector, lambda a, b: _larger(builder, a, b))


@_operation(types.float64, _LANES)
def total(builder: Any, vector: Any) -> Any:
    return _fold(builder, vector, builder.fadd)


@_operation(types.intp, _LANES, _LANES)
def first_equal(builder: Any, a: Any, b: Any) -> Any:
    """The first lane in which two vectors agree, or `LANES`."""
    bits = builder.bitcast(builder.fcmp_ordered("==", a, b), ir.IntType(LANES))
    return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))


@_operation(_LANES, _LANES)
def exp(builder: Any, x: Any) -> Any:
    """e ** x for x <= 0, as 2 ** n times a Taylor series in the remainder."""

    def all_of(value: float) -> Any:
        return _VECTOR([value] * LANES)

    def times_plus(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)

    # Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
    rounder = all_of(1.5 * 2**52 + 1023)
    rounded = times_plus(x, all_of(1 / math.log(2)), rounder)
    n = builder.fsub(rounded, rounder)
    remainder = times_plus(n, all_of(-0.693145751953125), x)  # log(2), in two exact parts
    remainder = times_plus(n, all_of(-1.4286068203094173e-06), remainder)
    series = all_of(1 / math.factorial(12))
    for power in range(11, -1, -1):
        series = times_plus(series, remainder, all_of(1 / math.factorial(power)))
    scale = builder.shl(builder.bitcast(rounded, _WHOLE), _WHOLE([52] * LANES))
    result = builder.fmul(series, builder.bitcast(scale, _VECTOR))
    return builder.select(builder.fcmp_ordered(">", x, all_of(-708.0)), result, all_of(0.0))


def _arithmetic(symbol: Callable[..., Any], instruction: str) -> None:
    @_operation(_LANES, _LANES, _LANES)
    def apply(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=_FUSE)

    @overload(symbol, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants it to match the lambda
        return (lambda a, b: apply(a, b)) if a == b == _LANES else None


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
