"""What is wrong with a spec, and where."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

# The keys and indexes that lead from a spec's root to one of its values.
At = tuple[str | int, ...]


@dataclass(frozen=True, order=True)
class Position:
    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, order=True)
class Problem:
    position: Position
    message: str

    def __str__(self) -> str:
        return f"{self.position}: {printable(self.message)}"


class SpecError(Exception):
    """Everything that is wrong with the specs, in the order of their lines."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


class ProjectError(Exception):
    """Something outside the specs stops the command, such as a missing folder."""


class Problems:
    """Collects a spec's problems, so that one run reports them all."""

    def __init__(self, locate: Callable[[At, bool], Position], found: Iterable[Problem] = ()) -> None:
        self._locate = locate
        self.found = list(found)
        self.warnings: list[Problem] = []

    def add(self, at: At, message: str, *, key: bool = False) -> None:
        """Report the value at a path, or with `key` its name."""
        self.found.append(Problem(self._locate(at, key), message))

    def warn(self, at: At, message: str, *, key: bool = False) -> None:
        """Report something that is valid, but hardly what was meant."""
        self.warnings.append(Problem(self._locate(at, key), f"warning: {message}"))

    def unknown(self, at: At, kind: str, name: str, known: Iterable[str], *, key: bool = False) -> None:
        self.add(at, f"unknown {kind} `{name}`{suggestion(name, known)}", key=key)

    def where(self, at: At) -> Position:
        return self._locate(at, True)

    def __len__(self) -> int:
        return len(self.found)


def printable(text: str) -> str:
    """A spec's own text must not break the line or steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def nearest(name: str, known: Iterable[str]) -> str | None:
    folded = {each.casefold(): each for each in known}
    return next((folded[near] for near in difflib.get_close_matches(name[:200].casefold(), folded, n=1)), None)


def suggestion(name: str, known: Iterable[str]) -> str:
    known = list(known)
    if near := nearest(name, known):
        return f"; did you mean `{near}`?"
    return f"; expected one of {', '.join(known)}" if 0 < len(known) <= 12 else ""


def type_advice(written: object) -> str:
    """What to write for a type that JSON Schema has only as a format."""
    formats = {
        "date": "date",
        "uuid": "uuid",
        "datetime": "date-time",
        "date-time": "date-time",
        "timestamp": "date-time",
    }
    found = formats.get(written.lower()) if isinstance(written, str) else None
    return f"; write `type: string` and `format: {found}`" if found else ""
