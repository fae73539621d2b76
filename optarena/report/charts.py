"""The Vega-Lite specifications, without their data.

They are plain dicts, because building and validating them through Altair takes longer than a small
suite does to run. An optimizer appears in the data as `key`, its position in `labels`, so no label
is ever read as a field name or an expression.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

Spec: TypeAlias = dict[str, Any]

# Okabe and Ito's palette, with Tol's wine in place of a yellow that is lost on white.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#882255"]
_DASHES = [[1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [3, 6]]
MOST_OPTIMIZERS = len(_COLOURS) * len(_DASHES)
_ROW = 18

_CONFIG = {
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "view": {"stroke": "#c8ccd2"},
    "axis": {"gridColor": "#e9ebee", "domain": False, "tickColor": "#c8ccd2", "labelLimit": 220}
    | {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal"},
    "legend": {"symbolType": "stroke", "symbolSize": 500, "symbolOpacity": 1, "symbolLimit": 0}
    | {"labelFontSize": 11, "labelLimit": 300},
    "text": {"fontSize": 12},
}
_ON_A_DECADE = "abs(log(datum.value) / LN10 - round(log(datum.value) / LN10)) < 1e-6"
_KEY = {"field": "key", "type": "nominal"}
_OWN_COLOUR = {"expr": "colours[datum.key]"}
_FOCUSED = "indexof(focus, datum.key) >= 0"


def _number(field: str, title: str | None = None, axis: Spec | None = None, **scale: Any) -> Spec:
    axis = {"tickCount": 6, **(axis or {})}
    if scale.get("type") == "log":
        scale["nice"] = False
        narrow = f"peek(domain('{field}')) < 30 * domain('{field}')[0]"
        power = r"replace(format(datum.value, '~e'), /e\+0$|\+/, '')"
        plain = "format(datum.value, ',.6~g')"
        power = plain if field == "x" else power
        axis["labelExpr"] = f"{narrow} ? datum.label && {plain} : {_ON_A_DECADE} ? {power} : ''"
        axis["gridOpacity"] = {"expr": f"{_ON_A_DECADE} ? 1 : 0"}
    return {"field": field, "type": "quantitative", "title": title, "axis": axis, "scale": scale}


def _boxed(x: Spec, y: Spec) -> list[Spec]:
    """The two channels, with domains from the parameter `box`: [left, right, bottom, top]."""
    ends = [{"expr": f"box[{i}]"} for i in range(4)]
    return [c | {"scale": c["scale"] | {"domain": d}} for c, d in ((x, ends[:2]), (y, ends[2:]))]


def _opacity(usual: float, focused: float, dimmed: float) -> Spec:
    cases = [{"test": "!length(focus)", "value": usual}, {"test": _FOCUSED, "value": focused}]
    return {"condition": cases, "value": dimmed}


def _layer(data: str, mark: Spec, transform: Sequence[Spec] = (), **encoding: Spec) -> Spec:
    return {"data": {"name": data}, "transform": [*transform], "mark": mark, "encoding": encoding}


class Charts:
    """The charts of one report, in which each optimizer keeps its colour and dash."""

    def __init__(self, labels: Sequence[str], order: Sequence[str]) -> None:
        self.few = len(labels) <= len(_COLOURS)
        # The suite's order keeps colours the same between reports. With more optimizers than
        # colours, the rank order is used instead, which gives the best ones the solid lines.
        self.keys = {label: key for key, label in enumerate(labels if self.few else order)}
        self.styles = [style[::-1] for style in product(_DASHES, _COLOURS)][: len(labels)]
        self._ranks = {self.keys[label]: rank for rank, label in enumerate(order)}

    def stacked(self, series: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """Lines in the order of drawing, which leaves the best optimizer's on top."""
        return sorted(series, key=lambda line: -self._ranks[line["key"]])

    def _spec(self, size: tuple[int, int], layers: list[Spec], **params: Any) -> Spec:
        colours = [colour for colour, _ in self.styles]
        values = {"labels": list(self.keys), "colours": colours, "focus": [], **params}
        return {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "config": _CONFIG,
            "width": size[0],
            "height": size[1],
            "params": [{"name": name, "value": value} for name, value in values.items()],
            "layer": layers,
        }

    def _by_optimizer(self, part: int) -> Spec:
        scale = {"domain": [*self.keys.values()], "range": [style[part] for style in self.styles]}
        guide: Spec = {"labelExpr": "labels[datum.value]", "columns": 1 + len(self.keys) // 16}
        # The legend lists only the optimizers that are drawn, best first.
        guide["values"] = {"expr": "reverse(pluck(data('series'), 'key'))"}
        return _KEY | {"title": None, "scale": scale, "legend": guide}

    def _line(self, transform: Sequence[Spec], x: Spec, y: Spec, **mark: Any) -> Spec:
        width = 2 if self.few else 1.4
        return _layer(
            "series",
            {"type": "line", "strokeWidth": width, "strokeJoin": "round", "aria": False, **mark},
            transform,
            x=x,
            y=y,
            stroke=self._by_optimizer(0),
            strokeDash=self._by_optimizer(1),
            opacity=_opacity(0.95, 1, 0.12),
        )

    def _bands(self, x: Spec, y: Spec, *marks: Spec, clip: bool = False) -> Spec:
        """Medians with quartile bands. With many optimizers, only a highlighted one has a band."""
        columns, (x, y) = ["x", "y", "low", "high"], _boxed(x, y)
        transform: list[Spec] = [{"flatten": columns}]
        if logged := y["scale"].get("type") == "log":
            transform += [
                {"calculate": f"datum.{name} === null ? null : pow(10, datum.{name})", "as": name}
                for name in columns[1:]
            ]
        usual = min(0.15, 0.55 / len(self.keys)) if self.few else 0
        band = _layer(
            "series",
            {"type": "area", "fill": _OWN_COLOUR, "aria": False, "clip": clip},
            [*transform, {"filter": "datum.low !== null && datum.high !== null"}],
            x=x,
            y=y | {"field": "low"},
            y2={"field": "high"},
            detail=_KEY,
            opacity=_opacity(usual, 0.25, 0),
        )
        layers = [
            band,
            *(_layer("marks", mark, x=x) for mark in marks),
            self._line(transform, x, y, clip=clip),
        ]
        spec = self._spec((290, 200), layers, box=[1, 2, 1, 2])
        return spec | {"usermeta": {"x": x["title"], "y": y["title"], "logged": logged}}

    @cached_property
    def _evaluations(self) -> Spec:
        return _number("x", "evaluations", type="log")

    @cached_property
    def regret(self) -> Spec:
        """Log regret against log evaluations. The data hold log10 of the regret."""
        return self._bands(self._evaluations, _number("y", "regret", type="log", padding=5))

    @cached_property
    def gap(self) -> Spec:
        """The same for the gap to the best value found, where no optimum is known."""
        y = _number("y", "gap to the best found", type="log", padding=5)
        return self._bands(self._evaluations, y, clip=True)

    @cached_property
    def digits(self) -> Spec:
        """Digits against evaluations on a linear axis, with a labelled rule at each of `marks`."""
        x = _number("x", "evaluations", {"tickMinStep": 1}, nice=False)
        rule = {"type": "rule", "color": "#555", "strokeDash": [3, 3]}
        label = {"type": "text", "text": "10·D", "align": "right", "dx": -4, "dy": -8}
        y = _number("y", "digits (\N{MINUS SIGN}log10 regret)", zero=False, nice=False, padding=5)
        return self._bands(x, y, rule, label | {"y": "height"})

    def shares(self, x_title: str, y_title: str) -> Spec:
        """A share that grows along a log axis."""
        x = _number("x", x_title, type="log")
        y = _number("y", y_title, {"format": ".0%"}, domain=[0, 1])
        line = self._line([{"flatten": ["x", "y"]}], x, y)
        return self._spec((470, 250), [line]) | {"usermeta": {"x": x_title, "y": y_title}}

    @cached_property
    def trajectories(self) -> Spec:
        """Paths over an image that fills the box."""
        axes = {"x": "x₁", "y": "x₂"}.items()
        x, y = _boxed(*(_number(*axis, {"grid": False}, nice=False, zero=False) for axis in axes))
        fill = {"x": 0, "y": 0, "width": {"expr": "width"}, "height": {"expr": "height"}}
        image = {"type": "image", "aspect": False, "align": "left", "baseline": "top", **fill}
        dot = {"type": "point", "filled": True, "clip": True, "stroke": "white", "strokeWidth": 1}
        ends = [{"calculate": f"datum.end[{i}]", "as": axis} for i, axis in enumerate("xy")]
        star = "M0-1L.22-.31L.95-.31L.36.12L.59.81L0 .38L-.59.81L-.36.12L-.95-.31L-.22-.31Z"
        landmark = dot | {"fill": "white", "stroke": "black", "opacity": 1}
        layers = [
            _layer("landscape", image | {"aria": False}, url={"field": "url", "type": "nominal"}),
            self._line([{"flatten": ["x", "y"]}], x, y, order=False, clip=True),
            _layer(
                "series",
                dot | {"size": 55, "fill": _OWN_COLOUR, "aria": False},
                ends,
                x=x,
                y=y,
                opacity=_opacity(1, 1, 0.12),
            ),
            _layer("start", landmark | {"shape": "square", "size": 70}, x=x, y=y),
            _layer("optimum", landmark | {"shape": star, "size": 700, "fillOpacity": 0}, x=x, y=y),
        ]
        spec = self._spec((290, 290), layers, box=[0, 1, 0, 1])
        return spec | {"usermeta": {"x": x["title"], "y": y["title"]}}

    def win_matrix(self, order: Sequence[int], problems: int) -> Spec:
        """A square of counts, with the optimizers in this order."""
        names = {"labelExpr": "labels[datum.value]", "ticks": False, "labelPadding": 5}
        side = {"type": "ordinal", "scale": {"domain": [*order]}}
        top = names | {"orient": "top", "labelAngle": -45}
        square: Spec = {
            "x": side | {"field": "rival", "title": None, "axis": top},
            "y": side | {"field": "key", "title": None, "axis": names},
            "tooltip": {"field": "tip", "type": "nominal"},
            "opacity": _opacity(1, 1, 0.25),
        }
        wins: Spec = {"field": "wins", "type": "quantitative"}
        scale = {"domain": [0, problems], "range": ["#f4f6f8", "#1f3b57"], "interpolate": "lab"}
        ink = {"condition": {"test": f"datum.wins > {problems / 2}", "value": "white"}}
        shade = wins | {"scale": scale, "legend": None}
        layers = [
            _layer("pairs", {"type": "rect", "stroke": "white"}, fill=shade, **square),
            _layer("pairs", {"type": "text"}, text=wins, color=ink | {"value": "black"}, **square),
        ]
        size = len(order) * max(24, min(56, 300 // len(order)))
        return self._spec((size, size), layers)

    def critical_difference(self, ranks: tuple[float, float], rows: int) -> Spec:
        """Demšar's diagram. Each row of the data has a `row`, counted down from the rank axis."""
        axis = {"orient": "top", "grid": False, "domain": True, "domainColor": "#555"}
        x = _number("rank", "mean rank (1 is best)", axis, domain=[*ranks], nice=False, zero=False)
        y = _number("row", domain=[rows, 0], nice=False) | {"axis": None}
        own: Spec = {
            "opacity": _opacity(1, 1, 0.2),
            "tooltip": {"field": "tip", "type": "nominal"},
        }
        rule, to = {"type": "rule", "strokeWidth": 1.5, "stroke": _OWN_COLOUR}, {"field": "to"}
        left = f"datum.to === {ranks[0]}"
        name: Spec = {"type": "text", "align": {"expr": f"{left} ? 'right' : 'left'"}}
        name |= {"dx": {"expr": f"{left} ? -5 : 5"}, "limit": 260}
        text = {"field": "text", "type": "nominal"}
        bar = {"type": "rule", "strokeWidth": 4, "strokeCap": "round", "color": "#333"}
        layers = [
            _layer("optimizers", rule, x=x, y=y, y2={"value": 0}, **own),
            _layer("optimizers", rule, x=x, x2=to, y=y, **own),
            _layer("optimizers", name, x=x | to, y=y, text=text, opacity=own["opacity"]),
            _layer("cliques", bar, x=x, x2=to, y=y, tooltip=own["tooltip"]),
        ]
        width = 300 if self.few else 560
        config = _CONFIG | {"view": {"stroke": None}}
        return self._spec((width, rows * _ROW), layers) | {"config": config}
