"""Which of some names a user is likely to have meant. A wrong guess is worse than none."""

import re
from collections.abc import Sequence

_SEPARATORS = re.compile(r"[-_. ]")
_NUMBER = re.compile(r"\d[\do]*(?:\.\d+)?")
"""The letter o counts as a zero after a digit, as it is often mistaken for one."""
_MOST_GUESSES = 3


def _letters(name: str) -> str:
    return _SEPARATORS.sub("", name)


def _numbers(name: str) -> list[float]:
    return [float(digits.replace("o", "0")) for digits in _NUMBER.findall(name)]


def _edit_distance(first: str, second: str) -> int:
    """How many letters must be added, dropped, changed, or swapped with a neighbour."""
    table = [[i + j for j in range(len(second) + 1)] for i in range(len(first) + 1)]
    for i, a in enumerate(first, 1):
        for j, b in enumerate(second, 1):
            changed = table[i - 1][j - 1] + int(a != b)
            table[i][j] = min(table[i - 1][j] + 1, table[i][j - 1] + 1, changed)
            if i > 1 and j > 1 and a == second[j - 2] and b == first[i - 2]:
                table[i][j] = min(table[i][j], table[i - 2][j - 2] + 1)
    return table[-1][-1]


def _allowed_typos(first: str, second: str) -> int:
    shorter, longer = sorted((len(first), len(second)))
    if longer >= 9 and first[:1] == second[:1]:
        return 2
    return 1 if longer >= 3 or 0 < shorter < longer else 0


def _difference(word: str, name: str) -> int | None:
    """0 for the same letters, 1 or 2 for as many typos, 3 for a part of a name, or else None."""
    if _numbers(word) and _numbers(name) and _numbers(word) != _numbers(name):
        return None  # another number is another thing, however few letters differ
    written, known = _letters(word), _letters(name)
    if written == known:
        return 0
    allowed = _allowed_typos(written, known)
    near = abs(len(written) - len(known)) <= allowed
    if near and (typos := _edit_distance(written, known)) <= allowed:
        return typos
    shortened = len(written) >= 3 and known.startswith(written)
    qualified = len(name) >= 4 and name in word.split("_")  # as `runs` is in `num_runs`
    return 3 if shortened or qualified else None


def _difference_in_family(word: str, name: str) -> float | None:
    """As `_difference`, for a name such as `scipy.BFGS`, whose family may have been left out."""
    family, dot, member = name.partition(".")
    if not dot or "(" in family:  # the label `adam(lr=0.1)` has no family
        return _difference(word, name)
    if word.startswith(f"{family}."):  # the shared letters are no evidence
        return _difference(word.removeprefix(f"{family}."), member)
    whole, alone = _difference(word, name), _difference(word, member)
    if alone is not None and (whole is None or alone < whole):
        return alone + 0.5  # a missing family is a smaller mistake than a typo
    return whole


def likely_meanings(word: str, names: Sequence[str]) -> list[str]:
    """The names that a word differs from least, if it is close to them and they are few."""
    found = {name: _difference_in_family(word.casefold(), name.casefold()) for name in names}
    scores = {name: score for name, score in found.items() if score is not None}
    least = min(scores.values(), default=0)
    best = [name for name, score in scores.items() if score == least]
    return best if least < 1 or len(best) <= _MOST_GUESSES else []
