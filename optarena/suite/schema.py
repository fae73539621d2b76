"""The keys of a suite file, and their types and ranges."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from optarena.errors import suggestion
from optarena.plan.model import Rule
from optarena.plugin.options import complaint
from optarena.suite.source import Source
from optarena.suite.values import (
    Budget,
    GradientCost,
    InstanceList,
    Intervals,
    Number,
    PerDimension,
    Point,
    Text,
    Whole,
    listed,
)

MAX_DIMENSION = 10_000
MAX_RUNS = 10**8
MAX_SCORE_DRAWS = 10**4

T = TypeVar("T")
Several = Annotated[list[T], BeforeValidator(listed), Field(min_length=1)]
Runs = Annotated[Whole, Field(ge=1, le=MAX_RUNS)]
Dimension = Annotated[Whole, Field(ge=1, le=MAX_DIMENSION)]
Folded = BeforeValidator(lambda value: value.casefold() if isinstance(value, str) else value)
Label = Annotated[Text, Field(min_length=1)]


def _torch_in_any_case(value: Any) -> Any:
    return "torch" if isinstance(value, str) and value.casefold() == "torch" else value


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        """Keys match in any letter case, and an empty `options`, `grid` or `floors` is left out."""
        if not isinstance(value, Mapping):
            return value
        tidy: dict[Any, Any] = {}
        for key, item in value.items():
            folded = str(key).casefold()
            known = folded if folded in cls.model_fields and folded not in {*value, *tidy} else key
            if item is not None or known not in ("options", "grid", "floors"):
                tidy[known] = item
        return tidy


class SuccessModel(_Model):
    """The `success` key."""

    regret: Annotated[Number, Field(ge=0)] | None = None
    value: Number | None = None
    distance: Annotated[Number, Field(ge=0)] | None = None
    judge: Annotated[Literal["best", "iterate"], Folded] | None = None

    @model_validator(mode="after")
    def _one_measure(self) -> Self:
        if [self.regret, self.value, self.distance].count(None) < 2:
            raise ValueError("give only one of regret, value and distance")
        return self

    def over(self, rule: Rule) -> Rule:
        """This rule, with the parts that it does not give taken from another."""
        judge = self.judge or rule.judge
        for measure in ("regret", "value", "distance"):
            if (threshold := getattr(self, measure)) is not None:
                return Rule(measure, threshold, judge)
        return Rule(rule.measure, rule.threshold, judge)


class _EntryModel(_Model):
    name: Any
    label: Label | None = None
    options: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping) else {"name": value}


class OptimizerModel(_EntryModel):
    """An item of `optimizers`."""

    grid: dict[str, Several[Any]] = {}
    restart: bool = False
    only: Several[Text] | None = None


class ProblemModel(_EntryModel):
    """An item of `problems`."""

    dimension: Several[Dimension] | None = None
    bounds: Intervals = None
    start: Intervals = None
    x0: Point = None
    outside: Annotated[Literal["clip", "fail"], Folded] = "clip"
    shift: bool | None = None
    rotate: bool = False
    noise: Annotated[Number, Field(ge=0)] = 0.0
    noisy: bool | None = None
    score: Any = None
    score_draws: Annotated[Whole, Field(ge=2, le=MAX_SCORE_DRAWS)] = 30
    instances: InstanceList = ()
    budget: Budget | None = None
    runs: Runs | None = None
    success: SuccessModel = SuccessModel.model_construct()
    stop_at_success: bool | None = None
    gradient: Annotated[Any, BeforeValidator(_torch_in_any_case)] = None
    vectorized: bool = False
    optimum_value: Number | None = None
    optimum_x: Point = None


class FloorModel(_Model):
    """An item of `floors`. The labels may be globs."""

    optimizer: Text = "*"
    problem: Text = "*"
    dimension: Several[Dimension] | None = None
    success: Annotated[Number, Field(ge=0, le=1)]


class SuiteModel(_Model):
    """A whole suite."""

    name: Label | None = None
    seed: Annotated[Whole, Field(ge=0)] = 0
    runs: Runs = 100
    budget: Budget = PerDimension((0, 100))
    gradient_cost: GradientCost = PerDimension((0,))
    success: SuccessModel = SuccessModel.model_construct()
    stop_at_success: bool = False
    timeout: Annotated[Number, Field(gt=0)] | None = None
    optimizers: Several[OptimizerModel]
    problems: Several[ProblemModel]
    floors: Annotated[list[FloorModel], BeforeValidator(listed)] = []


_MODELS: dict[str, type[_Model]] = {
    "optimizers": OptimizerModel,
    "problems": ProblemModel,
    "floors": FloorModel,
    "success": SuccessModel,
}


def validate(source: Source) -> SuiteModel:
    """Check a suite's keys and values, and report the first fault with its place."""
    if not isinstance(source.data, dict):
        fault = "is empty" if source.data is None else "is not a mapping of keys to values"
        raise source.error((), f"{fault}; give it the keys `optimizers` and `problems`")
    # A key that holds anchors, as in `defaults: &d {...}`, is ignored unless it looks misspelt.
    anchor_keys = {
        k
        for k in source.anchored
        if not get_close_matches(k.casefold(), SuiteModel.model_fields, cutoff=0.7)
    }
    try:
        return SuiteModel.model_validate(
            {k: v for k, v in source.data.items() if k not in anchor_keys}
        )
    except ValidationError as errors:
        faults = errors.errors()
    # A misspelt key comes first, because it explains a missing one.
    error = min(faults, key=lambda e: e["type"] != "extra_forbidden")
    place = error["loc"]
    if error["type"] == "missing":
        raise source.error(place, "is missing; add it")
    if error["type"] == "too_short":
        raise source.error(place, "is empty; give at least one")
    if error["type"] in ("model_type", "dict_type"):
        example = "{regret: 1e-6}" if place[-1] == "success" else "{key: value}"
        raise source.error(place, f"is {error['input']!r}; use a mapping such as {example}")
    if error["type"] != "extra_forbidden":
        raise source.error(place, complaint(error))
    model = next((_MODELS[s] for s in reversed(place[:-1]) if isinstance(s, str)), SuiteModel)
    keys = ", ".join(model.model_fields)
    under = ", or put it under `options`" if issubclass(model, _EntryModel) else ""
    remedy = suggestion(str(place[-1]), model.model_fields, f"use one of {keys}{under}")
    if any(e["type"] == "missing" and e["loc"] == (*place[:-1], "name") for e in faults):
        meant = error["input"] if isinstance(error["input"], str) else place[-1]
        remedy = suggestion(str(place[-1]), ["name"], f"write `name: {meant}` for a name")
    raise source.error(place, f"is not a known key; {remedy}")
