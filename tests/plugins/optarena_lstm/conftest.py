import pytest
from click.testing import CliRunner

import optarena
from optarena.cli.main import main
from optarena_lstm.family import digits


@pytest.fixture(scope="session")
def medians():
    """Median digits, with a row for each problem and a column for each optimizer."""

    def run(optimizers, problems, **settings):
        suite = {"seed": 11, "runs": 200, "budget": "15*D"} | settings
        runs = optarena.run(suite | {"optimizers": optimizers, "problems": problems}, jobs=0).runs
        assert set(runs.status) == {"completed"}, runs.message.max()
        runs["digits"] = digits(runs.regret.to_numpy())
        return runs.pivot_table("digits", "problem", "optimizer", "median", observed=True)

    return run


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Run `optarena train ...` in an empty folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(main, ["train", *line.split()], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())

    return run
