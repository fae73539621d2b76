"""A user's files are imported afresh for each suite, and never mixed up."""

import sys
from pathlib import Path

import pytest

import optarena


def value_of(name, jobs=0):
    suite = {"runs": 1, "budget": 1, "optimizers": "adam", "problems": {"name": name, "x0": [0]}}
    rows = optarena.run(suite, jobs=jobs).runs
    assert rows.message[0] == ""
    return rows.best_value[0]


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    monkeypatch.chdir(tmp_path)
    return write


USES_HELPER = "from aide import VALUE\ndef f(x):\n    return VALUE\n"


def test_two_projects_may_use_the_same_names(write):
    for value in (1, 2):
        write(f"project{value}/mine.py", USES_HELPER)
        write(f"project{value}/aide.py", f"VALUE = {value}")
    assert [value_of(f"project{n}/mine.py:f") for n in (1, 2, 1)] == [1, 2, 1]
    problems = [{"name": f"project{n}/mine.py:f", "x0": [0]} for n in (1, 2)]
    with pytest.raises(optarena.InputError, match=r"both imported as 'aide'.*rename one"):
        optarena.run({"optimizers": "adam", "problems": problems}, jobs=0)


def test_an_edit_counts_even_if_the_caller_imported_the_old_text(write, monkeypatch, tmp_path):
    write("mine.py", USES_HELPER)
    write("aide.py", "VALUE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    sys.modules.pop("aide", None)
    assert __import__("aide").VALUE == 1
    write("aide.py", "VALUE = 2")
    assert value_of("mine:f") == 2


@pytest.mark.parametrize("jobs", [0, 1])
def test_runs_get_the_text_that_was_read_at_the_start(write, jobs):
    write("aide.py", "VALUE = 1")
    write(
        "mine.py",
        "def f(x):\n"
        "    with open('aide.py', 'w') as file:\n"
        "        file.write('VALUE = 2')\n"
        "    import aide\n"
        "    return aide.VALUE\n",
    )
    assert value_of("mine.py:f", jobs) == 1


def test_a_stray_file_shadows_no_library(write):
    write("colorsys.py", "raise RuntimeError")
    write("mine.py", "import colorsys\ndef f(x):\n    return colorsys.rgb_to_hsv(1, 0, 0)[2]\n")
    assert value_of("mine.py:f") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def f(x:\n", r"SyntaxError.*mine\.py, line 1"),
        ("import sys\nsys.exit(1)", "SystemExit"),
        ("import not_there", "No module named 'not_there'"),
        ("\n\nSCALE = 1 / 0", r"ZeroDivisionError.*mine\.py, line 3"),
    ],
)
def test_a_file_that_cannot_be_imported_is_bad_input(write, text, cause):
    write("mine.py", text)
    with pytest.raises(optarena.InputError, match=cause):
        value_of("mine.py:f")
