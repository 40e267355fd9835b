"""What came of one run of a case, and of all its runs."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from ..data import JsonObject, dumps

FailureKind = Literal["wrong_tool", "wrong_arguments", "wrong_order", "forbidden_call", "wrong_end_state"]


@dataclass(frozen=True)
class MadeCall:
    """A call that the model asked for."""

    tool: str
    arguments: object
    """As the tool took them. Those that it refused are as the model sent them."""
    result: str
    """What the model was told."""
    is_valid: bool
    """Whether the caller has such a tool, and it admits these arguments."""
    succeeded: bool

    def __str__(self) -> str:
        return written_call(self.tool, self.arguments)


@dataclass(frozen=True)
class Failure:
    kind: FailureKind
    message: str


@dataclass(frozen=True)
class Run:
    calls: list[MadeCall]
    answer: str
    """The model's last word, or why it gave none."""
    input_tokens: int
    output_tokens: int
    failures: list[Failure] = field(default_factory=list)
    error: str | None = None
    """How the model's server failed. Such a run has neither passed nor failed."""

    @property
    def outcome(self) -> Literal["passed", "failed", "error"]:
        return "error" if self.error is not None else "failed" if self.failures else "passed"


@dataclass(frozen=True)
class Tally:
    """Figures over some runs."""

    runs: list[Run]

    @property
    def passed(self) -> int:
        return sum(run.outcome == "passed" for run in self.runs)

    @property
    def graded(self) -> int:
        """The runs that the model's server saw through."""
        return sum(run.error is None for run in self.runs)

    @property
    def pass_rate(self) -> float | None:
        """The share of graded runs that passed. None if no run was graded."""
        return self.passed / self.graded if self.graded else None

    @property
    def tokens(self) -> int:
        return sum(run.input_tokens + run.output_tokens for run in self.runs)

    def figures(self) -> JsonObject:
        return {
            "passed": self.passed,
            "failed": self.graded - self.passed,
            "errors": len(self.runs) - self.graded,
            "pass_rate": self.pass_rate,
            "input_tokens": sum(run.input_tokens for run in self.runs),
            "output_tokens": sum(run.output_tokens for run in self.runs),
        }


@dataclass(frozen=True)
class CaseResult(Tally):
    title: str
    ask: str

    @property
    def failures(self) -> list[tuple[Failure, int]]:
        """Each failure, with the number of runs that had it. The commonest comes first."""
        return Counter(failure for run in self.runs for failure in dict.fromkeys(run.failures)).most_common()


def written_call(tool: str, arguments: object) -> str:
    if not isinstance(arguments, dict):
        return f"{tool}({arguments})"
    return f"{tool}({', '.join(f'{name}={dumps(value)}' for name, value in arguments.items())})"
