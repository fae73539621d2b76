"""The exceptions and signals that cross the boundary between the core, plugins and users."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A suite, file or argument is unusable. The message gives the place, value and remedy."""


class OptionError(InputError):
    """An option is unknown or out of range. The suite reader adds the file and line."""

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
    """The remedy for an unknown name: the closest choice, `otherwise`, or the list of choices."""
    spelling = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(word.casefold(), spelling, n=1):
        return f"did you mean {spelling[close[0]]!r}?"
    if otherwise:
        return otherwise
    return f"use one of: {', '.join(spelling.values())}" if spelling else "remove it"
