import base64
import csv
import errno
import io
import os
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from PIL import Image

import optarena
from optarena import analysis
from optarena.cli.main import main
from optarena.report import Report, write_report
from optarena.report.notes import notes
from optarena.results import Results


@pytest.mark.parametrize(
    ("name", "headline", "sentence"),
    [
        ("usual", "bfgs leads", "better than random-search and adam on every problem"),
        ("one of each", "random-search is the only optimizer that ran", "1 run on 1 problem"),
        ("no optimum", "bfgs ranks first, but is not significantly", "No optimum is known"),
        ("awkward", "tie for first place", "No run succeeded"),
        ("all failed", "Every run failed", "causes"),
        ("nothing shared", "There is no overall ranking", "problem by problem"),
        ("one narrow", "bb2", "bfgs ran too few of the problems"),
        ("nothing ran", "There are no runs to compare", ""),
    ],
)
def test_the_verdict(sample, name, headline, sentence):
    verdict = Report(sample(name)).verdict
    assert headline in verdict.headline and sentence in " ".join(verdict.sentences)


def test_an_optimizer_on_few_problems_changes_no_overall_figure(sample):
    results = sample("one narrow")
    without = results.select(optimizers=["adam", "bb2"])
    assert results.unranked == ["bfgs"]
    assert results.ranking().iloc[:, [0, 1, 3]].to_numpy().tolist() == [
        ["bb2", 1, 3],
        ["adam", 2, 3],
    ]
    for name in ("mean_ranks", "runtime_ecdf", "success_curve", "data_profile"):
        assert getattr(analysis, name)(results).equals(getattr(analysis, name)(without))


def two_sided(runs):
    """bfgs wins on the smooth problems, and random search on Ackley."""
    suite = {"runs": runs, "optimizers": ["bfgs", "random-search"]}
    return Report(optarena.run(suite | {"problems": ["beale", "sphere", "ackley"]}, jobs=0))


def test_a_leader_that_loses_somewhere_is_not_said_to_lead():
    verdict = two_sided(40).verdict
    assert verdict.headline == "bfgs ranks first, but random-search beats it on 1 of 3 problems"
    assert "worse than random-search on 1 of 3 problems, and better on 2." in str(verdict)


@pytest.mark.parametrize(
    ("stop", "regret", "bold"),
    [(False, 1e-3, [True, True]), (True, 1e-3, [False, False]), (True, 1e-8, [False, True])],
)
def test_overshooting_a_stop_is_not_marked_best(stop, regret, bold):
    suite = {"runs": 5, "optimizers": ["bfgs", "random-search"], "problems": "sphere"}
    suite |= {"stop_at_success": stop, "success": {"regret": regret}}
    tables = Report(optarena.run(suite, jobs=0)).tables
    assert [tables[name].rows[0][1].best for name in ("digits", "aocc")] == bold


def test_too_few_runs_are_not_taken_for_no_difference():
    report = two_sided(5)
    assert "The runs are too few to show a difference from random-search" in str(report.verdict)
    assert "too few" in report.figures["win-matrix"].note


def test_the_notes_say_what_is_uneven(sample):
    found = notes(sample("usual"))
    assert "bfgs and adam asked for them; random-search did not" in found["Gradients"]
    assert "cost nothing" in found["Gradients"]
    assert "textbook place on sphere 2-D." in found["Unshifted optima"]
    assert "picky was skipped on bowl 2-D: not my kind" in notes(sample("no optimum"))["Skipped"]
    assert "finite differences" in notes(sample("no optimum"))["Gradients"]
    assert "adam was not run on beale" in notes(sample("nothing shared"))["Skipped"]
    assert "4 runs of crash" in notes(sample("awkward"))["Failed runs"]


def test_options_restarts_and_divergence_are_noted():
    wild = {"name": "adam", "options": {"lr": 1e3}}
    problem = {"name": "beale", "outside": "fail"}
    suite = {"runs": 3, "optimizers": [{"name": "bfgs", "restart": True}, wild, "scipy.Powell"]}
    found = notes(optarena.run(suite | {"problems": [problem]}, jobs=0))
    assert "sets options for adam. " in found["Options"]
    assert "restarts bfgs after" in found["Restarts"]
    assert "3 runs of adam" in found["Diverged runs"]


def test_an_optimizer_that_gives_up_is_named():
    def hasty(run):
        run.evaluate(run.rng.uniform(run.lower, run.upper, (50, 2)))

    suite = {"runs": 2, "optimizers": [hasty, "random-search"], "problems": "beale"}
    assert "hasty left 75.0% in" in notes(optarena.run(suite, jobs=0))["Unused budget"]


@pytest.mark.parametrize("step", [1, 7, 1000])
def test_partial_results_say_so(sample, step):
    whole = sample("usual")
    rows = np.arange(170)[step - 1 :: step]
    page = Report(Results(whole._table.take(rows), whole.manifest | {"complete": False})).html()
    assert f"Partial results.</b> {len(rows)} of the 180 runs" in page
    assert "Partial results" not in Report(whole).html()


def test_ten_times_the_runs_make_no_larger_page():
    suite = {"optimizers": ["bfgs", "random-search"], "problems": ["beale", "ackley"]}
    pages = [Report(optarena.run(suite | {"runs": n}, jobs=0)).html() for n in (100, 1000)]
    assert len(pages[1]) - len(pages[0]) < 2000


def test_each_kind_of_chart_is_valid_vega_lite(sample):
    figures = [f for name in ("usual", "no optimum") for f in Report(sample(name)).figures.values()]
    kinds = {(f.section, str(f.template.get("usermeta")), *f.datasets): f for f in figures}
    assert len(kinds) >= 9
    for figure in kinds.values():
        assert figure.chart().to_dict(validate=False)["datasets"] == figure.datasets


def test_a_short_budget_is_drawn_as_digits_with_ten_d_marked(sample):
    figure = Report(sample("usual")).figures["convergence-sphere-2-d"]
    assert figure.datasets["marks"] == [{"x": 20}]
    assert "digits" in figure.svg and "10·D" in figure.svg


def test_a_saved_figure_has_its_legend_as_text(sample, tmp_path):
    results = sample("awkward")
    written = Report(results).write_figures(tmp_path, "svg")
    assert {path.parent for path in written} == {tmp_path}
    for path in written:
        texts = " ".join(ElementTree.parse(path).getroot().itertext())
        assert all(label in texts for label in results.optimizers if label != "crash"), path.name


def test_a_saved_legend_names_only_what_is_drawn(sample):
    svg = Report(sample("nothing shared")).figures["convergence-beale-2-d"].svg
    texts = list(ElementTree.fromstring(svg).itertext())
    assert "bfgs" in texts and "adam" not in texts


@pytest.mark.parametrize("problem", [{"name": "sphere", "rotate": True}, {"name": "bbob.f1"}])
def test_the_landscape_is_darkest_at_the_optimum_of_run_0(problem):
    problem = problem | {"instances": "7-9", "noise": 1e-9}
    suite = {"seed": 5, "runs": 2, "optimizers": "bfgs", "problems": [problem]}
    results = optarena.run(suite, jobs=0)
    figure = Report(results).figures[f"trajectory-{problem['name'].replace('.', '-')}-2-d"]
    png = base64.b64decode(figure.datasets["landscape"][0]["url"].partition(",")[2])
    grey = np.asarray(Image.open(io.BytesIO(png)).convert("L"))
    down, across = (np.argwhere(grey == grey.min()).mean(axis=0) + 0.5) / len(grey)
    left, right, bottom, top = figure.params["box"]
    darkest = [left + across * (right - left), top - down * (top - bottom)]
    assert darkest == pytest.approx(results.runs["best_x"][0], abs=0.1)
    assert darkest == pytest.approx(list(figure.datasets["optimum"][0].values()), abs=0.1)


def test_a_restarted_path_is_marked_at_its_answer():
    suite = {"runs": 1, "optimizers": [{"name": "bfgs", "restart": True}], "problems": "ackley"}
    results = optarena.run(suite, jobs=0)
    (line,) = Report(results).figures["trajectory-ackley-2-d"].datasets["series"]
    assert line["end"] == pytest.approx(results.runs["best_x"][0], abs=0.01)
    assert line["end"] != pytest.approx([line["x"][-1], line["y"][-1]], abs=0.5)


def test_a_users_function_is_not_called():
    calls = []
    problem = {"name": lambda x: calls.append(x) or x @ x, "label": "mine", "x0": [1, 1]}
    results = optarena.run({"runs": 1, "optimizers": "bfgs", "problems": [problem]}, jobs=0)
    calls.clear()
    datasets = Report(results).figures["trajectory-mine-2-d"].datasets
    assert datasets["series"] and not datasets["landscape"] and not calls


def test_labels_stay_text_in_markdown(sample):
    table = Report(sample("awkward")).tables["success"]
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(table.markdown())
    parsed = ElementTree.fromstring(f"<div>{html}</div>")
    assert [cell.text for cell in parsed.iter("th")] == table.header
    assert next(parsed.iter("td")).text == "</script><b>&_% 2-D"


def test_labels_stay_text_in_latex(sample):
    table = Report(sample("awkward")).tables["wins"]
    rows = [line for line in table.latex().splitlines() if line.endswith(r"\\")]
    assert r"\textless{}/script\textgreater{}\textless{}b\textgreater{}\&\_\%" in rows[0]
    for row in rows:
        bare = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[][*]\}", "", row.removesuffix(r"\\"))
        assert bare.count("&") == len(table.header) - 1
        assert not set(bare) & set("\\%$#_{}~^<>|[")


def test_a_formula_stays_text_in_csv(sample, tmp_path):
    for path in Report(sample("awkward")).write_tables(tmp_path, ["csv"]):
        with path.open(newline="", encoding="utf-8") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert "'=1+1" in cells and "=1+1" not in cells


def invoke(*words):
    return CliRunner().invoke(main, ["report", *map(str, words)])


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suites = ({"runs": 8, "optimizers": name, "problems": "beale"} for name in ("bfgs", "adam"))
    return [optarena.run(suite, out=suite["optimizers"], jobs=0).folder for suite in suites]


def test_the_command_writes_every_format(folders):
    done = invoke(folders[0], "--figures", "all", "--tables", "tex, MD,csv")
    assert done.exit_code == 0 and (folders[0] / "report.html").exists()
    for suffix, opening in {"pdf": b"%PDF", "png": b"\x89PNG", "svg": b"<svg"}.items():
        files = list(folders[0].glob(f"figures/*.{suffix}"))
        assert len(files) == 4 and all(file.read_bytes().startswith(opening) for file in files)
    assert {file.suffix for file in folders[0].glob("tables/success.*")} == {".tex", ".md", ".csv"}


def test_a_merged_report_replaces_neither_folders_own(folders, tmp_path):
    own = write_report(optarena.load(folders[0]))
    before, done = own.read_bytes(), invoke(*folders)
    (page,) = tmp_path.glob("results/merged-*/report.html")
    assert done.exit_code == 0 and own.read_bytes() == before
    assert "Of 2 optimizers" in page.read_text("utf-8")


def test_bad_input_is_refused(folders):
    for words, complaint in [
        (["nowhere"], "not a results folder"),
        ([folders[0], "--figures", "pfd"], "did you mean 'pdf'"),
        ([folders[0], "--out", folders[0] / "manifest.json"], "cannot write"),
    ]:
        done = invoke(*words)
        assert done.exit_code == 2 and complaint in done.output


def test_a_full_disk_leaves_the_old_page(tmp_path, monkeypatch):
    results = optarena.run({"optimizers": ["bfgs"], "problems": ["beale"], "runs": 2}, jobs=0)
    (page := tmp_path / "report.html").write_text("old")

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(optarena.InputError, match="No space left"):
        write_report(results, tmp_path)
    assert page.read_text() == "old"
