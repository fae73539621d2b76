"""Parses a suite file's YAML, and refuses what is too large or would be silently misread."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from optarena.errors import InputError

MAX_BYTES = 2**20
MAX_VALUES = 10**6
"""An alias counts as all the values that it stands for."""
MAX_DEPTH = 50

_TEXT_KEYS = ("name", "label", "only", "optimizer", "problem")
_LIST_KEYS = ("instances", "dimension")
_COUNT_KEYS = ("budget", "runs", "dimension", "seed", "gradient_cost")
_COMMA_NUMBER = re.compile(r"[-+]?\d[\d.]*(,\d+)+(\.\d+)?([eE][-+]?\d+)?")
_WHOLE_PART, _FRACTION = re.compile(r"[-+]?\d+"), re.compile(r"\d+([eE][-+]?\d+)?")
_DOTTED_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}(\.\d{3})+(?![\deE])")
_LOOKALIKES = {
    "\u00a0": "a no-break space; type a plain space",
    "\u2212": "a typographic minus sign; type a plain -",
    **dict.fromkeys("\u2018\u2019\u201c\u201d", 'a curly quote; type a plain "'),
}
_FORBIDDEN = {
    "\t": "a tab, which YAML forbids; use spaces",
    "```": "a Markdown code fence; delete it",
    **_LOOKALIKES,
}
_NO_COMMAS = "write a number with a decimal point and no commas, and a list as [1, 2]"


def _fault(node: Node, problem: str) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def children(node: Node) -> list[Node]:
    """A list's items, or a mapping's keys and values in turn."""
    if isinstance(node, MappingNode):
        return [part for pair in node.value for part in pair]
    return list(node.value) if isinstance(node, SequenceNode) else []


def _size(node: Node, sizes: dict[int, int], depth: int = 0) -> int:
    if depth > MAX_DEPTH:
        raise _fault(node, f"this is nested over {MAX_DEPTH} deep, or holds itself; flatten it")
    if id(node) not in sizes:
        sizes[id(node)] = 1 + sum(_size(child, sizes, depth + 1) for child in children(node))
    if sizes[id(node)] > MAX_VALUES:
        raise _fault(node, f"the aliases here expand to over {MAX_VALUES:,} values; use fewer")
    return sizes[id(node)]


def _keyed(node: Node, key: str, seen: set[int]) -> Iterator[tuple[str, Node]]:
    """Each node once, with the suite's key above it. An option's name does not count as a key."""
    if id(node) not in seen:
        seen.add(id(node))
        yield key, node
        for name, value in node.value if isinstance(node, MappingNode) else ():
            yield "", name
            inner = key if key in ("options", "grid") else str(name.value).casefold()
            yield from _keyed(value, inner, seen)
        for item in node.value if isinstance(node, SequenceNode) else ():
            yield from _keyed(item, key, seen)


def _check_commas(node: Node) -> None:
    """In brackets, YAML reads the decimal comma of `0,5` as the end of one item."""
    pairs = list(pairwise(children(node)))
    gaps = [after.start_mark.index - before.end_mark.index for before, after in pairs]
    for (before, after), gap in zip(pairs, gaps, strict=True):
        plain = all(isinstance(part, ScalarNode) and not part.style for part in (before, after))
        if not (gap == 1 and plain and _WHOLE_PART.fullmatch(before.value)):
            continue
        # [0,5] is a pair of numbers; {a: 0,5}, [0,5, 1,5] and [0,05] are not.
        odd = isinstance(node, MappingNode) or max(gaps) > 1 or re.match(r"0\d", after.value)
        if odd and _FRACTION.fullmatch(after.value):
            number = f"{before.value},{after.value}"
            raise _fault(before, f"{number} looks like a decimal comma; {_NO_COMMAS}")


def _check_scalar(key: str, node: ScalarNode) -> None:
    text = node.value
    if key in _TEXT_KEYS:
        if node.tag != "tag:yaml.org,2002:null":  # A label such as 1.10 stays as typed.
            node.tag = "tag:yaml.org,2002:str"
    elif key in _COUNT_KEYS and (dotted := _DOTTED_THOUSANDS.search(text)):
        raise _fault(node, f"{key} has {dotted[0]}, which is ambiguous; write digits alone")
    elif node.style:
        return
    elif ":" in text and (not key or text.startswith("name:")):
        raise _fault(node, f"{text!r} has no space after its colon; add one")
    elif key != "instances" and _COMMA_NUMBER.fullmatch(text):
        raise _fault(node, f"{text} has a decimal comma or a separator; {_NO_COMMAS}")
    elif cause := _LOOKALIKES.get(text[:1]) or (not key and _LOOKALIKES.get(text[-1:])):
        raise _fault(node, f"{text!r} has {cause}")


def _check(root: Node) -> None:
    _size(root, {})
    for key, node in _keyed(root, "", set()):
        if isinstance(node, ScalarNode):
            _check_scalar(key, node)
        elif getattr(node, "flow_style", False) and key not in _LIST_KEYS:
            _check_commas(node)


def _explain(error: MarkedYAMLError, data: bytes) -> str:
    """The line and the cause. The parser often stops just after the line that is at fault."""
    line = error.problem_mark.line if error.problem_mark else 0
    if type(error) is MarkedYAMLError:
        return f"{line + 1}: {error.problem}"
    if isinstance(error, DuplicateKeyError):
        return f"{line + 1}: {error.problem}; keep one of the two"
    lines = data.decode(errors="replace").splitlines()
    for number in (line, line - 1):
        text = "".join(lines[number : number + 1]).partition("#")[0]
        for character, cause in _FORBIDDEN.items():
            if character in text:
                return f"{number + 1}: this line has {cause}"
    context = f"{error.context}: " if error.context else ""
    remedy = "check the indentation and brackets, and quote text that starts with * or holds `: `"
    return f"{line + 1}: {context}{error.problem}; {remedy}"


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        remedy = "give the path of a suite file, or write one with `optarena init`"
        raise InputError(f"{file}: {error.strerror}; {remedy}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{file} is over {MAX_BYTES >> 20} MB; shorten it with globs and grids")
    return data


def parse(file: Path) -> tuple[Any, Node | None]:
    """A file's data, and its tree of nodes, which know their lines."""
    data, yaml = _read(file), YAML(typ="safe", pure=True)
    try:
        roots = [root for root in yaml.compose_all(data) if root.value != ""]
        if not roots:
            return None, None
        if len(roots) > 1:
            raise _fault(roots[1], "a second YAML document begins; keep one suite to a file")
        _check(roots[0])
        return yaml.constructor.construct_document(roots[0]), roots[0]
    except MarkedYAMLError as error:
        raise InputError(f"{file}:{_explain(error, data)}") from None
    except ReaderError as error:
        line = data[: error.position].count(b"\n") + 1
        cause = f"this is not UTF-8 text ({error.reason})"
        raise InputError(f"{file}:{line}: {cause}; save the file as UTF-8") from None
    except RecursionError:
        raise InputError(f"{file} is nested over {MAX_DEPTH} deep; flatten it") from None
    except (YAMLError, ValueError, TypeError) as error:  # such as month 13
        raise InputError(f"{file}: a value cannot be read: {error}; put it in quotes") from None
