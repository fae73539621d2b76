"""Names and numbers as they appear in sentences, in the report, the gate and the terminal."""

from collections.abc import Iterable

from optarena.results.cell import CellKey, Place


def counted(count: int, noun: str) -> str:
    """A count with its noun: `1 run`, `2,000 runs`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[str], most: int = 6) -> str:
    """Distinct names as `a, b and c`. A long list gives the first `most` and counts the rest."""
    words = list(dict.fromkeys(names))
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def place_name(place: Place) -> str:
    """A problem with its dimension."""
    return f"{place[0]} {place[1]}-D"


def cell_name(key: CellKey) -> str:
    """An optimizer on a problem, with its dimension."""
    return f"{key[0]} on {place_name(key[1:])}"


def places(found: Iterable[Place]) -> str:
    """The first few of some problems, by name and dimension."""
    return listed(map(place_name, found), 4)


def percent(share: float) -> str:
    """A share to a tenth of a point. Only exactly 0 and 1 show as 0.0% and 100.0%."""
    bounded = min(max(share, 0.001), 0.999) if 0 < share < 1 else share
    return f"{bounded:.1%}"
