"""The small languages inside a suite: counts such as `100*D`, instance ranges and bounds."""

import ast
import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any

import numpy as np
from numpy.polynomial import Polynomial
from pydantic import BeforeValidator, PlainValidator

from optarena.typing import Floats

MAX_COUNT = 10**12
MAX_INSTANCE = 2**31 - 1
MAX_INSTANCES = 10**6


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
    """A polynomial in the dimension, from its constant term up."""

    coefficients: tuple[int, ...]

    def at(self, dimension: int) -> int:
        """The count in this dimension."""
        return sum(factor * dimension**power for power, factor in enumerate(self.coefficients))


def _polynomial(node: ast.expr) -> Polynomial:
    """The polynomial in D that a syntax tree spells. Nothing in the tree is run."""
    match node:
        case ast.Constant(value):
            return Polynomial([whole_number(value)])
        case ast.Name("D"):
            return Polynomial([0, 1])
        case ast.BinOp(left, ast.Add(), right):
            return _polynomial(left) + _polynomial(right)
        case ast.BinOp(left, ast.Mult(), right):
            return _polynomial(left) * _polynomial(right)
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(power))) if power <= 12:
            if (base := _polynomial(left)).degree() * power <= 12:
                return base**power
    raise ValueError


def _coefficients(value: Any) -> list[float]:
    with suppress(ValueError):
        return [whole_number(value)]
    if not isinstance(value, str) or len(value) > 100:
        raise ValueError
    text = value.strip().upper().replace("^", "**")
    text = re.sub(r"(?<=[\dD)])\s*[X\u00d7\u00b7]|(?<=\d)\s*(?=[D(])", "*", text)  # 100 x D, 100D
    with np.errstate(all="ignore"):
        return list(_polynomial(ast.parse(text, mode="eval").body).coef)


def _per_dimension(value: Any, least: int) -> PerDimension:
    try:
        coefficients = _coefficients(value)
    except (ValueError, SyntaxError, OverflowError):
        raise ValueError(
            "use a whole number, or a formula in D such as 100*D or 50*(D+1)"
        ) from None
    if not least <= sum(coefficients) <= MAX_COUNT:
        raise ValueError(f"use a value from {least} to {MAX_COUNT:.0e}")
    return PerDimension(tuple(map(int, coefficients)))


def _instances(value: Any) -> tuple[int, ...]:
    numbers: list[int] = []
    for item in listed(value):
        for part in item.split(",") if isinstance(item, str) else [item]:
            span = re.fullmatch(r"\s*(\d+)\s*[-\u2013]\s*(\d+)\s*", str(part))
            try:
                first, last = map(whole_number, span.groups() if span else (part, part))
            except ValueError:
                first, last = 0, 0
            if not 1 <= first <= last <= MAX_INSTANCE:
                raise ValueError("use instance numbers from 1, or rising ranges such as 1-15")
            if len(numbers) + last - first >= MAX_INSTANCES:
                raise ValueError(f"name at most {MAX_INSTANCES:,} instances")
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


def _intervals(value: Any) -> Floats:
    remedy = "use [low, high], or one such pair for each coordinate"
    pairs = _numbers(value, remedy)
    if pairs.ndim not in (1, 2) or pairs.shape[-1] != 2:
        raise ValueError(remedy)
    if not (pairs[..., 0] <= pairs[..., 1]).all():
        raise ValueError("put the low end first")
    return pairs


def _point(value: Any) -> Floats:
    remedy = "use a list of finite numbers, one for each coordinate"
    point = _numbers(value, remedy)
    if point.ndim > 1 or not np.isfinite(point).all():
        raise ValueError(remedy)
    return point


def same_spelling(text: str) -> str:
    """Normalize accents and spaces, so that texts that look the same are equal."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _text(value: Any) -> Any:
    if isinstance(value, str):
        return same_spelling(value)
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("use a number")
    return value


Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(whole_number)]
Text = Annotated[str, BeforeValidator(_text)]
Budget = Annotated[PerDimension, PlainValidator(lambda value: _per_dimension(value, 1))]
GradientCost = Annotated[PerDimension, PlainValidator(lambda value: _per_dimension(value, 0))]
InstanceList = Annotated[tuple[int, ...], PlainValidator(_instances)]
Intervals = Annotated[Any, PlainValidator(_intervals)]
Point = Annotated[Any, PlainValidator(_point)]
