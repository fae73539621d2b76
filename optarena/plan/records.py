"""The stored description of a problem, and how one from an earlier format is brought up to date."""

from collections.abc import Mapping
from typing import Any

OBSERVED = ("probe", "function", "same_instances")
"""The fields that describe a problem but are not settings, so that two equal ones may differ."""


def upgrade_problem(description: Mapping[str, Any]) -> dict[str, Any]:
    """A description from `Case.describe()` of any release, with the fields that it lacks."""
    name = description["name"]
    added_in_format_2 = {
        "function": description["label"] if name == "<lambda>" else name,
        "same_instances": {"function", "vectorized"} <= description["options"].keys(),
        "noisy": False,
        "scored": False,
        "score_draws": 30,
        "probe": None,
    }
    return added_in_format_2 | dict(description)
