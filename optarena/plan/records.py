"""Reads the stored descriptions of problems and optimizers, whichever release wrote them.

A description holds the fields of `Case` or `Entry`, which declare each one's type and default. A
field that a description lacks takes that default. So adding a field is one edit to the class,
provided that its default stands for what the earlier releases did.
"""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from optarena.plan.model import NOT_STORED, Case, Entry, plain

OBSERVED = ("probe", "function", "same_instances", "checkpoints")
"""The fields that describe a problem but are not settings, so that two equal ones may differ."""


def _defaults(kind: type[Case | Entry]) -> dict[str, Any]:
    stored = [field for field in fields(kind) if field.name not in NOT_STORED]
    return {field.name: plain(field.default) for field in stored if field.default is not MISSING}


def upgrade_problem(description: Mapping[str, Any]) -> dict[str, Any]:
    """A description from `Case.describe()` of any release, with the fields that it lacks."""
    name = description["name"]
    inferred = {  # Format 1 lacks these two, and no single default is right for every problem.
        "function": description["label"] if name == "<lambda>" else name,
        "same_instances": {"function", "vectorized"} <= description["options"].keys(),
    }
    return _defaults(Case) | inferred | dict(description)


def upgrade_optimizer(description: Mapping[str, Any]) -> dict[str, Any]:
    """A description from `Entry.describe()` of any release, with the fields that it lacks."""
    return _defaults(Entry) | dict(description)
