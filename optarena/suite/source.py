"""A suite's raw data, and the line of its file that each value is on."""

import os
import reprlib
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from optarena.errors import InputError, OptionError
from optarena.suite.document import children, parse
from optarena.usercode.state import process

SuiteLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
KeyPath: TypeAlias = tuple[str | int, ...]


def _users_line(error: BaseException) -> str:
    """The last line of the user's own code that an exception passed through."""
    files = {str(module.path) for module in process.code.modules.values()}
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename in files]
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""


@dataclass(frozen=True)
class Source:
    """A suite before validation."""

    data: Any
    file: Path | None = None
    root: Node | None = None
    folder: Path = field(default_factory=Path.cwd)
    """Where the suite's relative paths start. It is absolute, as users' code may call `chdir`."""

    @property
    def anchored(self) -> set[str]:
        """The top-level keys whose lists or mappings hold an anchor."""

        def holds_anchor(node: Node) -> bool:
            return bool(node.anchor) or any(map(holds_anchor, children(node)))

        pairs = self.root.value if isinstance(self.root, MappingNode) else []
        return {str(key.value) for key, value in pairs if children(value) and holds_anchor(value)}

    def _line(self, place: KeyPath) -> int:
        node, line = self.root, 0
        for step in place:
            if isinstance(node, MappingNode) and isinstance(step, str):
                for key, value in node.value:
                    if str(key.value).casefold() == step.casefold():
                        node, line = value, key.start_mark.line
                        break
            elif isinstance(node, SequenceNode) and isinstance(step, int) and node.value[step:]:
                node = node.value[step]
                line = node.start_mark.line
        return line + 1

    def error(self, place: KeyPath, complaint: str) -> InputError:
        """An error of the form `suite.yaml:14: optimizers[2].name <complaint>`."""
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
        where = f"{self.file}:{self._line(place)}: " if self.file else ""
        return InputError(f"{where}{path.removeprefix('.') or 'the suite'} {complaint}")

    @contextmanager
    def blame(self, place: KeyPath, options: KeyPath | None = None) -> Iterator[None]:
        """Report whatever a plugin's or user's code raises as a fault at this place."""
        try:
            yield
        except OptionError as error:
            raise self.error((*(options or place), error.option), error.complaint) from error
        except InputError as error:
            raise self.error(place, f"is refused: {error}") from error
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}{_users_line(error)}"
            raise self.error(place, f"cannot be used: {cause}") from error


def read_source(suite: SuiteLike) -> Source:
    """Parse a suite file, or wrap a dict."""
    if isinstance(suite, Mapping):
        return Source(dict(suite))
    if not isinstance(suite, str | os.PathLike):
        raise InputError(f"the suite is {reprlib.repr(suite)}; give a file's path, or a dict")
    data, root = parse(file := Path(suite).expanduser())
    return Source(data, file, root, file.absolute().parent)
