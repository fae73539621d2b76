"""The positive numbers that govern the search, and the values that training starts from."""

import numpy as np

SHARED = {
    "first": 0.3,  # the opening's step along each axis
    "rank": 1.0,  # times D: the rank of the gap that sets the level
    "inertia": 0.5,  # the odds of keeping the last level
    "reach": 0.5,  # the longest that a model's unit of length may be
    "follow": 0.2,  # the odds that the reach shrinks with the spread of the best points
    "memory": 5.0,  # the evaluations over which the models' predictions are compared
    "favour": 1.0,  # the odds given to the full model
}
MODEL = {  # for the separable model, then the full one
    "by_value": (0.5, 1.0),  # the odds of judging a point's nearness by value, not by distance
    "core": (0.05, 0.05),  # the squared radius within which the radial residual is smooth
    "growth": (1.2, 1.2),  # the power with which it grows
    "axis_core": (0.05, 0.05),  # the same two, for the residual along each axis
    "axis_growth": (0.2, 0.2),
    "rough": (0.3, 0.3),  # the odds of the residuals' short-range part
    "nugget": (0.05, 0.05),  # the share of the radial residual that is uncorrelated
    "slope": (10.0, 10.0),  # the gradient's prior variance
    "mean": (0.7, 0.7),  # the prior Hessian, as a multiple of the last one
    "diagonal": (0.5, 0.5),  # prior variances: of the Hessian's diagonal,
    "cross": (1.0, 0.25),  # of its other entries,
    "common": (0.2, 0.2),  # and of that multiple
    "radial": (0.03, 0.1),  # the usual sizes of the three residuals
    "additive": (0.2, 0.05),
    "white": (0.001, 0.001),
    "noise_rate": (0.5, 0.5),  # how fast those sizes follow the evidence,
    "noise_bias": (1.0, 1.0),  # how it is weighed,
    "noise_pull": (0.05, 0.05),  # and the odds of returning to the usual
    "plain": (2.0, 2.0),  # the preference for values raised to no power
    "depth": (0.5, 0.5),  # the usual height of the best value over the minimum, in levels
    "depth_pull": (0.3, 0.3),
    "soften": (0.3, 0.3),  # the least and most by which one fit multiplies a curvature,
    "stiffen": (10.0, 10.0),
    "rate": (0.7, 0.6),  # and the power of that factor which the frame takes up
    "concave": (0.3, 0.3),  # the share of a negative curvature that counts as positive
    "damping": (0.5, 0.5),  # curvature added for each unit of doubt in the gradient
    "radius": (1.5, 1.5),  # the longest Newton step
    "stride": (1.0, 1.0),  # the multiple of it that is taken
    "explore": (0.5, 0.5),  # the probe's length is explore * doubt^trust, at most `widest`
    "trust": (0.7, 0.7),
    "widest": (1.0, 1.0),
    "aim": (2.0, 2.0),  # power iterations towards the direction of most doubt
    "sharpen": (2.0, 0.3),  # how far the probe is drawn to one axis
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

TURNED = (
    *("favour", "rank", "reach", "growth", "mean", "diagonal", "cross", "noise_bias"),
    *("rate", "soften", "damping", "radius", "stride", "explore", "widest", "sharpen"),
)
"""The knobs that the network sets anew after each fit, by one factor for both models."""
