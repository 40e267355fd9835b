"""A suite's results, and how they differ from earlier ones."""

import difflib
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from ..data import JsonObject, dumps
from ..display.evals import comparison_view, report_view
from ..display.markup import View
from .results import CaseResult, Tally


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """It displays as a table of cases, each of which opens to its runs."""

    spec: str
    model: str
    is_scripted: bool
    planned_runs: int
    cases: list[CaseResult]
    definitions: Mapping[str, JsonObject]
    """Each tool as the model was shown it."""

    @property
    def total(self) -> Tally:
        return Tally([run for case in self.cases for run in case.runs])

    @property
    def pass_rate(self) -> float | None:
        """The share of graded runs that passed. None if no run was graded."""
        return self.total.pass_rate

    @property
    def error(self) -> str | None:
        """Why some runs were not graded, if the model's server failed."""
        errors = dict.fromkeys(run.error for run in self.total.runs if run.error is not None)
        ungraded = f"{self.planned_runs - self.total.graded} of {self.planned_runs} runs could not be graded"
        return f"{ungraded}. {'. '.join(errors)}" if errors else None

    def compare(self, earlier: "Report") -> View:
        """Each case's pass rate beside that in an earlier report, and how the tools' definitions have changed."""
        before, after = ({case.title: case for case in report.cases} for report in (earlier, self))
        pairs = [(title, before.get(title), after.get(title)) for title in {**after, **before}]
        diffs = {
            name: _diff(earlier.definitions.get(name), self.definitions.get(name))
            for name in {**self.definitions, **earlier.definitions}
        }
        models = list(dict.fromkeys([earlier.model_label, self.model_label]))
        return comparison_view(self.spec, " → ".join(models), pairs, {name: d for name, d in diffs.items() if d})

    def records(self) -> list[JsonObject]:
        """One flat row for each case, which is what `dataframe` takes."""
        return [
            {"case": case.title, **case.figures(), "failures": "; ".join(each.message for each, _ in case.failures)}
            for case in self.cases
        ]

    def as_data(self) -> JsonObject:
        cases = [
            {
                "title": case.title,
                "ask": case.ask,
                **case.figures(),
                "runs": [{"outcome": run.outcome, **asdict(run)} for run in case.runs],
            }
            for case in self.cases
        ]
        return {"spec": self.spec, "model": self.model, **self.total.figures(), "error": self.error, "cases": cases}

    @property
    def model_label(self) -> str:
        return "scripted model" if self.is_scripted else self.model

    def _view(self) -> View:
        return report_view(self.spec, self.model_label, self.cases, self.error)

    def __repr__(self) -> str:
        return self._view().text

    def _repr_html_(self) -> str:
        return self._view().bundle()["text/html"]


def _diff(old: JsonObject | None, new: JsonObject | None) -> str:
    before, after = (dumps(each, indent=2).splitlines() if each else [] for each in (old, new))
    return "\n".join(list(difflib.unified_diff(before, after, lineterm="", n=1))[2:])
