"""The references say what the code does today."""

import re
import runpy
from pathlib import Path

import pytest

import optarena
from optarena.compiled import Slots
from optarena.suite import schema

TABLES = runpy.run_path(str(Path(__file__).with_name("tables.py")))


def read(page):
    return (TABLES["DOCS"] / f"{page}.md").read_text("utf-8")


def unmentioned(names, *pages):
    quoted = " ".join(re.findall(r"`+([^`]+)`+", "".join(map(read, pages))))
    return {name for name in names if name[0] != "_"} - set(re.findall(r"\w+", quoted))


@pytest.mark.parametrize("page", ["optimizers", "cli"])
def test_generated_sections_are_current(page):
    text = read(page)
    assert "<!-- generated: " in text
    assert TABLES["generated"](text) == text, "run: python tests/docs/tables.py"


def test_every_key_of_a_suite_is_documented():
    kinds = ("Suite", "Optimizer", "Problem", "Success", "Floor")
    keys = [key for kind in kinds for key in getattr(schema, f"{kind}Model").model_fields]
    assert not unmentioned(keys, "suite")


def test_every_public_name_is_documented():
    assert not unmentioned(optarena.__all__, "python")


def test_all_that_a_plugin_meets_is_documented():
    records = optarena.OptimizerSpec, optarena.ProblemSpec, optarena.Needs, optarena.Draw
    names = [name for record in (*records, optarena.Domain) for name in record.__dataclass_fields__]
    names += [*dir(optarena.Run), *dir(optarena.Batch), *dir(optarena.Instances), *Slots._fields]
    assert not unmentioned(names, "plugins")
