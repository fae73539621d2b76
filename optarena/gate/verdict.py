"""The gate's verdict, and its three forms: text, Markdown and JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias
from xml.etree import ElementTree

from optarena.results import CellKey
from optarena.results.wording import cell_name, counted

Kind: TypeAlias = Literal["failed", "improved", "unguarded"]

_KINDS: tuple[Kind, ...] = ("failed", "improved", "unguarded")
_MOST_LISTED = {"failed": 2000, "improved": 40, "unguarded": 40}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Finding:
    """What the gate found in a cell or, with no `key`, in an optimizer or the whole suite."""

    kind: Kind
    key: CellKey | None
    check: str
    """success, evaluations, value, floor, error, timeout, skipped, missing, new or objective."""
    text: str
    replay: str = ""
    """The command that repeats one run that got worse."""
    optimizer: str = ""
    """The optimizer whose cells were pooled, if the finding is about them all."""

    @property
    def subject(self) -> str:
        """The cell or cells, in words."""
        if self.optimizer:
            return f"{self.optimizer}, pooled"
        return cell_name(self.key) if self.key else "the suite"


def _escaped(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return re.sub(r"[\\`*_\[\]<>|&~#$@!]", r"\\\g<0>", " ".join(text.split()))


def _fenced(lines: Sequence[str]) -> str:
    code = "\n".join(lines)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
    return f"{fence}sh\n{code}\n{fence}"


@dataclass(frozen=True)
class Verdict:
    """What the gate found. It is true if the gate passed."""

    suite: str
    guarded: Sequence[CellKey]
    """The cells that a baseline or a floor covers."""
    findings: Sequence[Finding]
    notes: Sequence[str] = ()

    def of_kind(self, kind: Kind) -> list[Finding]:
        """The findings that failed, improved or are unguarded."""
        return [finding for finding in self.findings if finding.kind == kind]

    @property
    def passed(self) -> bool:
        """Whether nothing failed."""
        return not self.of_kind("failed")

    def __bool__(self) -> bool:
        return self.passed

    @property
    def headline(self) -> str:
        """The verdict in one line."""
        counts = {kind: len({f.key for f in self.of_kind(kind) if f.key}) for kind in _KINDS}
        parts = [f"{counted(len(self.guarded), 'cell')} checked"]
        parts += [f"{count:,} {kind}" for kind, count in counts.items() if count]
        if pooled := len({f.optimizer for f in self.of_kind("failed") if f.optimizer}):
            parts.append(f"{counted(pooled, 'optimizer')} worse over several cells")
        return f"Gate {'passed' if self.passed else 'FAILED'}: {', '.join(parts)}"

    def _sections(self) -> Iterator[tuple[str, list[Finding], list[str]]]:
        for kind in _KINDS:
            if found := self.of_kind(kind):
                more = len(found) - _MOST_LISTED[kind]
                rest = [f"and {more:,} more"] if more > 0 else []
                yield kind.title(), found[: _MOST_LISTED[kind]], rest

    def __str__(self) -> str:
        lines = []
        for title, findings, rest in self._sections():
            lines.append(title)
            for finding in findings:
                lines.append(f"  {finding.subject}: {finding.text}")
                if finding.replay:
                    lines.append(f"    replay: {finding.replay}")
            lines += [f"  {line}" for line in rest]
        return "\n".join([*lines, *self.notes, self.headline])

    def markdown(self) -> str:
        """The verdict for a job summary or a comment on a pull request."""
        blocks = [f"## {_escaped(self.suite)}: {self.headline}"]
        for title, findings, rest in self._sections():
            rows = [f"| {_escaped(f.subject)} | {_escaped(f.text)} |" for f in findings]
            blocks += [f"### {title}", "\n".join(["| Cell | Finding |", "|---|---|", *rows]), *rest]
            if replays := list(dict.fromkeys(f.replay for f in findings if f.replay)):
                blocks += ["Replay a run that got worse:", _fenced(replays)]
        return "\n\n".join([*blocks, *map(_escaped, self.notes)]) + "\n"

    def junit(self) -> str:
        """A test case for each cell and each pooled finding. An unguarded cell is skipped."""
        cases: dict[tuple[str, str], list[Finding]] = {
            (key[0], cell_name(key)): [] for key in self.guarded
        }
        guarded = set(cases)
        for finding in self.findings:
            optimizer = finding.key[0] if finding.key else finding.optimizer
            cases.setdefault((optimizer, finding.subject), []).append(finding)
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", name=self.suite, errors="0")
        for (optimizer, name), findings in cases.items():
            group = f"{self.suite}.{optimizer}" if optimizer else self.suite
            case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
            text = "\n".join(f"{f.text}\n{f.replay}".strip() for f in findings)
            if failed := [f for f in findings if f.kind == "failed"]:
                details = {"message": failed[0].text, "type": failed[0].check}
                ElementTree.SubElement(case, "failure", details).text = text
            elif (optimizer, name) not in guarded and findings[0].key:
                ElementTree.SubElement(case, "skipped", message=text)
            elif text:
                ElementTree.SubElement(case, "system-out").text = text
        for total, path in {"tests": ".", "failures": "failure", "skipped": "skipped"}.items():
            suite.set(total, str(len(suite.findall(f"testcase/{path}"))))
        ElementTree.SubElement(suite, "system-out").text = "\n".join([*self.notes, self.headline])
        ElementTree.indent(root)
        body = _CONTROLS.sub("\ufffd", ElementTree.tostring(root, "unicode"))
        return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'
