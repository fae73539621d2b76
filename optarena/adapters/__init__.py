"""What an optimizer that wraps another library needs."""

from optarena.adapters.ask_tell import from_ask_tell
from optarena.adapters.coordinates import Coordinates
from optarena.adapters.generators import global_generators
from optarena.adapters.objective import Breakdown, LibraryObjective, run_library, step_box
from optarena.adapters.options import keyword_options, refuse_unknown, rehearse, try_options
from optarena.adapters.value_map import LARGEST, ValueMap, power_of_two

__all__ = [
    "LARGEST",
    "Breakdown",
    "Coordinates",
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
