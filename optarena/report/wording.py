"""Names and numbers as the report's sentences give them."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """`1 run`, `2,000 runs`."""
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """`a, b and c`, with any past `most` only counted."""
    words = list(dict.fromkeys(names))
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def place_name(place: tuple[str, int]) -> str:
    """A problem with its dimension."""
    return f"{place[0]} {place[1]}-D"


def places(found: Iterable[tuple[str, int]]) -> str:
    """The first few of some problems, by name and dimension."""
    return listed(map(place_name, found), 4)


def percent(share: float) -> str:
    """A share to a tenth of a point, never rounded to none or to all."""
    bounded = min(max(share, 0.001), 0.999) if 0 < share < 1 else share
    return f"{bounded:.1%}"
