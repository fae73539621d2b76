import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from optarena.cli.main import main

SPHERE = {"name": "sphere", "shift": False}


class Project:
    """A folder with a suite and the optimizer `dial.py:dial`, driven through the command line."""

    def __init__(self):
        self.count = 0

    def __call__(self, *words, status=0):
        result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
        assert status is None or result.exit_code == status, result.output
        return result

    def suite(self, options=None, file="suite.yaml", **settings):
        optimizer = {"name": "dial.py:dial", "label": "dial", "options": options or {}}
        suite = {"runs": 200, "budget": 10, "optimizers": [optimizer], "problems": [SPHERE]}
        Path(file).write_text(json.dumps(suite | settings))
        return file

    def results(self, options=None, **settings):
        import optarena

        self.count += 1
        optarena.run(self.suite(options, **settings), f"results-{self.count}", jobs=0)
        return f"results-{self.count}"

    def baseline(self, options=None, **settings):
        return self("baseline", self.results(options, **settings), "--out", "base.json").output

    def check(self, options=None, flags=(), status=0, **settings):
        folder = self.results(options, **settings)
        return self("check", folder, "--baseline", "base.json", *flags, status=status)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).with_name("dial.py"), tmp_path)
    return Project()
