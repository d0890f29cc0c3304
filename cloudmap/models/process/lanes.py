"""A number for each of 64 cells, as one value in compiled code.

Numba's own vectoriser ran these short loops at half the speed or less, and took longer to compile them.
``Lanes`` is LLVM's portable vector type, which it splits over whatever registers the processor has.
Lanes take +, − and × with each other and with scalars. The result has the type of the first lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

CELLS = 64
INT16, INT32 = ir.IntType(16), ir.IntType(32)
Typed = tuple[Any, Callable[..., Any]]
# Callers leave out an intrinsic's first parameter, which Numba's own annotation does not know.
intrinsic: Callable[[Callable], Any] = extending.intrinsic


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, own: Lanes) -> None:
        number = manager.lookup(own.dtype).get_value_type()
        super().__init__(manager, own, ir.VectorType(number, CELLS))


def pick(builder: ir.IRBuilder, vector: ir.Value, lanes: list[int]) -> ir.Value:
    """The IR vector of some of another's elements."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(lanes))(lanes))


def spread(builder: ir.IRBuilder, value: ir.Value, count: int = CELLS) -> ir.Value:
    """The IR vector of ``count`` copies of a scalar."""
    empty = ir.VectorType(value.type, count)(None)
    return pick(builder, builder.insert_element(empty, value, INT32(0)), [0] * count)


def _convert(
    context: Any, builder: ir.IRBuilder, value: ir.Value, old: Any, new: Lanes
) -> ir.Value:
    if not isinstance(old, Lanes):
        return spread(builder, context.cast(builder, value, old, new.dtype))
    if old == new:
        return value
    wider = builder.fpext if new.dtype.bitwidth > old.dtype.bitwidth else builder.fptrunc
    change = builder.sitofp if isinstance(old.dtype, types.Integer) else wider
    return change(value, context.get_value_type(new))


def _typed(given: tuple, emit: Callable[..., ir.Value], result: Any = None) -> Typed:
    """An operation on operands that are all brought to the type of the first lanes among them."""
    own = next(each for each in given if isinstance(each, Lanes))

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> ir.Value:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_convert(context, builder, *pair, own) for pair in pairs))

    return (result or own)(*given), generate


def _define(symbol: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Typed:
        return _typed((a, b), lambda ir_, x, y: getattr(ir_, instruction)(x, y, flags=["contract"]))

    @overload(symbol)
    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda a, b: apply(a, b)) if Lanes in (type(a), type(b)) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _call(name: str, builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    full = f"llvm.{name}.v{CELLS}{value.type.element.intrinsic_name}"
    kind = ir.FunctionType(value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full), [value])


def _whole(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.fptosi(_call("rint", builder, value), ir.VectorType(INT32, CELLS))


def _row(
    context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value, row: ir.Value
) -> ir.Value:
    data = context.make_array(kind)(context, builder, array).data
    start = builder.gep(data, [builder.mul(row, row.type(CELLS))])
    return builder.bitcast(start, context.get_value_type(Lanes(kind.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any) -> Typed | None:
    """A row of an array (any, CELLS) in C order."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: tuple) -> ir.Value:
        return builder.load(_row(context, builder, array, *values), align=4)

    return (Lanes(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Typed | None:
    """Set a row of such an array to lanes or a scalar."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: tuple) -> None:
        converted = _convert(context, builder, values[2], value, Lanes(array.dtype))
        builder.store(converted, _row(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.intp, value), generate) if array.layout == "C" else None


@intrinsic
def sqrt(_: Any, a: Any) -> Typed:
    return _typed((a,), lambda builder, x: _call("sqrt", builder, x))


@intrinsic
def rint(_: Any, a: Any) -> Typed:
    return _typed((a,), lambda builder, x: _call("rint", builder, x))


@intrinsic
def clip(_: Any, a: Any, least: Any, most: Any) -> Typed:
    def emit(builder: ir.IRBuilder, x: ir.Value, low: ir.Value, high: ir.Value) -> ir.Value:
        x = builder.select(builder.fcmp_ordered(">", x, low), x, low)
        return builder.select(builder.fcmp_ordered("<", x, high), x, high)

    return _typed((a, least, most), emit)


@intrinsic
def any_below(_: Any, a: Any, b: Any) -> Typed:
    def emit(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        bits = builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(CELLS))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _typed((a, b), emit, types.boolean)


@intrinsic
def power_of_two(_: Any, a: Any) -> Typed:
    """2 to whole powers from −126 to 127, by setting the exponent's bits."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        whole = builder.fptosi(x, ir.VectorType(INT32, CELLS))
        bits = builder.shl(builder.add(whole, whole.type(127)), whole.type(23))
        return builder.bitcast(bits, ir.VectorType(ir.FloatType(), CELLS))

    return _typed((a,), emit, Lanes(types.float32))


@intrinsic
def pair(_: Any, first: Any, second: Any) -> Typed:
    """Both rounded to int16, side by side in an int32."""

    def emit(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        low, high = _whole(builder, x), _whole(builder, y)
        return builder.or_(builder.and_(low, low.type(0xFFFF)), builder.shl(high, high.type(16)))

    return _typed((first, second), emit, Lanes(types.int32))
