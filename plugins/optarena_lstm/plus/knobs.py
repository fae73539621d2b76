"""The positive numbers that govern the search."""

import numpy as np

SHARED = {
    "first": 0.3,
    "rank": 1.0,
    "inertia": 0.5,
    "reach": 0.5,
    "follow": 0.2,
    "memory": 5.0,
    "favour": 1.0,
}
MODEL = {
    "by_value": (0.5, 1.0),
    "core": (0.05, 0.05),
    "growth": (1.2, 1.2),
    "axis_core": (0.05, 0.05),
    "axis_growth": (0.2, 0.2),
    "rough": (0.3, 0.3),
    "nugget": (0.05, 0.05),
    "slope": (10.0, 10.0),
    "mean": (0.7, 0.7),
    "diagonal": (0.5, 0.5),
    "cross": (1.0, 0.25),
    "common": (0.2, 0.2),
    "radial": (0.03, 0.1),
    "additive": (0.2, 0.05),
    "noise_rate": (0.5, 0.5),
    "noise_bias": (1.0, 1.0),
    "noise_pull": (0.05, 0.05),
    "plain": (2.0, 2.0),
    "depth": (0.5, 0.5),
    "depth_pull": (0.3, 0.3),
    "soften": (0.3, 0.3),
    "stiffen": (10.0, 10.0),
    "rate": (0.7, 0.6),
    "concave": (0.3, 0.3),
    "damping": (0.5, 0.5),
    "radius": (1.5, 1.5),
    "stride": (1.0, 1.0),
    "explore": (0.5, 0.5),
    "trust": (0.7, 0.7),
    "widest": (1.0, 1.0),
    "aim": (2.0, 2.0),
    "sharpen": (2.0, 0.3),
}
SHARED_TYPE = np.dtype([(name, float) for name in SHARED])
MODEL_TYPE = np.dtype([(name, float) for name in MODEL])
NAMES = [*SHARED, *(f"{m}.{name}" for m in ("separable", "full") for name in MODEL)]
DEFAULTS = np.log([*SHARED.values(), *(pair[m] for m in (0, 1) for pair in MODEL.values())])
