import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
INTERNALS = re.compile(r"\b(numba\.(core|np|cpython|extending|experimental)|llvmlite|_nrt)\b")
DOCUMENTED = "from numba.core import event"


def test_one_package_holds_all_use_of_the_internals_of_numba_and_llvm():
    files = [*ROOT.glob("optarena/**/*.py"), *ROOT.glob("plugins/**/*.py")]
    users = [f for f in files if INTERNALS.search(f.read_text("utf-8").replace(DOCUMENTED, ""))]
    assert {file.parent for file in users} == {ROOT / "optarena/compiled/_numba"}
