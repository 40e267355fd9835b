"""What a refactoring has worked out, and checking it against Pyrefly before it is offered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from codeplane.index.python.mirror import Diagnostic, Mirror
from codeplane.index.python.source import Source
from codeplane.progress import report
from codeplane.text import excerpt
from codeplane.transaction import Change
from generated.codeplane.models import Problem


@dataclass
class Plan:
    summary: str = ""
    changes: list[Change] = field(default_factory=list)
    # The new path of each moved file, and its old one.
    moves: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # The lines on which the old name is known to mean something else.
    namesakes: set[tuple[str, int]] = field(default_factory=set)
    # The old names, whose remaining mentions are listed.
    words: list[str] = field(default_factory=list)

    def flag(self, source: Source, offset: int, message: str) -> None:
        """Note a place that the change may break."""
        self.problems.append(Problem(path=source.path, line=source.position(offset)[0] + 1, message=message))

    def check(self, mirror: Mirror, paths: Sequence[str]) -> None:
        """Add a problem for each error that the changes would cause in these files, or in those that they change."""
        paths = list(dict.fromkeys([*paths, *(change.path for change in self.changes)]))
        paths = [path for path in paths if path.endswith((".py", ".pyi"))]
        report("Checking the result")
        mirror.apply(self.changes)
        after = mirror.diagnostics(paths)
        if not after:
            return
        mirror.apply(self.changes, undo=True)
        destinations = {old: new for new, old in self.moves.items()}
        before = [each._replace(path=destinations.get(each.path, each.path)) for each in mirror.diagnostics(paths)]
        self.add_errors(before, after)

    def add_errors(self, before: list[Diagnostic], after: list[Diagnostic]) -> None:
        flagged = {(problem.path, problem.line) for problem in self.problems}
        self.problems += [
            Problem(path=each.path, line=each.line, message=excerpt(each.message.partition("\n")[0]))
            for each in _added(before, after)
            if (each.path, each.line) not in flagged
        ]


def _added(before: list[Diagnostic], after: list[Diagnostic]) -> list[Diagnostic]:
    """The errors that are new. An old one may have moved to another line, or now quote the new name."""
    for fields in (
        ("path", "line", "kind", "message"),
        ("path", "kind", "message"),
        ("path", "line", "kind"),
        ("path", "kind"),
    ):
        before, after = _unmatched(before, after, fields), _unmatched(after, before, fields)
    return after


def _unmatched(errors: list[Diagnostic], others: list[Diagnostic], fields: Sequence[str]) -> list[Diagnostic]:
    available = Counter(tuple(getattr(other, name) for name in fields) for other in others)
    left = []
    for error in errors:
        key = tuple(getattr(error, name) for name in fields)
        available[key] -= 1
        if available[key] < 0:
            left.append(error)
    return left
