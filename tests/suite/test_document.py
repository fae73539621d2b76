"""Suites as people save and type them."""

import pytest

from optarena import InputError
from optarena.suite import plan_suite

CLEAN = """\
name: trial
runs: 3
budget: 10000
optimizers:
  - {name: adam, options: {lr: 0.5}}
problems:
  - {name: sphere, dimension: 100, outside: fail, success: {regret: 0.001}}
"""


@pytest.fixture
def plan_of(tmp_path):
    def plan(text):
        file = tmp_path / "suite.yaml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return plan_suite(file).describe() | {"source": None}

    return plan


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip(),
        f"---\n{CLEAN}---\n",
        CLEAN.replace("adam", "ADAM").replace("sphere", "Sphere"),
        CLEAN.replace("runs", "Runs").replace("dimension", "Dimension").replace("fail", "Fail"),
        CLEAN.replace("  - ", "  "),
        CLEAN.replace("100,", "[100],"),
        CLEAN.replace("0.001", "1e-3").replace("0.5}", "5e-1}, grid: "),
        "fast: &fast {lr: 0.5}\n" + CLEAN.replace("{lr: 0.5}", "*fast"),
        "shared: [&base {dimension: 100}]\n" + CLEAN.replace("dimension: 100", "<<: *base"),
        *(
            CLEAN.replace("10000", budget)
            for budget in [
                *("1e4", "1E+4", "10_000", '"10000"', "10000.0", "100 * d", "D*100", "1e2*D"),
                *("100D", "100 x D", "D^2", "D**2", "50*(D+100)", "99*D + 100", "10^4"),
            ]
        ),
    ],
)
def test_the_plan_is_the_same(plan_of, text):
    assert plan_of(text) == plan_of(CLEAN)
    assert plan_of(text)["problems"][0]["budget"] == 10_000


@pytest.mark.parametrize("label", ["1.10", "2025-01-31", "true", "010", "Adam à 0,5"])
def test_a_label_stays_as_typed(plan_of, label):
    text = f"optimizers:\n  - name: adam\n    label: {label}\nproblems: beale"
    assert plan_of(text)["optimizers"][0]["label"] == label


def test_labels_that_look_alike_are_one_label(plan_of):
    text = "optimizers: {name: adam, only: e\u0301te\u0301 1}\n"
    plan = plan_of(text + "problems: {name: beale, label: \u00e9t\u00e9\u00a01}")
    assert plan["problems"][0]["label"] == "\u00e9t\u00e9 1"


def test_tight_commas_between_whole_numbers_are_lists(plan_of):
    problem = "{name: sphere, dimension: [2,3, 4], bounds: [-5,5], instances: [1,2, 3]}"
    cases = plan_of(f"optimizers: adam\nproblems: {problem}")["problems"]
    assert [(c["upper"], c["instances"]) for c in cases] == [
        ([5] * d, [1, 2, 3]) for d in (2, 3, 4)
    ]


def test_accents_and_spaces_in_paths_from_another_folder(tmp_path, monkeypatch):
    folder = tmp_path / "mes études"
    folder.mkdir()
    (folder / "coût total.py").write_text("def f(x):\n    return 7.0\n")
    suite = "optimizers: adam\nproblems: {name: 'coût total.py:f', label: coût, x0: [1]}"
    (folder / "première suite.yaml").write_text(suite, "utf-8")
    monkeypatch.chdir(tmp_path)
    (cell,) = plan_suite("mes études/première suite.yaml").cells
    assert cell.key == ("adam", "coût", 1)
    assert cell.case.factory.options["function"].load()(None) == 7


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("  - {name: adam", "\t- {name: adam", ":5: this line has a tab"),
        ("name: trial", "```yaml\nname: trial", ":1: this line has a Markdown code fence"),
        (CLEAN, "# nothing yet", "the suite is empty"),
        ("runs: 3", "runs:\u00a03", "no-break space"),
        ("name: adam", "name: adam, restart: \u201cno\u201d", "curly quote"),
        ("0.5", "\u22120.5", "minus sign"),
        ("0.5", "0,5", ":5: 0,5 looks like a decimal comma"),
        ("options: {lr: 0.5}", "grid: {lr: [0,1, 0,5]}", "0,1 looks like a decimal comma"),
        ("options: {lr: 0.5}", "grid: {lr: [0,01]}", "0,01 looks like a decimal comma"),
        ("outside: fail", "bounds: [-5,12, 5,12]", "-5,12 looks like a decimal comma"),
        ("runs: 3", "timeout: 1,5", ":2: 1,5 has a decimal comma"),
        ("10000", "10,000", "no commas"),
        ("10000", "10.000", "10.000, which is ambiguous"),
        ("10000", "1.000*D", "1.000, which is ambiguous"),
        ("10000", "0.5", "use a whole number"),
        ("10000", "9**9**9", "a formula in D"),
        ("10000", "1e300", "from 1 to 1e+12"),
        ("10000", "D^12", "at most 1e+12"),
        ("runs: 3", "timeout: true", "use a number"),
        ("runs: 3", "sucess: &s {regret: 1}", "did you mean 'success'"),
        ("runs: 3", "---\nruns: 3", "second YAML document"),
        ("runs: 3", "runs: !!python/name:os.system", "could not determine a constructor"),
        ("runs: 3", "seed: 2025-13-45", "cannot be read"),
        ("runs: 3", "runs: 1e9", "100000000"),
        ("dimension: 100", "dimension: 10001", "10000"),
        ("dimension: 100", "instances: 1-999999999", "at most 1,000,000"),
        ("runs: 3", "loop: &a [*a]", "holds itself"),
        pytest.param("runs: 3", "deep: " + "[" * 600 + "]" * 600, "nested over 50", id="deep"),
        pytest.param("runs: 3", BOMB, "expand to over 1,000,000", id="aliases"),
        pytest.param("runs: 3", "#" * 2**20, "over 1 MB", id="large"),
    ],
)
def test_the_message_names_the_cause(plan_of, old, new, cause):
    with pytest.raises(InputError) as refusal:
        plan_of(CLEAN.replace(old, new))
    assert cause in str(refusal.value)


def test_text_in_another_encoding_is_refused(plan_of):
    with pytest.raises(InputError, match=r":1: .*save the file as UTF-8"):
        plan_of(CLEAN.replace("trial", "été").encode("cp1252"))


def test_a_budget_is_never_run_as_code(plan_of):
    with pytest.raises(InputError, match="a formula in D"):
        plan_of(CLEAN.replace("10000", "open('made', 'w').write('1')"))
    with pytest.raises(InputError, match="a formula in D"):
        plan_of(CLEAN.replace("10000", "abs(5)"))
