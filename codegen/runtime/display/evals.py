"""An eval's cases as a table that opens to each run, and two evals side by side."""

from collections.abc import Iterator, Mapping, Sequence

from markupsafe import Markup

from ..evals.results import CaseResult, Run, Tally
from .markup import View, count, join, table, tag
from .values import value_html

_MOST_RESULT_CHARACTERS = 2000
_HEADINGS = ["Passed", "Case", "Tokens"]
_COLOURS = {"passed": ".good", "failed": ".bad", "error": ".warn"}


def report_view(spec: str, model: str, cases: Sequence[CaseResult], error: str | None) -> View:
    total = Tally([run for case in cases for run in case.runs])
    summary = f"{total.passed} of {count(total.graded, 'run')} passed" if total.graded else "no run was graded"
    facts = [model, summary, count(total.tokens, "token")]
    rows = [tag("tr", tag("td", _badge(case)), tag("td", _opening(case)), tag("td", _tokens(case))) for case in cases]
    html = join(_title(f"Evals of {spec}", facts), error and tag("div.note", error), table(_HEADINGS, rows))
    lines = [f"Evals of {spec}: {', '.join(facts)}"]
    for case in cases:
        lines.append(f"{_score(case):>9}  {case.title}  ({count(case.tokens, 'token')})")
        lines += [f"{'':11}{kind}: {message}" for kind, message in _failures(case)]
    return View(html, "\n".join([*lines, *filter(None, [error])]))


def comparison_view(
    spec: str,
    models: str,
    pairs: Sequence[tuple[str, CaseResult | None, CaseResult | None]],
    diffs: Mapping[str, str],
) -> View:
    """`pairs` has each case's title with its earlier and its later result, and `diffs` each tool that has changed."""
    changes = [_change(before, after) for _, before, after in pairs]
    facts = [models, *(f"{changes.count(word)} {word}" for word in ("better", "worse"))]
    rows, lines = [], [f"Evals of {spec}, compared: {', '.join(facts)}"]
    for (title, before, after), change in zip(pairs, changes, strict=True):
        colour = {"better": ".good", "worse": ".bad"}.get(change)
        label = tag(f"span.badge{colour}", change) if colour else tag("span.faint", change)
        tokens = tag("span.short", f"{_tokens(before)} → {_tokens(after)}")
        cells = (label, _badge(before), _badge(after), _opening(after) if after else title, tokens)
        rows.append(tag("tr", *(tag("td", cell) for cell in cells)))
        lines.append(f"{change:>8}  {_score(before)} → {_score(after)}  {title}")
    edits = [join(tag("div.edit", tag("span.name", name), " changed"), value_html(d)) for name, d in diffs.items()]
    headings = ["Change", "Before", "After", *_HEADINGS[1:]]
    html = join(_title(f"Evals of {spec}, compared", facts), table(headings, rows), *edits)
    return View(html, "\n".join([*lines, *(f"{name} changed:\n{diff}" for name, diff in diffs.items())]))


def _title(text: str, facts: Sequence[str]) -> Markup:
    return tag("div.part", tag("span.title", text), *(tag("span.badge", fact) for fact in facts))


def _score(case: CaseResult | None) -> str:
    return "–" if case is None else f"{case.passed}/{case.graded}" if case.graded else "not run"


def _badge(case: CaseResult | None) -> Markup:
    rate = case.pass_rate if case else None
    colour = "" if rate is None else ".good" if rate == 1 else ".warn" if rate else ".bad"
    return tag(f"span.badge{colour}", _score(case))


def _tokens(case: CaseResult | None) -> str:
    return "–" if case is None else f"{case.tokens:,}"


def _change(before: CaseResult | None, after: CaseResult | None) -> str:
    if before is None or after is None:
        return "new" if before is None else "gone"
    if before.pass_rate is None or after.pass_rate is None:
        return "unknown"
    return (
        "same" if before.pass_rate == after.pass_rate else "better" if after.pass_rate > before.pass_rate else "worse"
    )


def _failures(case: CaseResult) -> Iterator[tuple[str, str]]:
    for failure, times in case.failures:
        yield failure.kind.replace("_", " "), failure.message + (f" ({times} runs)" if times > 1 else "")


def _opening(case: CaseResult) -> Markup:
    """The case's title, which opens to its runs, and under it what went wrong."""
    runs = (_run(number, run, case.ask) for number, run in enumerate(case.runs, 1))
    failures = (tag("div.error", tag("b", kind), " ", message) for kind, message in _failures(case))
    return join(tag("details", tag("summary", case.title), *runs), *failures)


def _run(number: int, run: Run, ask: str) -> Markup:
    steps = [("user", tag("div.text", ask))]
    for call in run.calls:
        result = call.result[:_MOST_RESULT_CHARACTERS] + "…" * (len(call.result) > _MOST_RESULT_CHARACTERS)
        steps.append(("call", tag("span.code", str(call))))
        steps.append(("result" if call.succeeded else "failed", tag("div.text", result)))
    steps.append(("assistant", tag("div.text", run.answer)) if run.error is None else ("failed", tag("div", run.error)))
    kinds = dict.fromkeys(failure.kind.replace("_", " ") for failure in run.failures)
    verdicts = (tag(f"span.badge{_COLOURS[run.outcome]}", word) for word in kinds or [run.outcome])
    return tag(
        "div.run",
        tag("div.part", tag("b", f"Run {number}"), *verdicts),
        *(tag(f"div.step.{kind}", tag("div", kind), tag("div", body)) for kind, body in steps),
    )
