"""The ground under a 2-D problem's sample paths."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from optarena.harness.meter import Meter
from optarena.protocols import Floats
from optarena.results import CellResults
from optarena.suite import plan_suite

_PIXELS = 420
_LEVELS = 12
_MOST_SIDE, _LEAST_SIDE = 120, 24
_SECONDS = 0.1
"""What one landscape may cost, by the problem's own estimate."""
_GEOMETRY = ("lower", "upper", "start_lower", "start_upper")


@dataclass(frozen=True)
class Scene:
    """Run 0 of one problem. `box` has the lower corner, then the upper; `image` is a data URL."""

    paths: dict[str, Floats]
    start: Floats
    optimum: Floats | None
    box: Floats
    image: str


def _rebuild(case: Mapping[str, Any]) -> Meter:
    """Run 0 of a plugin's problem, from the manifest's description."""
    problem = {key: case[key] for key in ("name", "dimension", "options")}
    problem["start"] = list(zip(case["start_lower"], case["start_upper"], strict=True))
    problem["bounds"] = [-math.inf, math.inf]
    plain = plan_suite({"optimizers": "random-search", "problems": [problem]}).cells[0].case
    settings = {key: np.array(case[key], float) for key in _GEOMETRY}
    settings |= {key: case[key] for key in ("seed", "shift", "rotate", "outside")}
    return Meter(replace(plain, instances=tuple(case["instances"]), **settings), [0])


def _values(meter: Meter, points: Floats) -> Floats:
    return meter.true_values(np.zeros(len(points), np.int64), points)


def _image(meter: Meter, box: Floats, side: int) -> str:
    """Bands of equal area, darker where the function is lower."""
    x, y = (box[0] + (np.arange(side)[:, None] + 0.5) / side * (box[1] - box[0])).T
    values = _values(meter, np.stack(np.meshgrid(x, y[::-1]), axis=-1).reshape(-1, 2))
    heights = np.sort(values).searchsorted(values).reshape(side, side) / side**2
    smooth = Image.fromarray(heights.astype(np.float32)).resize(
        (_PIXELS, _PIXELS), Image.Resampling.BILINEAR
    )
    # The square root spends more of the bands on the valleys, where the paths end.
    bands = Image.fromarray((np.sqrt(smooth) * _LEVELS).astype(np.uint8))
    bands.putpalette(np.linspace([176, 183, 193], [253, 253, 254], _LEVELS).astype(np.uint8).data)
    bands.save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _box(case: Mapping[str, Any], landmarks: Floats, paths: Floats) -> Floats:
    """The start box and the landmarks, widened by up to half to take in paths that stray."""
    lower, upper, *corners = (np.array(case[key], float) for key in _GEOMETRY)
    points = np.vstack([*corners, landmarks])
    low, high = points.min(axis=0), points.max(axis=0)
    reach = np.where(high > low, high - low, 1.0) / 2
    strays = paths.clip(np.maximum(low - reach, lower), np.minimum(high + reach, upper))
    points = np.vstack([points, strays])
    return np.array([points.min(axis=0) - reach / 25, points.max(axis=0) + reach / 25])


def scene(cells: Sequence[CellResults]) -> Scene | None:
    """The paths of one problem's cells, if it has any, over its landscape if that can be rebuilt.

    A user's own code is never imported or called, so its paths have no landscape.
    """
    traced = {cell: path for cell in cells if (path := cell.path) is not None}
    paths = {cell.key[0]: path[np.isfinite(path).all(axis=1)] for cell, path in traced.items()}
    if not (paths := {label: path for label, path in paths.items() if len(path)}):
        return None
    cell = next(iter(traced))
    case, start, points = cell.case, cell["x0"][0], np.vstack(list(paths.values()))
    if case["plugin"] and ":" not in case["name"]:
        try:
            meter = _rebuild(case)
            side = min(_MOST_SIDE, math.isqrt(int(_SECONDS / max(meter.case.cost, 1e-9))))
            answers = np.array([cell["best_x"][0] for cell in traced])
            recorded = np.array([cell["best_value"][0] for cell in traced])
            known = np.isfinite(recorded)
            if side >= _LEAST_SIDE and np.allclose(_values(meter, answers[known]), recorded[known]):
                optimum = meter.optimum_x[0] if case["known_point"] else None
                box = _box(case, np.array([start, start if optimum is None else optimum]), points)
                return Scene(paths, start, optimum, box, _image(meter, box, side))
        except Exception:
            pass  # The plugin is gone or broken since the run, which must not cost the report.
    given = case["options"].get("optimum_x") if not case["plugin"] else None
    optimum = np.array(given, float) if np.shape(given) == (2,) else None
    box = _box(case, np.array([start, start if optimum is None else optimum]), points)
    return Scene(paths, start, optimum, box, "")
