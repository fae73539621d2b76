"""Checks what objectives return and what optimizers pass, and says what is wrong with it."""

import math
import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from optarena.typing import Floats

_ARRAY, _FLOAT = np.ndarray, np.dtype(float)


def _as_float(number: Any) -> float:
    """A real number of any type, such as a Fraction or SymPy's. Text and complex ones raise."""
    if isinstance(number, Real | Decimal):
        try:
            return float(number)
        except OverflowError:
            return -math.inf if number < 0 else math.inf
    if isinstance(number, str | bytes | complex | np.complexfloating):
        raise TypeError
    is_missing = type(number).__name__ == "NAType"  # pandas' NA, without importing pandas
    return math.nan if is_missing else float(number)


def _as_real(result: Any) -> Floats | None:
    """An array of floats, with NaN for a masked entry; None if these are not real numbers."""
    if hasattr(result, "detach"):  # a torch tensor
        result = result.detach().cpu().double() if result.is_floating_point() else result
    if isinstance(result, list | tuple) and any(hasattr(item, "mask") for item in result):
        result = [_as_real(item) for item in result]  # NumPy would drop the items' masks
    try:
        array = np.asarray(result)
        if array.dtype.kind in "OV":  # "V" is the kind of bfloat16 and other added types
            array = np.reshape([_as_float(item) for item in array.flat], array.shape)
    except (TypeError, ValueError):
        return None
    if array.dtype.kind not in "fiub":
        return None
    array = array.astype(float, copy=False)
    mask = getattr(result, "mask", None)  # NumPy's masked arrays have one, and so do Astropy's
    return np.where(mask, np.nan, array) if isinstance(mask, np.ndarray | np.bool_) else array


def as_numbers(result: Any, shape: tuple[int, ...], what: str) -> Floats:
    """What an objective returned, as floats of this shape. Axes of length one may differ."""
    array = _as_real(result)
    if array is not None and array.shape == shape:
        return array
    if array is not None and array.squeeze().shape == tuple(n for n in shape if n != 1):
        return array.reshape(shape)
    got = reprlib.repr(result) if array is None else f"an array of shape {array.shape}"
    wanted = f"real numbers of shape {shape}" if shape else "one real number"
    raise TypeError(f"the {what} returned {got}; return {wanted}")


def as_number(result: Any) -> float:
    """One objective value."""
    return result if isinstance(result, float) else float(as_numbers(result, (), "objective"))


def unpack_gradient(result: Any, out: Floats) -> float:
    """Check a (value, gradient) pair, write the gradient to `out`, and return the value."""
    value, gradient = result
    if type(gradient) is not _ARRAY or gradient.dtype is not _FLOAT or gradient.shape != out.shape:
        gradient = as_numbers(gradient, out.shape, "gradient")
    out[...] = gradient
    return value if isinstance(value, float) else as_number(value)


def as_points(x: Any, dimension: int, leading: tuple[int, ...], population: bool = False) -> Floats:
    """An optimizer's points, shaped (*leading, D), or (*leading, any, D) for a population."""
    array = _as_real(x)
    if array is None:
        raise TypeError(f"the optimizer passed {reprlib.repr(x)}; pass an array of real numbers")
    shape = array.shape
    if shape != (*leading, dimension) and not (
        population and len(shape) >= 2 and (*shape[:-2], shape[-1]) == (*leading, dimension)
    ):
        raise ValueError(
            f"the optimizer passed an array of shape {shape}; pass shape {(*leading, dimension)}"
        )
    array = np.ascontiguousarray(array)
    return array if array.flags.writeable else array.copy()
