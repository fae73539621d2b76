"""What the search remembers of each run. Points are in units of the box's width."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from optarena.protocols import Floats

Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any

RUN = np.dtype(
    [
        *((name, np.int64) for name in ("count", "stored", "best", "newest", "stall", "chosen")),
        ("modelled", np.int64),
        ("level", float),
        ("last_level", float),
        ("spread", float),
        ("reach", float),
        ("change", float),
        ("progress", float),
        ("lead", float),
        ("step", float),
        ("probe", float),
    ]
)
FIT = np.dtype(
    [
        (name, float)
        for name in (
            *("power", "depth", "radial", "additive", "scale", "surprise", "density"),
            *("doubt", "newton", "slope", "least", "most", "condition"),
        )
    ]
)


class Archive(NamedTuple):
    runs: Records
    x: Floats
    y: Floats
    gaps: Floats


class Model(NamedTuple):
    fits: Records
    axes: Floats
    stiffness: Floats
    frame: Floats
    gradient: Floats
    hessian: Floats
    covariance: Floats
    curvatures: Floats


def new_archive(rows: int, dimension: int, capacity: int) -> Archive:
    values = np.zeros((2, rows, capacity))
    return Archive(np.zeros(rows, RUN), np.zeros((rows, capacity, dimension)), *values)


def new_model(rows: int, dimension: int) -> Model:
    vector, matrix = (rows, dimension), (rows, dimension, dimension)
    shapes = matrix, vector, vector, vector, matrix, matrix, vector
    return Model(np.zeros(rows, FIT), *map(np.zeros, shapes))
