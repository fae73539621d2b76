import subprocess
import sys

PART = "from optarena.compiled import inline\n@inline\ndef scale(x):\n    return {} * x\n"
WHOLE = """
from optarena.compiled import jit
from part import scale
@jit
def double(x):
    return scale(x)
print(double(1.0), sum(double.stats.cache_hits.values()))
"""


def test_the_disk_cache_notices_a_change_in_an_inlined_function(tmp_path):
    def call(factor):
        (tmp_path / "part.py").write_text(PART.format(factor))
        command = [sys.executable, "-B", "-c", "import whole"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (tmp_path / "whole.py").write_text(WHOLE)
    assert [call(2), call(2), call(3)] == [["2.0", "0"], ["2.0", "1"], ["3.0", "0"]]
