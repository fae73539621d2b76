"""A faulty plugin is named, and costs nothing but itself."""

import json
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import optarena
from optarena.cli.main import main
from optarena.plugin import specs
from optarena.plugin.registry import registry

SOUND = """
import optarena
from optarena import Needs, OptimizerSpec, ProblemSpec

OPTARENA_API = 1

def stay(run):
    run.evaluate(run.x0)

@optarena.hookimpl
def optarena_optimizers():
    return [OptimizerSpec(name="stay", target=f"{__name__}:stay")]
"""
LATE_FAULT = "\n@optarena.hookimpl\ndef optarena_problems():\n    raise OSError('no data')"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Make a distribution look installed, as pip would."""
    modules = []

    def install(name, source, entry_point=None):
        record = tmp_path / name / f"{name}-2.5.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 2.5\n")
        (record / "entry_points.txt").write_text(f"[optarena]\n{entry_point or name} = {name}\n")
        (record.parent / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(record.parent)
        modules.append(name)
        registry.cache_clear()

    yield install
    registry.cache_clear()
    for name in modules:
        sys.modules.pop(name, None)


def cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def listed():
    return json.loads(cli("list-optimizers", "--json").stdout)


def statuses(optimizer):
    suite = {"runs": 2, "budget": 10, "optimizers": optimizer, "problems": "sphere"}
    return set(optarena.run(suite, jobs=0).runs["status"])


def test_a_sound_plugin_is_listed_with_its_distribution_and_runs(install):
    install("guest", SOUND + "print('a banner')")
    assert "stay" in [item["name"] for item in listed()]
    result = cli("plugins")
    assert ["guest", "guest", "2.5", "1", "optimizer"] in map(str.split, result.stdout.splitlines())
    assert (result.exit_code, result.stderr) == (0, "")
    assert statuses("STAY") == {"completed"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed_anywhere", "No module named 'not_installed_anywhere'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit('bye')", "SystemExit: bye"),
        (SOUND.replace("API = 1", "API = 2"), "plugin API 2, and this optarena has API 1"),
        (SOUND.replace("_optimizers", "_optimisers"), "did you mean 'optarena_optimizers'?"),
        (SOUND.replace("@optarena.hookimpl", ""), "optarena_optimizers is not marked as a hook"),
        ("def optarena_optimisers(): ...", "it has no hooks"),
        (SOUND.replace("[OptimizerSpec", "[ProblemSpec"), "return a list of OptimizerSpec"),
        (SOUND.replace('name="stay"', "name=None"), "a name is None"),
        (SOUND.replace('f"{__name__}:stay"', "stay"), 'use "module:name"'),
        (SOUND.replace("name=", "needs=Needs(modules=('a.b',)), name="), "top-level modules"),
        (SOUND + LATE_FAULT, "OSError: no data"),
    ],
    ids=lambda value: value[:24] if "import optarena" not in value else "",
)
def test_a_broken_plugin_is_reported_and_disables_only_itself(install, source, cause):
    before = listed()
    install("guest", source)
    assert listed() == before
    assert statuses("bfgs") == {"completed"}
    for command in (["list-optimizers"], ["list-problems"], ["describe", "bfgs"], ["plugins"]):
        result = cli(*command)
        assert result.exit_code == 0
        assert "plugin guest (guest 2.5) is disabled" in result.stderr
        assert cause in result.stderr
    with pytest.raises(optarena.InputError, match=r"the plugin guest \(guest 2.5\) is disabled"):
        statuses("stay")


def test_two_claims_to_one_name_are_both_shown_and_the_name_is_refused(install):
    install("rival", SOUND.replace('name="stay"', 'name="bfgs"'), entry_point="classic")
    claims = [item for item in listed() if item["name"] == "bfgs"]
    assert {(c["distribution"], c["available"]) for c in claims} == {
        ("optarena", False),
        ("rival", False),
    }
    with pytest.raises(optarena.InputError, match=r"classic \(optarena .*classic \(rival 2.5\)"):
        statuses("BFGS")
    assert cli("describe", "bfgs").exit_code == 2
    assert statuses("armijo") == {"completed"}


def test_names_that_differ_only_in_case_must_be_written_exactly(install):
    install("rival", SOUND.replace('name="stay"', 'name="BFGS"'))
    assert registry().optimizers.find("BFGS").plugin.name == "rival"
    assert registry().optimizers.find("bfgs").plugin.name == "classic"
    with pytest.raises(optarena.InputError, match="ambiguous"):
        statuses("Bfgs")


def test_a_missing_module_names_its_remedy(install):
    remedy = "pip install ./absent" + " and-another" * 12  # too long for a line, and never wrapped
    needs = f"needs=Needs(modules=('absent',), install={remedy!r}), name="
    install("guest", SOUND.replace("name=", needs))
    (item,) = (item for item in listed() if item["name"] == "stay")
    assert (item["available"], item["reason"]) == (False, f"needs absent: {remedy}")
    assert remedy in cli("describe", "stay").stdout
    with pytest.raises(optarena.InputError, match=r"pip install \./absent"):
        statuses("stay")


def test_strict_mode_passes_the_bundled_plugins():
    result = cli("plugins", "--strict")
    assert (result.exit_code, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        (SOUND.replace('name="stay"', 'name="bfgs"'), "'bfgs' is claimed by"),
        (SOUND.replace("}:stay", "}:stray"), "cannot import guest:stray"),
    ],
    ids=["import", "claim", "target"],
)
def test_strict_mode_fails_on_any_fault(install, source, cause):
    install("guest", source)
    assert cli("plugins").exit_code == 0
    result = cli("plugins", "--strict")
    assert result.exit_code == 1
    assert cause in result.stderr


def test_describing_a_target_that_is_not_there_gives_no_traceback(install):
    install("guest", SOUND.replace("{__name__}", "nowhere"))
    result = cli("describe", "stay")
    assert result.exit_code == 2
    assert "No module named 'nowhere'" in result.stderr


COMMANDS = """
import click, optarena

hello = click.Command("hello", callback=lambda: print("hello"))

@optarena.hookimpl
def optarena_commands():
    targets = {"train My-Search": "hello", "init": "hello", "lost": "missing"}
    return [optarena.CommandSpec(name=n, target=f"guest:{t}") for n, t in targets.items()]
"""


def test_a_plugin_adds_commands_and_replaces_none(install):
    install("guest", COMMANDS)
    assert cli("train", "My-Search").stdout == cli("TRAIN", "my-search").stdout == "hello\n"
    assert "BUNDLED_SUITE" in cli("init", "--help").stdout
    lost = cli("lost")
    assert lost.exit_code == 2
    assert "cannot import guest:missing" in lost.stderr


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Init", "the built-in command 'init'"),
        ("report extra", "the built-in command 'report'"),
        ("train", "the group that holds 'train "),
        ("Train AlphaGrad", "'train alphagrad', which differs only in case"),
    ],
)
def test_a_hidden_command_is_reported(install, name, cause):
    install("guest", COMMANDS.replace('"init"', repr(name)).replace('"missing"', '"hello"'))
    fault = f"command {name!r} of the plugin guest (guest 2.5) is hidden by {cause}"
    for command, status in [("plugins", 0), ("list-problems", 0), ("plugins --strict", 1)]:
        result = cli(*command.split())
        assert result.exit_code == status
        assert fault in result.stderr
    assert "--episodes" in cli("train", "alphagrad", "--help").stdout
    assert "report extra" not in cli("--help").stdout


def test_a_command_may_have_three_words(install):
    install("guest", COMMANDS.replace('"init"', '"data get all"'))
    assert cli("data", "get", "all").stdout == "hello\n"


def test_an_extras_remedy_suits_the_version_of_python(monkeypatch):
    requirements = [
        "numpy>=2",
        'solver[fast]>=1; extra == "solve"',
        "old>=1.2; (python_version < '3.13') and extra == 'old'",
    ]
    monkeypatch.setattr(specs, "_requirements", lambda distribution: requirements)
    monkeypatch.setattr(specs, "sys", SimpleNamespace(version_info=SimpleNamespace(minor=14)))
    assert specs.install_command("solve").endswith(': pip install "solver[fast]>=1"')
    assert specs.install_command("old") == (
        "it does not install on Python 3.14; use 3.12, and add the extra optarena[old] with:"
        ' pip install "old>=1.2"'
    )


def test_another_distributions_extra_has_a_remedy_too():
    advice = specs.install_command("jupyter", "rich")
    assert advice.startswith('add the extra rich[jupyter] with: pip install "ipywidgets')


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("bbob.f25", 'see `optarena list-problems "bbob.*"`'),
        ("bbob", 'see `optarena list-problems "bbob.*"`'),
        ("cec2013.f1", "see `optarena list-problems`"),
        ("cec2013.*", "see `optarena list-problems`"),
        ("bobb.*", "did you mean 'bbob.*'?"),
    ],
)
def test_the_remedy_for_an_unknown_problem(name, remedy):
    with pytest.raises(optarena.InputError) as caught:
        optarena.run({"optimizers": "adam", "problems": name}, jobs=0)
    assert str(caught.value).endswith(remedy)
