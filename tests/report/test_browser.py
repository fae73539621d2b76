import shutil

import pytest
from playwright.sync_api import sync_playwright

from optarena.report import Report

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and afterwards checks that the page logged nothing and fetched nothing."""
    page, complaints, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    url = (tmp_path / "report.html").as_uri()

    def opened(report):
        report.write(tmp_path)
        page.goto(url)
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        return page

    yield opened
    page.close()
    assert complaints == []
    assert [request for request in requests if not request.startswith("data:")] == [url]


def test_every_chart_is_drawn(visit, any_results):
    page = visit(report := Report(any_results))
    assert page.inner_text("h1") == report.verdict.headline
    assert page.locator(".chart svg").count() == len(report.figures)
    for name, figure in report.figures.items():
        chart = page.locator(f"[data-figure='{name}']")
        if "series" in figure.datasets:
            lines = [line for line in figure.datasets["series"] if set(line["y"]) != {None}]
            paths = chart.locator(".mark-line path").evaluate_all(
                "paths => paths.map(path => path.getAttribute('d'))"
            )
            assert len([path for path in paths if path and "NaN" not in path]) == len(lines)
        else:
            assert chart.locator(".mark-text.role-mark text").count() >= 2


def test_labels_stay_text(visit, sample):
    results = sample("awkward")
    page = visit(Report(results))
    assert sorted(page.locator("#legend button").all_inner_texts()) == sorted(results.optimizers)
    ticks = page.locator("[data-figure=win-matrix] .role-axis-label text").all_text_contents()
    assert set(ticks) == set(results.optimizers)
    assert page.locator("img, th b, button b, figcaption b").count() == 0
    assert "<img src=x> went wrong" in page.inner_text("#failures")
    assert page.title().startswith("</script><b>&_%")


def test_the_legend_highlights_and_a_line_has_a_tooltip(visit, sample):
    page = visit(Report(sample("usual")))
    chart = page.locator("[data-figure=convergence-beale-2-d]")
    page.get_by_role("button", name="adam").click()
    chart.scroll_into_view_if_needed()
    chart.locator(".mark-line path[opacity='0.12']").nth(1).wait_for(state="attached")
    line = chart.locator(".mark-line path[opacity='1']")
    swatch = page.get_by_role("button", name="adam").locator("path")
    assert line.get_attribute("stroke") == swatch.get_attribute("stroke")
    end = "path => path.getPointAtLength(1e9).matrixTransform(path.getScreenCTM())"
    page.mouse.move(*line.evaluate(f"path => (({{x, y}}) => [x, y])(({end})(path))"))
    name, evaluations, regret, _ = page.inner_text("#tooltip").splitlines()
    median = sample("usual").select("adam", "beale").summary()["median_regret"][0]
    assert (name, evaluations) == ("adam", "evaluations: 200")
    assert float(regret.split()[-1]) == pytest.approx(median, rel=0.2)
