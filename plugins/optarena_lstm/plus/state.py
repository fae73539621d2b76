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
        ("stored", int),  # points in the archive
        ("best", int),  # the best point's index in the archive
        ("newest", int),  # the newest point's
        ("stall", int),  # evaluations since the last clear gain
        ("modelled", int),  # evaluations since there were first enough points to fit
        ("chosen", int),  # 1 if the full model made the last step, and 0 if the separable one did
        ("flat_samples", int),  # uniform samples drawn before any two values differed
        ("earlier_best", float),  # the least value of the descents before this one
        ("size", float),  # the length scale on which this descent started
        ("level", float),  # a typical gap between the best value and the next few
        ("spread", float),  # the distance of those points from the best
        ("reach", float),  # the longest that a model's unit of length may now be
        ("change", float),  # the newest value less the best before it, in levels
        ("shrink", float),  # the last change in log(level)
        ("progress", float),  # its running mean
        ("lead", float),  # how much better the full model has predicted, in nats
        ("step", float),  # the length of the last Newton step
        ("probe", float),  # the length of the last probe
    ]
)
FIT = np.dtype(
    [
        ("level", float),  # the run's level when this was fitted
        ("power", float),  # logarithms of the exponent and offset that transform the values
        ("depth", float),
        ("radial", float),  # logarithms of the residuals' sizes
        ("additive", float),
        ("white", float),
        ("scale", float),  # the likeliest factor on the transformed values
        ("surprise", float),  # the error in predicting the newest value, in deviations
        ("density", float),  # the logarithm of that value's predicted density
        ("uncertainty", float),  # the gradient's standard deviation
        ("newton", float),  # the length of the undamped Newton step
        ("least", float),  # the extreme curvatures
        ("most", float),
        ("condition", float),  # the frame's longest unit over its shortest
    ]
)


class Archive(NamedTuple):
    """The latest points of each run's present descent."""

    runs: Records
    """(rows,) of `RUN`"""
    x: Floats
    """(rows, capacity, D)"""
    y: Floats
    """(rows, capacity)"""
    gaps: Floats
    """(rows, capacity): each value less the best."""
    earlier_x: Floats
    """(rows, D): the best point of the descents before."""


class Model(NamedTuple):
    """A quadratic for each run, in a frame in which its last Hessian was the identity."""

    fits: Records
    """(rows,) of `FIT`"""
    axes: Floats
    """(rows, D, D): the frame's orthonormal axes, as rows."""
    stiffness: Floats
    """(rows, D): the curvature expected along each axis."""
    frame: Floats
    """(rows, D): the inverse of the unit of length along each axis."""
    gradient: Floats
    """(rows, D)"""
    hessian: Floats
    """(rows, D, D): half the Hessian; after `diagonalise`, its eigenvectors as columns."""
    covariance: Floats
    """(rows, D, D): the gradient's covariance."""
    curvatures: Floats
    """(rows, D): the eigenvalues that `diagonalise` finds."""


def new_archive(rows: int, dimension: int, capacity: int) -> Archive:
    """Before the first evaluation."""
    runs = np.zeros(rows, RUN)
    runs["earlier_best"], runs["size"] = np.inf, 1.0
    shapes = (capacity, dimension), (capacity,), (capacity,), (dimension,)
    return Archive(runs, *(np.zeros((rows, *shape)) for shape in shapes))


def new_model(rows: int, dimension: int) -> Model:
    """Before the first fit."""
    vector, matrix = (rows, dimension), (rows, dimension, dimension)
    shapes = matrix, vector, vector, vector, matrix, matrix, vector
    return Model(np.zeros(rows, FIT), *map(np.zeros, shapes))
