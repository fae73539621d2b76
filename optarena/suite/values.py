"""The small languages inside a suite: counts such as `100*D`, instance ranges and boxes."""

import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PlainValidator

from optarena.protocols import Floats

MAX_COUNT = 10**12
MAX_INSTANCE = 2**31 - 1


def whole_number(value: Any) -> int:
    """A count, however it is typed: 10000, 1e4, 10_000 or "10000"."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not number.is_integer():
        raise ValueError("use a whole number")
    return value if isinstance(value, int) else int(number)


def listed(value: Any) -> Any:
    """One value in place of a list is a list of one."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


@dataclass(frozen=True)
class PerDimension:
    """`factor * D ** power`."""

    factor: int
    power: int = 0

    def at(self, dimension: int) -> int:
        """The count in this dimension."""
        return int(self.factor * dimension**self.power)


def _per_dimension(value: Any, least: int) -> PerDimension:
    terms = (
        [term.strip() for term in value.upper().split("*")] if isinstance(value, str) else [value]
    )
    try:
        factor = math.prod(whole_number(term) for term in terms if term != "D")
    except ValueError:
        raise ValueError("use a whole number, or a product with D such as 100*D") from None
    if not least <= factor <= MAX_COUNT:
        raise ValueError(f"use a value from {least} to {MAX_COUNT:.0e}")
    return PerDimension(factor, terms.count("D"))


def _instances(value: Any) -> tuple[int, ...]:
    numbers: list[int] = []
    for item in listed(value):
        for part in item.split(",") if isinstance(item, str) else [item]:
            span = re.fullmatch(r"\s*(\d+)\s*[-\u2013]\s*(\d+)\s*", str(part))
            try:
                first, last = map(whole_number, span.groups() if span else (part, part))
            except ValueError:
                first, last = 0, 0
            if not 1 <= first <= last <= min(first + 10**6, MAX_INSTANCE):
                raise ValueError("use instance numbers from 1, or rising ranges such as 1-15")
            numbers += range(first, last + 1)
    if not numbers:
        raise ValueError("name at least one instance")
    return tuple(numbers)


def _numbers(value: Any, remedy: str) -> Floats:
    try:
        array = np.array(value, object)
        if any(isinstance(v, bool) or not isinstance(v, Real | str) for v in array.flat):
            raise ValueError
        numbers = array.astype(float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(remedy) from None
    if not numbers.size or np.isnan(numbers).any():
        raise ValueError(remedy)
    return numbers


def _box(value: Any) -> Floats:
    remedy = "use [low, high], or one such pair for each coordinate"
    pairs = _numbers(value, remedy)
    if pairs.ndim not in (1, 2) or pairs.shape[-1] != 2:
        raise ValueError(remedy)
    if not (pairs[..., 0] < pairs[..., 1]).all():
        raise ValueError("put the low end first, and make it less than the high end")
    return pairs


def _point(value: Any) -> Floats:
    remedy = "use a list of finite numbers, one for each coordinate"
    point = _numbers(value, remedy)
    if point.ndim > 1 or not np.isfinite(point).all():
        raise ValueError(remedy)
    return point


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


Whole = Annotated[int, BeforeValidator(whole_number)]
Text = Annotated[str, BeforeValidator(_text)]
Budget = Annotated[PerDimension, PlainValidator(lambda value: _per_dimension(value, 1))]
GradientCost = Annotated[PerDimension, PlainValidator(lambda value: _per_dimension(value, 0))]
InstanceList = Annotated[tuple[int, ...], PlainValidator(_instances)]
Box = Annotated[Any, PlainValidator(_box)]
Point = Annotated[Any, PlainValidator(_point)]
