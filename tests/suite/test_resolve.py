import textwrap

import pytest
from click.testing import CliRunner

import optarena
from optarena.cli.main import main
from optarena.plan.model import Rule
from optarena.suite import plan_suite

MINE = """
import optarena
from helper_of_mine import SCALE

def loss(x, offset: float = 0.0):
    return SCALE * float(x @ x) + offset

def climb(run: optarena.Run, step: float = 0.1):
    run.evaluate(run.x0 * step)

def yields(run):
    yield run.x0

def untyped(run, step=0.1, greedy=True, tries=3, mode=0, model=None, word="a"):
    pass

class Bowl:
    def domain(self, dimension):
        return optarena.Domain(-1, 1)

    def instances(self, draw):
        return optarena.PointwiseInstances([loss] * len(draw.seeds), optimum_value=0)
"""


@pytest.fixture
def write(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "helper_of_mine.py").write_text("SCALE = 2")

    def write(text):
        (tmp_path / "suite.yaml").write_text(textwrap.dedent(text).lstrip("\n"))
        return tmp_path / "suite.yaml"

    return write


def test_every_key(write):
    plan = plan_suite(
        write("""
        runs: 7
        budget: 10*D
        gradient_cost: D
        success: {distance: 0.2, judge: iterate}
        optimizers:
          - BB1
          - {name: adam, grid: {lr: [0.001, 0.01]}, only: "l2o.s*"}
          - {name: bfgs, label: same, restart: true, only: [ackley]}
          - {name: "mine.py:climb", label: same, options: {step: 2}, only: [mine]}
        problems:
          - {name: ackley, dimension: [2, 10], noise: 0.01, runs: 3, success: {regret: 1}}
          - {name: "l2o.s*", dimension: 5, instances: 1-3, budget: 99, shift: false}
          - {name: "mine.py:loss", label: mine, bounds: [[-5, 5], [0, 1]], x0: [1, 1]}
        """)
    )
    assert [cell.key for cell in plan.cells] == [
        ("bb1", "ackley", 2),
        ("bb1", "ackley", 10),
        ("bb1", "l2o.sharp-ridge", 5),
        ("bb1", "mine", 2),
        ("adam(lr=0.001)", "l2o.sharp-ridge", 5),
        ("adam(lr=0.01)", "l2o.sharp-ridge", 5),
        ("same", "ackley", 2),
        ("same", "ackley", 10),
        ("same", "mine", 2),
    ]
    _, ackley, ridge, mine = (cell.case for cell in plan.cells[:4])
    assert (ackley.budget, ackley.gradient_cost, ackley.runs, ackley.shift) == (100, 10, 3, True)
    assert ackley.success == Rule("regret", 1, "iterate")
    assert (ridge.budget, ridge.runs, ridge.instances, ridge.shift) == (99, 7, (1, 2, 3), False)
    assert (mine.lower.tolist(), mine.shift, mine.judged) == ([-5, 0], False, False)


def test_a_users_file_gives_optimizers_functions_and_problems(write):
    suite = write("""
        runs: 1
        optimizers: {name: "mine.py:climb", options: {step: 0.5}}
        problems:
          - {name: "mine.py:loss", x0: [2, 4], options: {offset: 1}}
          - {name: "mine.py:Bowl", x0: [1]}
        """)
    assert list(optarena.run(suite, jobs=0).runs.best_value) == [11, 0.5]


def test_text_for_an_untyped_option_takes_the_type_of_its_default(write):
    options = '{step: "0.5", greedy: no, tries: "4", mode: auto, model: None, word: "7"}'
    suite = write(f"problems: beale\noptimizers: {{name: mine.py:untyped, options: {options}}}")
    read = plan_suite(suite).cells[0].entry.factory.options
    assert repr([*read.values()]) == "[0.5, False, 4, 'auto', None, '7']"


@pytest.mark.parametrize(("runs", "limit"), [(1, "1,000,000 cells"), (101, "100,000,000 runs")])
def test_a_plan_that_is_too_large_is_refused(runs, limit):
    entry = {"name": lambda run, n: None, "grid": {"n": range(5001)}}
    problem = {"name": "sphere", "dimension": range(2, 202)}
    with pytest.raises(optarena.InputError, match=f"past {limit}"):
        plan_suite({"runs": runs, "optimizers": entry, "problems": problem})


@pytest.mark.parametrize(
    ("optimizer", "problem", "more", "line", "fragments"),
    [
        ("adam", "beale", "budjet: 5", 5, ["budjet", "did you mean 'budget'"]),
        ("adam", "{name: beale, nois: 1}", "", 4, ["problems[0].nois", "did you mean 'noise'"]),
        ("{name: adam, lr: 1}", "beale", "", 2, ["optimizers[0].lr", "under `options`"]),
        ("adamm", "beale", "", 2, ["'adamm'", "did you mean 'adam'"]),
        ("adam", "bealle", "", 4, ["'bealle'", "did you mean 'beale'"]),
        ("adam", "'zzz*'", "", 4, ["'zzz*'", "matches no problem"]),
        ("{name: adam, options: {lrr: 1}}", "beale", "", 2, ["options.lrr", "did you mean 'lr'"]),
        ("{name: bb1, options: {long: no}}", "beale", "", 2, ["options.long is not an option"]),
        ("{name: armijo, options: {shrink: 1.5}}", "beale", "", 2, ["is 1.5", "less than 1"]),
        ("{name: bfgs, options: {c1: 0.95}}", "beale", "", 2, ["c2 is 0.9", "above c1"]),
        ("{name: adam, grid: {lr: [1, -1]}}", "beale", "", 2, ["grid.lr is -1", "greater than 0"]),
        ("{name: adam, options: {lr: .nan}}", "beale", "", 2, ["options.lr is nan"]),
        ("{name: adam, options: {lr: true}}", "beale", "", 2, ["options.lr is True"]),
        ("{name: adam, only: beal}", "beale", "", 2, ["'beal'", "did you mean 'beale'"]),
        ("adam\n  - ADAM", "beale", "", 3, ["repeats the label 'adam'"]),
        ("adam", "beale\n  - {name: beale, noise: 1}", "", 5, ["repeats the label 'beale'"]),
        ("adam", "beale", "runs: 1\nruns: 2", 6, ["runs", "keep one"]),
        ("adam", "beale", "runs: 0", 5, ["runs is 0"]),
        ("adam", "beale", "budget: 3*N", 5, ["'3*N'", "100*D"]),
        ("adam", "beale", "success: {regret: 1, value: 2}", 5, ["only one of"]),
        ("adam", "{name: beale, bounds: [5, -5]}", "", 4, ["[5, -5]", "low end first"]),
        ("adam", "{name: beale, dimension: 3}", "", 4, ["dimension is 3", "use 2"]),
        ("adam", "{name: beale, start: [-9, 9]}", "", 4, ["past the bounds"]),
        ("adam", "{name: beale, x0: [9, 0]}", "", 4, ["[9.0, 0.0]", "outside the bounds"]),
        ("adam", "{name: beale, shift: false, bounds: [-1, 1]}", "", 4, ["leave out the optimum"]),
        ("adam", "{name: sphere, dimension: 3, x0: [1, 2]}", "", 4, ["2 entries", "give 3"]),
        ("adam", "{name: sphere, optimum_value: 1}", "", 4, ["your own functions"]),
        ("mien.py:climb", "beale", "", 2, ["mien.py", "did you mean 'mine.py'"]),
        ("mine.py:clim", "beale", "", 2, ["'clim'", "did you mean 'climb'"]),
        ("mine.py", "beale", "", 2, ["add the function", "mine.py:name"]),
        ("mine.py:yields", "beale", "", 2, ["remove `yield`"]),
        ("", "beale", "", 2, ["optimizers[0].name is empty"]),
        ("name:adam", "beale", "", 2, ["'name:adam' has no space after its colon"]),
        ("adam", "{name: ackley, dimension:5}", "", 4, ["no space after its colon"]),
        ("adam", "ackley: {dimension: 5}", "", 4, ["write `name: ackley`"]),
        ("adam", "nme: ackley", "", 4, ["did you mean 'name'"]),
        ("adam", "beale", "success: 1e-3", 5, ["is 0.001", "{regret: 1e-6}"]),
        ("adam", "{name: ackley, bounds: [-1e308, 1e308]}", "", 4, ["give finite"]),
        ("no_such_module:f", "beale", "", 2, ["no_such_module"]),
        ("mine.py:Bowl", "beale", "", 2, ["no `minimize(run)`"]),
        ("adam", "mine.py:loss", "", 4, ["dimension is missing"]),
        ("adam", "{name: 'mine.py:loss', dimension: 2}", "", 4, ["`bounds`, `start` or `x0`"]),
        ("adam", "{name: 'mine.py:loss', x0: [1], shift: true}", "", 4, ["never moved"]),
        ("adam", "{name: 'mine.py:loss', x0: [1], rotate: true}", "", 4, ["optimum_x"]),
        ("adam", "beale", "floors: {optimizer: bfgs, success: 1}", 5, ["covers no"]),
    ],
)
def test_bad_input_is_refused_with_its_place(write, optimizer, problem, more, line, fragments):
    suite = write(f"optimizers:\n  - {optimizer}\nproblems:\n  - {problem}\n{more}")
    out = suite.parent / "out"
    result = CliRunner().invoke(main, ["run", str(suite), "--out", str(out)])
    assert result.exit_code == 2
    assert f"suite.yaml:{line}: " in result.output
    assert all(fragment in result.output for fragment in fragments), result.output
    assert "Traceback" not in result.output
    assert not out.exists()
