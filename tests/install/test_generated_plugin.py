"""A generated plugin and three faulty ones, really installed with pip."""

import json
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

import optarena

HOOK = """
import optarena
@optarena.hookimpl
def {hook}():
    return [optarena.OptimizerSpec(name={name!r}, target="builtins:id")]
"""
FAULTY = {
    "crashes": ("raise RuntimeError('no licence')", "RuntimeError: no licence"),
    "misspelt": (HOOK.format(hook="optarena_optimisers", name="x"), "optarena_optimisers is not"),
    "squatter": (HOOK.format(hook="optarena_optimizers", name="bfgs"), "'bfgs' is claimed by"),
}


@pytest.fixture
def python(tmp_path):
    """Runs `python -m ...` in a throw-away environment that sees this one's packages."""
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    outer = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    Path(paths["purelib"], "outer.pth").write_text(outer)

    def run(*arguments, folder=".", status=0):
        command = [Path(paths["scripts"], "python"), "-m", *arguments]
        done = subprocess.run(command, cwd=tmp_path / folder, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def write_wheel(folder, name, source):
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": f"[optarena]\n{name} = {name}\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        for file, text in files.items():
            wheel.writestr(f"{name}-1.dist-info/{file}", text)
    return wheel.filename


def test_from_new_plugin_to_uninstall(python, tmp_path):
    def available(kind):
        items = json.loads(python("optarena", f"list-{kind}s", "--json").stdout)
        return {item["name"] for item in items if item["available"]}

    name, before = "My-Search", available("optimizer")
    python("optarena", "new-plugin", name)
    python("pip", "install", f"./{name}")
    assert available("optimizer") == before | {name}
    assert f"{name}-valley" in available("problem")
    assert "3 passed" in python("pytest", folder=name).stdout

    wheels = [write_wheel(tmp_path, fault, source) for fault, (source, _) in FAULTY.items()]
    python("pip", "install", "--no-index", *wheels)
    assert available("optimizer") == before - {"bfgs"} | {name}
    gate = ("optarena", "run", "suite.yaml", "--baseline", "baseline.json", "--jobs", "2")
    ran = python(*gate, "--out", "first", folder=name)
    for fault, (_, cause) in FAULTY.items():
        assert any(fault in line and cause in line for line in ran.stderr.splitlines())
    runs = optarena.load(tmp_path / name / "first").runs
    assert set(runs["status"]) == {"completed"}
    assert runs[runs["optimizer"] == name]["success"].mean() > 0.5

    # The gate has teeth: a step that never adapts fails it.
    suite = tmp_path / name / "suite.yaml"
    damaged = f"- {{name: {name}, options: {{growth: 1.001}}}}"
    suite.write_text(suite.read_text().replace(f'- "{name}"', damaged))
    python(*gate[:-1], "0", folder=name, status=1)

    python("pip", "uninstall", "--yes", name, *FAULTY)
    assert available("optimizer") == before
    assert name not in python("optarena", "plugins", folder=name).stdout
