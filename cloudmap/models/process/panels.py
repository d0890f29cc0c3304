"""The innermost step of a matrix product, held in vector registers, for use inside compiled loops.

BLAS would write every product to memory before the next step could use it, and has no 16-bit
integers, which x86 processors multiply twice as fast as float32.
Numba does not keep a block of sums in registers by itself, so this step is written in LLVM's
portable vector instructions.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from cloudmap.models.process.lanes import CELLS, INT16, INT32, Typed, intrinsic, pick, spread

#: A panel has CELLS cells side by side, and a block this many rows.
ROWS = 6


def in_blocks(matrix: np.ndarray) -> np.ndarray:
    """A matrix (m, k) as (blocks, k, ROWS), with rows of zeros to fill the last block."""
    padded = np.pad(matrix, [(0, -len(matrix) % ROWS), (0, 0)])
    return padded.reshape(len(padded) // ROWS, ROWS, matrix.shape[1]).transpose(0, 2, 1).copy()


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * dtype.itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@intrinsic
def multiply(
    _: Any, blocks: Any, block: Any, panel: Any, start: Any, stop: Any, out: Any
) -> Typed | None:
    """out[r, c] = Σ blocks[block, k, r] · panel[k, c], over k from ``start`` up to ``stop``.

    ``blocks`` is (any, k, ROWS), ``panel`` (k, CELLS) and ``out`` (ROWS, CELLS), in C order and of
    one type. An int32 stands for two int16, whose two products are added. Sums may wrap around.
    """
    arrays = (blocks, panel, out)
    if any(array.layout != "C" for array in arrays) or not blocks.dtype == panel.dtype == out.dtype:
        return None
    return types.void(blocks, types.intp, panel, types.intp, types.intp, out), _generate


def _generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: tuple) -> None:
    blocks, panel, out = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 5)
    )
    block, low, high = arguments[1], arguments[3], arguments[4]
    number = context.get_data_type(signature.args[0].dtype)
    register = _register_bits(context.codegen().magic_tuple()[2])
    vector = ir.VectorType(number, register // signature.args[0].dtype.bitwidth)
    # As many sums as leave registers for the operands: 24 of 32, or 12 of 16.
    across = 4 if register == 512 else 2

    def at(array: Any, row: ir.Value, width: int, column: int) -> ir.Value:
        offset = builder.add(builder.mul(row, row.type(width)), row.type(column))
        return builder.gep(array.data, [offset])

    def as_vector(pointer: ir.Value) -> ir.Value:
        return builder.bitcast(pointer, vector.as_pointer())

    depth = builder.extract_value(blocks.shape, 1)
    first = builder.mul(block, depth)
    ahead = builder.add(first, builder.add(depth, depth))
    for start in range(0, CELLS, across * vector.count):
        columns = range(start, start + across * vector.count, vector.count)
        sums = {
            (row, column): cgutils.alloca_once(builder, vector, zfill=True)
            for row in range(ROWS)
            for column in columns
        }
        with cgutils.for_range_slice(builder, low, high, block.type(1)) as (k, _):
            if not start:
                # A large basis does not fit the cache, and each block is used just once a panel.
                _prefetch(builder, at(blocks, builder.add(ahead, k), ROWS, 0))
            cells = {c: builder.load(as_vector(at(panel, k, CELLS, c)), align=4) for c in columns}
            for row in range(ROWS):
                factor = builder.load(at(blocks, builder.add(first, k), ROWS, row))
                copies = spread(builder, factor, vector.count)
                for column in columns:
                    total = sums[row, column]
                    builder.store(
                        _add_product(builder, builder.load(total), copies, cells[column]), total
                    )
        for (row, column), total in sums.items():
            place = as_vector(at(out, block.type(row), CELLS, column))
            builder.store(builder.load(total), place, align=4)


def _prefetch(builder: ir.IRBuilder, pointer: ir.Value) -> None:
    """Start to load an address. It need not be valid."""
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(prefetch, [address, INT32(0), INT32(3), INT32(1)])


def _register_bits(features: str) -> int:
    present = features.split(",")
    return 512 if "+avx512bw" in present else 256 if "+avx2" in present else 128


def _add_product(builder: ir.IRBuilder, total: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    if total.type.element != INT32:
        return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])
    # LLVM knows this pattern as one instruction: pmaddwd, or with the sum vpdpwssd.
    count = 2 * total.type.count
    a, b = (
        builder.sext(
            builder.bitcast(each, ir.VectorType(INT16, count)), ir.VectorType(INT32, count)
        )
        for each in (a, b)
    )
    products = builder.mul(a, b)
    even, odd = (pick(builder, products, list(range(first, count, 2))) for first in (0, 1))
    return builder.add(total, builder.add(even, odd))
