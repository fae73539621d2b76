"""The positive numbers that govern the search, and the values that training starts from.

A weights file stores their logarithms in the order of `NAMES`, as the array `knobs`. One that is
described as odds, h, acts as the share h / (1 + h).
"""

import math

import numpy as np

from optarena.typing import Floats

SHARED = {
    "first": 0.34,  # the initial design's step along each axis
    "rank": 0.27,  # times D: the rank of the gap that sets the level
    "inertia": 0.52,  # the odds of keeping the last level
    "reach": 0.3,  # the longest that a model's unit of length may be
    "follow": 0.25,  # the odds with which the reach follows the spread of the best points
    "memory": 2.1,  # the evaluations over which the models' predictions are compared
    "favour": 1.3,  # the odds given to the full model
}
MODEL = {  # for the separable model, then the full one
    "by_value": (0.91, 0.4),  # the odds of judging a point's nearness by value, not by distance
    "core": (0.025, 0.071),  # the squared radius within which the radial residual is smooth
    "growth": (0.79, 0.85),  # the power with which it grows
    "axis_core": (0.047, 0.029),  # the same two, for the residual along each axis
    "axis_growth": (0.29, 0.19),
    "rough": (0.12, 0.44),  # the odds of the residuals' short-range part
    "nugget": (0.029, 0.088),  # the share of the radial residual that is uncorrelated
    "slope": (12.0, 22.0),  # the gradient's prior variance
    "mean": (0.25, 0.75),  # the prior Hessian, as a multiple of the last one
    "diagonal": (0.47, 0.53),  # prior variances: of the Hessian's diagonal,
    "cross": (1.0, 0.22),  # of its other entries,
    "common": (0.16, 0.13),  # and of that multiple
    "radial": (0.02, 0.041),  # the usual sizes of the three residuals
    "additive": (0.15, 0.053),
    "white": (0.0004, 0.0022),
    "noise_rate": (0.31, 0.59),  # how fast those sizes follow the evidence,
    "noise_bias": (0.71, 0.41),  # how it is weighed,
    "noise_pull": (0.08, 0.068),  # and the odds of returning to the usual
    "plain": (0.94, 3.4),  # the preference for values raised to no power
    "depth": (1.1, 0.58),  # the usual height of the best value over the minimum, in levels
    "depth_pull": (0.14, 0.37),
    "soften": (0.23, 0.13),  # the least and most by which one fit multiplies a curvature,
    "stiffen": (13.0, 5.1),
    "rate": (1.0, 1.0),  # and the power of that factor which the frame takes up
    "concave": (0.43, 0.44),  # the share of a negative curvature that counts as positive
    "damping": (0.48, 0.26),  # curvature added per unit of the gradient's uncertainty
    "radius": (1.3, 2.0),  # the longest Newton step
    "stride": (1.0, 0.93),  # the multiple of it that is taken
    "explore": (0.36, 0.22),  # probe length = min(explore * uncertainty^trust, widest)
    "trust": (0.74, 1.5),
    "widest": (1.5, 1.5),
    "aim": (4.1, 3.2),  # power iterations towards the direction of most uncertainty
    "sharpen": (4.4, 0.28),  # how far the probe is drawn to one axis
}
NAMES = [*SHARED, *(f"{model}.{name}" for model in ("separable", "full") for name in MODEL)]
UNTRAINED = np.log([*SHARED.values(), *(pair[m] for m in (0, 1) for pair in MODEL.values())])

_MODEL_TYPE = np.dtype([(name, float) for name in MODEL])
RECORD = np.dtype(
    [
        ("shared", [(name, float) for name in SHARED]),
        ("separable", _MODEL_TYPE),
        ("full", _MODEL_TYPE),
    ]
)
"""A row of numbers in the order of `NAMES`, read by name."""

ADJUSTED = (
    *("favour", "rank", "reach", "growth", "mean", "diagonal", "cross", "noise_bias"),
    *("rate", "soften", "damping", "radius", "stride", "explore", "widest", "sharpen"),
)
"""The hyperparameters that the network multiplies after each fit, alike for both models."""


def dimension_weights(dimension: int) -> Floats:
    """The weights of the two trained rows of logarithms: the mean, and the trend over D."""
    return np.array([1.0, min(max(math.log(dimension / 4.5) / 1.6, -0.5), 0.5)])


def for_dimension(logs: Floats, dimension: int) -> Floats:
    """The hyperparameters for this dimension, from logarithms shaped (2, len(NAMES))."""
    mean, trend = dimension_weights(dimension)
    hyperparameters: Floats = np.exp(mean * logs[0] + trend * logs[1])
    return hyperparameters
