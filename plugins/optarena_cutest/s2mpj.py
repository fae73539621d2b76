"""Loads S2MPJ's problem classes from optiprofiler's files.

optiprofiler's own loader imports matplotlib, and evaluates the function again for each gradient.
"""

import builtins
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any


def folder() -> Path:
    """Where optiprofiler keeps S2MPJ."""
    spec = find_spec("optiprofiler")
    assert spec and spec.origin
    return Path(spec.origin).parent / "problem_libs" / "s2mpj"


@cache
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<s2mpj>", "eval")


def _quick_eval(expression: str) -> Any:
    """S2MPJ calls each element function through `eval`, and compiling is most of its time."""
    caller = sys._getframe(1)
    return eval(_compiled(expression), caller.f_globals, caller.f_locals)


def _run(path: Path, **names: Any) -> ModuleType:
    module = ModuleType(path.stem)
    vars(module).update(names)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@cache
def _library() -> ModuleType:
    return _run(folder() / "src" / "s2mpjlib.py", eval=_quick_eval)


def _import(name: str, *arguments: Any) -> ModuleType:
    return _library() if name == "s2mpjlib" else __import__(name, *arguments)


@cache
def load(name: str) -> Any:
    """A problem at its default size."""
    path = folder() / "src" / "python_problems" / f"{name}.py"
    return getattr(_run(path, __builtins__=vars(builtins) | {"__import__": _import}), name)()
