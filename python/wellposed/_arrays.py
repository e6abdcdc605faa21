"""Arrays on their way to the library and back."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import MAX_RANK

Array = NDArray[np.float32]


def require_real(name: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise ValueError(f"{name} is complex; give real values, such as its real part or its modulus")
    if dtype.kind not in "biuf":
        raise TypeError(f"{name} holds values of type {dtype}; give an array of numbers, or a path")


def require_range(name: str, values: NDArray[Any]) -> None:
    limits, largest = np.finfo(np.float32), np.abs(values).max(where=np.isfinite(values), initial=0)
    if not limits.tiny <= largest <= limits.max:
        raise ValueError(f"{name} reaches {largest:.3g}, which float32 can't hold; give it in other units")


def gather(name: str, value: Any) -> NDArray[Any]:
    """One real array, with the parts of a list stacked and NaN where `value` is masked."""
    if isinstance(value, list | tuple) and value and np.ndim(value[0]) > 0:
        parts = [gather(name, part) for part in value]
        if len(shapes := {part.shape for part in parts}) > 1:
            raise ValueError(f"the arrays in {name} have the shapes {sorted(shapes)}; give them all one shape")
        return np.stack(parts)
    values = np.asarray(value)
    require_real(name, values.dtype)
    is_masked = hasattr(type(value), "filled")  # by NumPy or by Astropy
    return np.where(value.mask, np.nan, values) if is_masked else values


def as_float32(name: str, value: Any) -> Array:
    """A C-ordered array. One that is fit already is not copied."""
    values = gather(name, value)
    if not 1 <= values.ndim <= MAX_RANK:
        raise ValueError(f"{name} has {values.ndim} axes; give an array of 1 to {MAX_RANK}")
    # Rounding to infinity or towards zero is rare, so only then is the range looked at.
    with np.errstate(over="call", under="call", call=lambda *_: require_range(name, values)):
        return np.require(values, np.float32, ("C_CONTIGUOUS", "ALIGNED"))


def view(address: int, size: int, owner: object = None) -> Array:
    """The library's own memory, which keeps `owner` alive."""
    memory = (ctypes.c_float * size).from_address(address)
    vars(memory)["owner"] = owner
    return np.frombuffer(memoryview(memory), np.float32)
