"""A stranger could have written each bundled plugin from the docs."""

import ast
import re
from pathlib import Path

from optarena import adapters

ROOT = Path(__file__).parents[2]


def words_in_code(*pages):
    """The names in the pages' code spans and examples."""
    text = "".join(page.read_text("utf-8") for page in pages)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", text))))


def imports_from_the_core():
    for file in (ROOT / "plugins").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "optarena":
                yield from ((node.module, alias.name) for alias in node.names)


def test_every_name_that_a_bundled_plugin_imports_is_documented():
    pages = ("plugins", "adapters", "compiled", "training", "python")
    documented = words_in_code(*(ROOT / "docs" / f"{page}.md" for page in pages))
    imported = set(imports_from_the_core())
    assert ("optarena.adapters", "run_library") in imported
    assert sorted(pair for pair in imported if pair[1] not in documented) == []


def test_all_of_the_adapters_module_is_documented():
    objects = adapters.LibraryObjective, adapters.ValueMap, adapters.Coordinates
    members = [name for kind in objects for name in vars(kind) if not name.startswith("_")]
    assert {*adapters.__all__, *members} - words_in_code(ROOT / "docs" / "adapters.md") == set()
