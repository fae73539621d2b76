"""The exceptions and signals that cross the boundary between the core, plugins and users."""

import difflib
from collections.abc import Iterable

from optarena.errors.spelling import likely_meanings

_LONGEST_LIST = 40


class InputError(ValueError):
    """A suite, file or argument is unusable. The message gives the place, value and remedy."""


class OptionError(InputError):
    """As in `OptionError("size", "is 3; use an even number")`. A suite adds its file and line."""

    def __init__(self, option: str, complaint: str) -> None:
        super().__init__(option, complaint)
        self.option = option
        self.complaint = complaint

    def __str__(self) -> str:
        return f"{self.option} {self.complaint}"


class Skip(Exception):
    """Raised by an optimizer that does not apply to a problem; the message becomes the reason."""


class RunEnded(BaseException):
    """Unwinds an optimizer whose run is over. It passes through `except Exception`."""


def suggestion(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The remedy for an unknown `word`: the likely `choices`, else `otherwise`, else them all."""
    names = list(dict.fromkeys(choices))
    if likely := likely_meanings(word, names):
        return f"did you mean {' or '.join(map(repr, likely))}?"
    if otherwise:
        return otherwise
    if len(names) > _LONGEST_LIST:
        examples = difflib.get_close_matches(word, names, n=8, cutoff=0)
        return f"use one of the {len(names)} names, such as: {', '.join(examples)}"
    return f"use one of: {', '.join(names)}" if names else "remove it"
