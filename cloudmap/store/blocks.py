"""Decompress some rows of a Blosc chunk, so that a halo does not cost its neighbours' whole chunks.

A chunk is a 16-byte header, the offset of each block, and the blocks, which are compressed
separately. Listing only some of the offsets gives a valid chunk of only those blocks.
"""

import struct

import numpy as np
from numcodecs import blosc
from numpy.typing import NDArray

_HEADER = struct.Struct("<2xBxII4x")
_UNCOMPRESSED = 2
"""The flag of a chunk that has no blocks."""


def decompress_rows(packed: memoryview, rows: slice, out: NDArray) -> None:
    """Fill at least those rows of ``out``, a contiguous array the size of the whole chunk."""
    flags, size, block = _HEADER.unpack_from(packed)
    if size != out.nbytes:
        raise ValueError(f"a chunk of {size} bytes does not fill {out.nbytes}")
    # Blosc refuses to decompress less than one full block.
    first = min(rows.start * out.strides[0], size - block) // block
    last = -(-rows.stop * out.strides[0] // block)
    wanted = out.reshape(-1).view(np.uint8)[first * block : last * block]
    if flags & _UNCOMPRESSED or len(wanted) == size:
        blosc.decompress(packed, out)
        return
    part, table = bytearray(packed), _HEADER.size
    struct.pack_into("<I", part, 4, len(wanted))
    part[table : table + 4 * (last - first)] = part[table + 4 * first : table + 4 * last]
    blosc.decompress(part, wanted)
