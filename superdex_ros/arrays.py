"""Array types, and the few operations on them that the control step needs to be cheap."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Pixels = NDArray[np.uint8]  # height x width x 3: rows from the top, in RGB
Indices = NDArray[np.intp]


def frozen(values: ArrayLike) -> Array:
    """A read-only copy, which can be shared with components and with the trace."""
    array = np.array(values, dtype=np.float64)
    array.setflags(write=False)
    return array


def within(low: Array, values: Array, high: Array) -> bool:
    """Whether every value is in its range. NaN is not."""
    # On small arrays, searching the flags' bytes is much quicker than ndarray.all.
    return b"\0" not in (low <= values).tobytes() + (values <= high).tobytes()


def finite(values: Array) -> bool:
    """Whether no value is NaN or infinite."""
    return b"\0" not in np.isfinite(values).tobytes()


def clamp(values: Array, low: Array | float, high: Array | float) -> Array:
    """`np.clip` without its argument handling, which costs more than the clipping."""
    clamped: Array = np.minimum(np.maximum(values, low), high)
    return clamped


def largest(values: Array) -> float:
    """The greatest value. On small arrays this is quicker than `ndarray.max`."""
    greatest: float = max(values.tolist())
    return greatest


def selector(indices: Indices) -> slice | Indices:
    """The same selection as a slice where it is contiguous, since a slice copies nothing."""
    if len(indices) and np.array_equal(indices, np.arange(indices[0], indices[-1] + 1)):
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices
