"""What an optimizer that wraps another library needs. docs/adapters.md is the guide."""

from optarena.adapters.ask_tell import from_ask_tell
from optarena.adapters.callback import GuardedCallback
from optarena.adapters.coordinates import Coordinates
from optarena.adapters.generators import global_generators
from optarena.adapters.objective import Breakdown, LibraryObjective, run_library, step_box
from optarena.adapters.options import keyword_options, refuse_unknown, rehearse, try_options
from optarena.adapters.value_map import LARGEST, ValueMap, power_of_two
from optarena.usercode.references import CodeRef

__all__ = [
    "LARGEST",
    "Breakdown",
    "CodeRef",
    "Coordinates",
    "GuardedCallback",
    "LibraryObjective",
    "ValueMap",
    "from_ask_tell",
    "global_generators",
    "keyword_options",
    "power_of_two",
    "refuse_unknown",
    "rehearse",
    "run_library",
    "step_box",
    "try_options",
]
