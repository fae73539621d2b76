"""The sample paths of a 2-D problem, and an image of its function to draw under them."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from optarena.harness.meter import Meter
from optarena.results import CellResults
from optarena.results.settings import plugin_case
from optarena.typing import Floats

_PIXELS = 420
_LEVELS = 12
_MOST_SIDE, _LEAST_SIDE = 120, 24
_SECONDS = 0.1
"""The most time that one landscape may take, by the problem's own estimate of its cost."""
_GEOMETRY = ("lower", "upper", "start_lower", "start_upper")


@dataclass(frozen=True)
class Scene:
    """Run 0 of one problem. `box` has the lower corner, then the upper; `image` is a data URL."""

    paths: dict[str, Floats]
    ends: dict[str, Floats]
    """The point that each run was judged on."""
    start: Floats
    optimum: Floats
    """NaN if it is not known."""
    box: Floats
    image: str


def _values(meter: Meter, points: Floats) -> Floats:
    return meter.true_values(np.zeros(len(points), np.int64), points)


def _sample_grid(
    cells: Sequence[CellResults], paths: Floats
) -> tuple[Floats, Floats, Floats] | None:
    """The optimum, the box and a grid of values, if run 0 is cheap and can be rebuilt exactly."""
    if (rebuilt := plugin_case(case := cells[0].case)) is None:
        return None
    meter = Meter(rebuilt, [0])
    side = min(_MOST_SIDE, math.isqrt(int(_SECONDS / max(rebuilt.cost, 1e-9))))
    answers, recorded = (np.array([c[name][0] for c in cells]) for name in ("best_x", "best_value"))
    known = np.isfinite(recorded)
    if side < _LEAST_SIDE or not np.allclose(_values(meter, answers[known]), recorded[known]):
        return None
    box = _box(case, np.array([cells[0]["x0"][0], meter.optimum_x[0]]), paths)
    x, y = (box[0] + (np.arange(side)[:, None] + 0.5) / side * (box[1] - box[0])).T
    values = _values(meter, np.stack(np.meshgrid(x, y[::-1]), axis=-1).reshape(-1, 2))
    return meter.optimum_x[0], box, values.reshape(side, side)


def _image(values: Floats) -> str:
    """A PNG data URL, darker where values are lower. Shades go by rank, so any scale shows."""
    heights = np.sort(values, axis=None).searchsorted(values) / values.size
    smooth = Image.fromarray(heights.astype(np.float32)).resize(
        (_PIXELS, _PIXELS), Image.Resampling.BILINEAR
    )
    # The square root spends more of the bands on the valleys, where the paths end.
    bands = Image.fromarray((np.sqrt(np.asarray(smooth)) * _LEVELS).astype(np.uint8))
    greys = np.linspace([166, 174, 186], [253, 253, 254], _LEVELS)
    bands.putpalette(greys.astype(np.uint8).tobytes())
    bands.save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _box(case: Mapping[str, Any], landmarks: Floats, paths: Floats) -> Floats:
    """The start box and the landmarks, widened by up to half to take in paths that stray."""
    lower, upper, *corners = (np.array(case[key], float) for key in _GEOMETRY)
    points = np.vstack([*corners, landmarks])
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    reach = np.where(high > low, high - low, 1.0) / 2
    strays = paths.clip(np.maximum(low - reach, lower), np.minimum(high + reach, upper))
    points = np.vstack([low, high, strays])
    return np.array([points.min(axis=0) - reach / 25, points.max(axis=0) + reach / 25])


def _end(cell: CellResults, path: Floats) -> Floats:
    answer: Floats = cell["best_x"][0]
    by_answer = cell.scoring.rule.judge == "best" and cell.status[0] == "completed"
    return answer if by_answer and np.isfinite(answer).all() else path[-1]


def scene(cells: Sequence[CellResults]) -> Scene | None:
    """The paths of one problem's cells, if it has any, over its landscape if that can be rebuilt.

    A user's own code is never imported or called, so its paths have no landscape.
    """
    traced = {cell: path for cell in cells if (path := cell.path) is not None}
    paths = {cell.optimizer: path[np.isfinite(path).all(axis=1)] for cell, path in traced.items()}
    if not (paths := {label: path for label, path in paths.items() if len(path)}):
        return None
    cells, points = list(traced), np.vstack(list(paths.values()))
    ends = {c.optimizer: _end(c, paths[c.optimizer]) for c in cells if c.optimizer in paths}
    case, start, grid = cells[0].case, cells[0]["x0"][0], None
    with suppress(Exception):  # A plugin that has broken since the run must not stop the report.
        grid = _sample_grid(cells, points)
    if grid:
        optimum, box, values = grid
        return Scene(paths, ends, start, optimum, box, _image(values))
    given: Any = None if case["plugin"] else case["options"].get("optimum_x")
    optimum = np.array(given, float) if np.shape(given) == (2,) else np.full(2, np.nan)
    return Scene(paths, ends, start, optimum, _box(case, np.array([start, optimum]), points), "")
