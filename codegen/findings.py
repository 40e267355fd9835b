"""What `lint` and `diff` find, and the three forms in which they print it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from .json_schema.keywords import JsonObject
from .problems import Position, Problem, printable

JSON_VERSION = 1
_ANNOTATIONS = {"error": "error", "breaking": "error", "warning": "warning"}
_MOST_TOOLS = 3


@dataclass(frozen=True, order=True)
class Rule:
    id: str
    level: str
    reason: str


@dataclass(frozen=True, order=True)
class Finding:
    position: Position
    rule: Rule
    message: str
    spec: str
    tools: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        more = f" and {len(self.tools) - _MOST_TOOLS} more" if len(self.tools) > _MOST_TOOLS else ""
        return f"{', '.join(self.tools[:_MOST_TOOLS])}{more}: {self.message}" if self.tools else self.message

    def as_text(self) -> str:
        return str(Problem(self.position, f"{self.rule.level}: {self.sentence} [{self.rule.id}]"))

    def as_json(self) -> JsonObject:
        return {
            "rule": self.rule.id,
            "level": self.rule.level,
            "file": self.position.file,
            "line": self.position.line,
            "column": self.position.column,
            "spec": self.spec,
            "tools": list(self.tools),
            "message": self.message,
            "reason": self.rule.reason,
        }

    def as_annotation(self) -> str:
        """A workflow command of GitHub Actions."""
        file = _escaped(_from_repository(self.position.file)).replace(":", "%3A").replace(",", "%2C")
        place = f"file={file},line={self.position.line},col={self.position.column},title={self.rule.id}"
        text = _escaped(f"{printable(self.sentence)}\n{self.rule.reason}")
        return f"::{_ANNOTATIONS.get(self.rule.level, 'notice')} {place}::{text}"


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """In the order of their lines. What several tools get from one line of a spec is said once."""
    tools: dict[Finding, dict[str, None]] = {}
    for finding in findings:
        tools.setdefault(replace(finding, tools=()), {}).update(dict.fromkeys(finding.tools))
    return sorted(replace(finding, tools=tuple(names)) for finding, names in tools.items())


def tally(findings: Iterable[Finding], levels: Sequence[str]) -> dict[str, int]:
    counts = Counter(finding.rule.level for finding in findings)
    return {level: counts[level] for level in levels}


def report_options(rules: Sequence[Rule]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`--specs`, `--format` and `--rules`."""

    def list_rules(context: click.Context, _: click.Parameter, wanted: bool) -> None:
        if wanted:
            width = max(len(rule.id) for rule in rules)
            click.echo("\n".join(f"{rule.id:<{width}}  {rule.level:<10}  {rule.reason}" for rule in rules))
            context.exit()

    specs = click.option(
        "--specs", type=click.Path(file_okay=False, path_type=Path), help="The folder of specs. Default: specs."
    )
    form = click.option(
        "--format", "form", type=click.Choice(["text", "json", "github"]), default="text", help="Default: text."
    )
    listing = click.option(
        "--rules", is_flag=True, is_eager=True, expose_value=False, callback=list_rules, help="List the rules and exit."
    )
    return lambda function: specs(form(listing(function)))


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _from_repository(file: str) -> str:
    """GitHub reads a path from the repository's root, wherever the step ran."""
    path = Path(file).resolve()
    root = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    return (path.relative_to(root) if root else Path(file)).as_posix()
