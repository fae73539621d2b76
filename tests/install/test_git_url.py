"""The last commit installs from a git URL. CI runs the same checks on a wheel."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_a_clean_install_from_a_git_url(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path], check=True)
    subprocess.run([tmp_path / ".ci/wheel", f"git+{tmp_path.as_uri()}"], check=True)
