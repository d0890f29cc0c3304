"""Perceptual colour scales, and maps drawn in them as small PNGs.

The sequential scales are viridis and magma (van der Walt & Smith) and cividis (Nuñez, Anderton &
Renslow), each interpolated between a few of its colours, which spares a run the import of matplotlib.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

STEPS = 100
"""The colours of a continuous scale. More would only make the pictures larger."""

RAMPS = {
    "viridis": "#440154 #482475 #414487 #355f8d #2a788e #21918c #22a884 #44bf70 #7ad151 #bddf26 #fde725",
    "magma": "#000004 #140e36 #3b0f70 #641a80 #8c2981 #b73779 #de4968 #f7705c #fe9f6d #fecf92 #fcfdbf",
    "cividis": "#00224e #083370 #35456c #4f576c #666970 #7d7c78 #948e77 #aea371 #c8b866 #e5cf52 #fee838",
    "diverging": "#2166ac #67a9cf #d1e5f0 #f7f7f7 #fddbc7 #ef8a62 #b2182b",
    "silhouette": "#aeb6bd #aeb6bd",
    "outside-inside": "#d9772b #d5dee5",
}


@dataclass(frozen=True)
class Scale:
    """Values from ``low`` to ``high`` in ``steps`` colours. Those beyond take the nearer end's."""

    ramp: str
    low: float
    high: float
    steps: int = STEPS

    @classmethod
    def spanning(cls, ramp: str, arrays: Sequence[NDArray]) -> "Scale":
        """From the 1st to the 99th percentile, so that a few extreme cells do not flatten the rest."""
        # An odd stride does not keep to the same columns of a map of even width.
        values = np.concatenate([a.ravel()[:: (a.size // 50_000) | 1] for a in arrays])
        values = values[np.isfinite(values)]
        low, high = np.percentile(values, [1, 99]).tolist() if values.size else (0.0, 1.0)
        if high <= low:
            low, high = float(values.min()), float(values.max())
        return cls(ramp, low, high if high > low else low + (abs(low) or 1.0))

    @cached_property
    def palette(self) -> NDArray[np.uint8]:
        """(steps, 3) red, green and blue."""
        anchors = np.array([list(bytes.fromhex(own[1:])) for own in RAMPS[self.ramp].split()])
        places, known = np.linspace(0, 1, self.steps), np.linspace(0, 1, len(anchors))
        channels = [np.interp(places, known, channel) for channel in anchors.T]
        return np.column_stack(channels).round().astype(np.uint8)

    @property
    def stops(self) -> list[tuple[float, str]]:
        """The values and colours between which the scale is linear."""
        colours = RAMPS[self.ramp].split()
        values = np.linspace(self.low, self.high, len(colours)).tolist()
        return list(zip(values, colours, strict=True))

    def png(self, values: NDArray) -> bytes:
        """A picture of (y, x) values, transparent where they are NaN."""
        step = (self.high - self.low) / (self.steps - 1)
        codes = np.clip((values - self.low) / step + 1.5, 1, self.steps)
        picture = Image.fromarray(np.nan_to_num(codes, copy=False).astype(np.uint8))
        picture.putpalette(b"\xff\xff\xff" + self.palette.tobytes())
        buffer = io.BytesIO()
        picture.save(buffer, "PNG", transparency=0, compress_level=3)
        return buffer.getvalue()
