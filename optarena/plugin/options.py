"""Options come from signatures: validation, `describe` and the docs' tables all read them here."""

import inspect
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from optarena.errors import OptionError, suggestion
from optarena.usercode.references import is_ready_made

REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Option:
    """One keyword argument. `Annotated[float, Field(gt=0, description=...)]` gives the rest."""

    name: str
    annotation: Any
    default: Any

    @property
    def description(self) -> str:
        """The text that the option's `Field` carries."""
        extras = get_args(self.annotation) if get_origin(self.annotation) is Annotated else ()
        return " ".join(e.description for e in extras if isinstance(e, FieldInfo) and e.description)


def complaint(error: ErrorDetails) -> str:
    """A pydantic error as the value and its remedy: `is 1.5; use a value less than 1`."""
    message = error["msg"]
    if error["type"] == "value_error":
        remedy = message.removeprefix("Value error, ")
    elif message.startswith("Input should be "):
        wanted = message.removeprefix("Input should be ").split(", unable to")[0]
        bound = error["type"].startswith(("greater_than", "less_than"))
        remedy = f"use a value {wanted}" if bound else f"use {wanted}"
    else:
        remedy = message[0].lower() + message[1:]
    value = error["input"]
    if isinstance(value, str) and "," in value and value.replace(",", "").strip("+-").isdigit():
        remedy = "write numbers with a decimal point and no commas"
    shown = "empty" if value is None else repr(value)
    return f"is {shown if len(shown) < 80 else shown[:76] + '...'}; {remedy}"


def _parameters(code: Any, skip_first: bool) -> list[inspect.Parameter]:
    if is_ready_made(code):
        return []
    try:
        parameters = list(inspect.signature(code).parameters.values())
    except ValueError:  # a function written in C
        return []
    return parameters[1:] if skip_first and not inspect.isclass(code) else parameters


def _annotation(parameter: inspect.Parameter, code: Any) -> Any:
    if parameter.annotation is REQUIRED:
        return Any
    if isinstance(parameter.annotation, str):
        code = inspect.unwrap(getattr(code, "func", code))
        module = sys.modules.get(getattr(code, "__module__", ""))
        try:
            return eval(parameter.annotation, getattr(code, "__globals__", vars(module or sys)))
        except NameError:  # a name imported only for type checkers
            return Any
    return parameter.annotation


def options_of(code: Any, fixed: Collection[str] = (), *, takes_run: bool = True) -> list[Option]:
    """The options of a class or function. An optimizer function's first parameter is the run."""
    return [
        Option(parameter.name, _annotation(parameter, code), parameter.default)
        for parameter in _parameters(code, takes_run)
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and parameter.name not in fixed
    ]


def _like_default(option: Option, value: Any) -> Any:
    """Convert text to the type of an untyped option's default, or `no` would count as true."""
    if option.annotation is Any and isinstance(value, str):
        if option.default is None and value == "None":
            return None
        if isinstance(option.default, bool | int | float):
            with suppress(ValidationError):  # the code may take a word too, such as "auto"
                kind: Any = type(option.default)
                kind = bool if kind is bool else kind | float
                return TypeAdapter(kind).validate_python(value)
    return value


def _validate(option: Option, value: Any, folder: Path) -> Any:
    value = _like_default(option, value)
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    try:  # inside a tuple, because pydantic takes no config for a bare model or dataclass
        adapter = TypeAdapter(tuple[option.annotation], config=config)  # type: ignore[name-defined]
        (converted,) = adapter.validate_python((value,))
    except ValidationError as error:
        raise OptionError(option.name, complaint(error.errors()[0])) from None
    if isinstance(value, bool) and type(converted) in (int, float):
        raise OptionError(option.name, f"is {value}; use a number")
    return folder / converted.expanduser() if isinstance(converted, Path) else converted


def check_options(
    code: Any,
    given: Mapping[str, Any],
    fixed: Mapping[str, Any],
    folder: Path,
    *,
    takes_run: bool = True,
) -> dict[str, Any]:
    """Convert options to their declared types, with paths taken from `folder`.

    Code that takes `**options` gets the names that it does not declare, and checks them itself.
    """
    known = {option.name: option for option in options_of(code, fixed, takes_run=takes_run)}
    open_ended = any(p.kind is p.VAR_KEYWORD for p in _parameters(code, takes_run))
    checked = dict(fixed)
    for name, value in given.items():
        if name in known:
            checked[name] = _validate(known[name], value, folder)
        elif open_ended and name not in fixed:
            checked[name] = value
        else:
            raise OptionError(name, f"is not an option; {suggestion(name, known)}")
    for option in known.values():
        if option.default is REQUIRED and option.name not in given:
            raise OptionError(option.name, "is required; give it a value")
    return checked
