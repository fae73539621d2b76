"""What the search remembers of each run. Points are offsets from x0, in widths of the box."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from optarena.typing import Floats

Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any

RUN = np.dtype(
    [
        ("count", int),  # evaluations in this descent
        ("stored", int),
        ("best", int),  # places in the archive
        ("newest", int),
        ("stall", int),  # evaluations since the last clear gain
        ("modelled", int),  # evaluations since there was first enough to fit
        ("chosen", int),  # 1 if the full model made the last step
        ("blind", int),  # uniform samples drawn before any two values differed
        ("record", float),  # the least value of the descents before this one
        ("size", float),  # the scale on which this descent opened
        ("level", float),  # a typical gap between the best value and the next few
        ("spread", float),  # the distance of those points from the best
        ("reach", float),
        ("change", float),  # the newest value less the best before it, in levels
        ("shrink", float),  # the last change in log(level)
        ("progress", float),  # its running mean
        ("lead", float),  # how much better the full model has predicted, in nats
        ("step", float),  # the lengths of the last Newton step and probe
        ("probe", float),
    ]
)
FIT = np.dtype(
    [
        ("level", float),  # the run's level when this was fitted
        ("power", float),  # logarithms of the transform's two numbers
        ("depth", float),
        ("radial", float),  # logarithms of the residuals' sizes
        ("additive", float),
        ("white", float),
        ("scale", float),  # the likeliest factor on the transformed values
        ("surprise", float),  # the error in predicting the newest value, in deviations
        ("density", float),  # the logarithm of that value's predicted density
        ("doubt", float),  # the gradient's deviation
        ("newton", float),  # the length of the undamped Newton step
        ("least", float),  # the extreme curvatures
        ("most", float),
        ("condition", float),  # the frame's longest unit over its shortest
    ]
)


class Archive(NamedTuple):
    """The latest points of each run's present descent."""

    runs: Records
    x: Floats
    y: Floats
    gaps: Floats
    """Each value less the best."""
    home: Floats
    """The best point of the descents before."""


class Model(NamedTuple):
    """A quadratic for each run, in a frame in which its last Hessian was the identity."""

    fits: Records
    axes: Floats
    """Orthonormal rows."""
    stiffness: Floats
    """The curvature expected along each axis."""
    frame: Floats
    """The inverse of the unit of length along each axis."""
    gradient: Floats
    hessian: Floats
    """Half the Hessian; after `diagonalise`, its eigenvectors as columns."""
    covariance: Floats
    """The gradient's."""
    curvatures: Floats


def new_archive(rows: int, dimension: int, capacity: int) -> Archive:
    """Before the first evaluation."""
    runs = np.zeros(rows, RUN)
    runs["record"], runs["size"] = np.inf, 1.0
    shapes = (capacity, dimension), (capacity,), (capacity,), (dimension,)
    return Archive(runs, *(np.zeros((rows, *shape)) for shape in shapes))


def new_model(rows: int, dimension: int) -> Model:
    """Before the first fit."""
    vector, matrix = (rows, dimension), (rows, dimension, dimension)
    shapes = matrix, vector, vector, vector, matrix, matrix, vector
    return Model(np.zeros(rows, FIT), *map(np.zeros, shapes))
