"""What will fail once a spec is deployed: a retired model, a list without end."""

import importlib.util
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .. import ir
from ..findings import Finding
from . import rules
from .rules import Remark

_SHUTDOWN = re.compile(r'((?:"[^"\s]+",?\s*)+):\s+Announced\s+shutdown\s+date:\s+(\d{4}-\d\d-\d\d)')


def retired_model(package: ir.Package) -> Iterator[Finding]:
    model = package.agent.model if package.agent else None
    if model is not None and model in (dates := _shutdown_dates()):
        message = f"OpenAI gives {dates[model]} as the shutdown of {model}; name another model, or none for the default"
        yield Finding(package.positions.of(("agent", "model")), rules.RETIRED_MODEL, message, package.name)


def unlimited_list(tool: ir.Tool) -> Iterator[Remark]:
    body = tool.body
    if (
        isinstance(body, ir.List)
        and body.reads("rows")
        and not body.page
        and (body.limit is None or body.limit.may_be_absent)
    ):
        remedy = "add `paged: true`" if body.limit is None else "give its limit a default"
        yield Remark(rules.UNLIMITED_LIST, f"may return every row of {body.table.name}; {remedy}", keys=("list",))


@cache
def _shutdown_dates() -> dict[str, str]:
    """By model, as the installed `openai` package documents them. Its source is read, since importing it is slow."""
    package = importlib.util.find_spec("openai")
    if package is None or package.origin is None:
        return {}
    source = Path(package.origin).parent / "types/shared/chat_model.py"
    notices = _SHUTDOWN.findall(source.read_text("utf-8")) if source.is_file() else []
    return {name: date for names, date in notices for name in re.findall(r'"([^"\s,]+)"', names)}
