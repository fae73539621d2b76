"""Stored machine code is used only while all that went into it is unchanged."""

import importlib
import inspect
import os
import shutil
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import numba
import pytest
from numba.core import caching

import optarena
from optarena.compiled._numba.handles import _HandleType
from optarena.compiled._numba.key import kernel_key

IMPORTS = """
import enum, os, pathlib, typing
import numba, numpy as np
from numba.extending import intrinsic, overload, overload_method, register_jitable
from optarena.compiled import inline, jit
"""
RETURNS_RATE = "def rate():\n    return RATE\nRATE = NUMBER"

# The text of settings.py, in which NUMBER varies, and an expression that reads it.
WAYS = {
    "number": ("RATE = NUMBER", "RATE"),
    "module": ("RATE = NUMBER", "settings.RATE"),
    "module passed on": ("RATE = NUMBER\n@jit\ndef read(m):\n    return m.RATE", "read(settings)"),
    "array": ("RATES = np.r_[np.zeros(2000), NUMBER, np.zeros(2000)]", "RATES[2000]"),
    "tuple": ("RATES = (0.0, (np.float32(NUMBER), 1))", "RATES[1][0]"),
    "named tuple": ("class S(typing.NamedTuple):\n    rate: float\nSET = S(NUMBER)", "SET.rate"),
    "enum": ("class Rate(enum.Enum):\n    FAST = NUMBER", "Rate.FAST.value"),
    "environment": ("RATE = float(os.environ['RATE'])", "RATE"),
    "data file": ("RATE = float(pathlib.Path('rate.txt').read_text())", "RATE"),
    "closure": ("def make(r):\n    return jit(lambda: r)\nrate = make(NUMBER)", "rate()"),
    "default": ("RATE = NUMBER\n@jit\ndef rate(r=RATE):\n    return r", "rate()"),
    "inlined": ("@inline\n" + RETURNS_RATE, "rate()"),
    "jitable": ("@register_jitable\n" + RETURNS_RATE, "rate()"),
    "numba's cache": ("@numba.njit(cache=True)\n" + RETURNS_RATE, "rate()"),
    "defined later": ("@jit\ndef outer():\n    return rate()\n@inline\n" + RETURNS_RATE, "outer()"),
    "ufunc": ("RATE = NUMBER\n@numba.vectorize\ndef rate(x):\n    return RATE", "rate(1.0)"),
    "typed ufunc": ("@numba.vectorize(['f8(f8)'])\ndef rate(x):\n    return NUMBER", "rate(1.0)"),
    "typed helper": ("RATE = NUMBER\n@numba.njit('f8()')\ndef rate():\n    return RATE", "rate()"),
    "overload": (
        "RATE = float(os.environ['RATE'])\ndef rate(): ...\noverload(rate)(lambda: lambda: RATE)",
        "rate()",
    ),
    "intrinsic": (
        "RATE = float(os.environ['RATE'])\n@intrinsic\ndef rate(typing):\n"
        "    return numba.float64(), lambda context, *_: context.get_constant(numba.float64, RATE)",
        "rate()",
    ),
}


def write(settings, expression, number):
    os.environ["RATE"] = str(number)
    Path("rate.txt").write_text(str(number))
    Path("settings.py").write_text(IMPORTS + settings.replace("NUMBER", str(number)))
    Path("mine.py").write_text(
        f"import settings\nfrom settings import *\n@jit\ndef read_it():\n    return {expression}\n"
    )


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Writes the two modules, and imports them anew."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("RATE", "")

    def forget():
        for name in ("mine", "settings"):
            sys.modules.pop(name, None)

    def load(*arguments):
        write(*arguments)
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("mine").read_it

    yield load
    forget()


def value_and_hits(kernel):
    return kernel(), sum(kernel.stats.cache_hits.values())


@pytest.mark.parametrize("way", WAYS)
def test_a_kernel_follows_what_it_reads(fresh_kernel, way):
    calls = [value_and_hits(fresh_kernel(*WAYS[way], number)) for number in (2.0, 3.0, 2.0)]
    assert calls == [(2, 0), (3, 0), (2, 1)]


def test_a_step_follows_an_imported_constant_from_one_suite_to_the_next(runs_of, tmp_path):
    (tmp_path / "walk.py").write_text(
        "import numba\n"
        "from pace import STRIDE\n"
        "@numba.njit(cache=True)\n"
        "def step(slots, count, options):\n"
        "    for row in range(count):\n"
        "        slots.x[row, 0] = slots.point[row, 0] - STRIDE\n"
        "        slots.x[row, 1] = 0.0\n"
        "def walk(batch):\n"
        "    batch.drive(step)\n"
    )
    problem = {"name": "sphere", "shift": False, "x0": [4, 0]}
    for stride in (1.0, 3.0):
        (tmp_path / "pace.py").write_text(f"STRIDE = {stride}")
        rows = runs_of(f"{tmp_path}/walk.py:walk", problem, runs=1, budget=2)
        assert rows.best_value[0] == (4 - stride) ** 2


def test_a_kernel_follows_a_method_that_is_overloaded_elsewhere(fresh_kernel):
    settings = (
        "RATE = float(os.environ['RATE'])\n"
        "overload_method(numba.types.Float, 'tuned_rate')(lambda x: lambda x: RATE)"
    )
    kernel = fresh_kernel(settings, "(1.0).tuned_rate()", 2.0)
    before = kernel_key(kernel).digest
    sys.modules["settings"].RATE = 3.0
    assert before is not None
    assert kernel_key(kernel).digest != before


def test_a_helper_compiled_before_its_constant_changed_is_not_stored(fresh_kernel):
    kernel = fresh_kernel("@jit\n" + RETURNS_RATE, "rate()", 2.0)
    sys.modules["settings"].rate()
    sys.modules["settings"].RATE = 3.0
    kernel()
    assert fresh_kernel("@jit\n" + RETURNS_RATE, "rate()", 3.0)() == 3


def test_a_damaged_file_is_compiled_again(fresh_kernel):
    fresh_kernel(*WAYS["number"], 2.0)()
    (file,) = Path(fresh_kernel(*WAYS["number"], 2.0).stats.cache_path).glob("mine.*.nbc")
    file.write_bytes(file.read_bytes()[:100])
    assert value_and_hits(fresh_kernel(*WAYS["number"], 2.0)) == (2, 0)


def python(code, folder, **environment):
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, text=True, env=os.environ | environment)


def test_variants_that_different_processes_stored_do_not_run_as_each_other(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nfrom optarena.compiled import jit\n"
        "def make(rate):\n    return jit(lambda: np.full(1, rate))\n"
        "def add(first, second):\n    return jit(lambda: first() + 10 * second())\n"
    )
    for rate in (1, 2):
        python(f"import mine; mine.make({rate})()", tmp_path)
    assert python("from mine import *; print(add(make(1), make(2))())", tmp_path) == "[21]\n"


CORE_KEYS = """
import importlib, os
from numba.core.dispatcher import Dispatcher
from optarena.compiled._numba.key import kernel_key
names = ["optarena.harness.accounting", "optarena.harness.driver", "optarena_functions.scalable"]
for name in names[:: int(os.environ["ORDER"])]:
    for function in vars(importlib.import_module(name)).values():
        if isinstance(function, Dispatcher):
            print(kernel_key(function).digest)
"""


def test_the_cores_keys_depend_on_its_constants_and_not_on_the_process(tmp_path):
    def keys(order, seed="0"):
        return set(python(CORE_KEYS, tmp_path, ORDER=order, PYTHONHASHSEED=seed).split())

    # The copy is found first, because it is in the working folder.
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(optarena.__file__).parent, tmp_path / "optarena", ignore=skipped)
    before = keys("1")
    assert "None" not in before
    assert keys("-1", seed="1") == before
    with (tmp_path / "optarena/plan/checkpoints.py").open("a") as file:
        file.write("TARGETS = TARGETS / 2\n")
    assert keys("1") != before


def test_a_key_follows_the_fields_of_a_tuple_in_a_handle_and_the_code_of_handles(monkeypatch):
    def key(fields):
        contents = numba.typeof(namedtuple("State", fields)(0.0, 0.0))
        return kernel_key(_HandleType([("contents", contents)])).digest

    before = key("best last")
    assert key("best last") == before != key("last best")
    monkeypatch.setattr(inspect, "getsource", lambda module: "edited")
    assert key("best last") != before


class TestWithNowhereToWrite:
    """A file stands where numba would make each of its folders, which stops root too."""

    @pytest.fixture(autouse=True)
    def blocked(self, fresh_kernel, tmp_path, monkeypatch):
        (tmp_path / "__pycache__").touch()
        (tmp_path / "temporary").mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / "__pycache__"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
        monkeypatch.setattr(caching.config, "CACHE_DIR", "")
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))

    @pytest.mark.parametrize("way", ["number", "numba's cache"])
    def test_a_private_temporary_folder_holds_the_cache(self, fresh_kernel, way):
        calls = [value_and_hits(fresh_kernel(*WAYS[way], 2.0)) for _ in range(2)]
        assert calls == [(2, 0), (2, 1)]
        (folder,) = Path("temporary").iterdir()
        assert folder.stat().st_mode & 0o077 == 0

    def test_a_folder_that_others_can_write_to_is_not_used(self, fresh_kernel):
        folder = Path("temporary", f"optarena-cache-{os.getuid()}")
        folder.mkdir()
        folder.chmod(0o777)
        assert value_and_hits(fresh_kernel(*WAYS["number"], 2.0)) == (2, 0)
        assert not list(folder.iterdir())
