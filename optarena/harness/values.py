"""Checks what objectives return and what optimizers pass, and says what is wrong with it."""

import reprlib
from typing import Any

import numpy as np

from optarena.protocols import Floats


def _as_real(result: Any) -> Floats | None:
    if hasattr(result, "detach"):  # a torch tensor
        result = result.detach().cpu().double() if result.is_floating_point() else result
    try:
        array = np.asarray(result)
    except ValueError:
        return None
    return array.astype(float, copy=False) if array.dtype.kind in "fiub" else None


def as_numbers(result: Any, shape: tuple[int, ...], what: str) -> Floats:
    """What an objective returned, as real numbers of this shape; axes of length one aside."""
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
