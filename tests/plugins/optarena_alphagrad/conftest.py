import pytest
from click.testing import CliRunner

from optarena.cli.main import main


@pytest.fixture
def train(tmp_path):
    """`train(kind, name, *arguments)`: the file that `optarena train` wrote, or else its words."""

    def run(kind, name, *arguments):
        out = tmp_path / f"{name}.safetensors"
        command = ["train", kind, f"--out={out}", *arguments]
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        assert result.exit_code in (0, 2), result.output
        return " ".join(result.output.split()) if result.exit_code else out

    return run
