"""An agent's run as a timeline of messages, calls and results."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from ..runtime.data import as_text, dumps, loads
from ..runtime.display.markup import View, count, join, tag
from ..runtime.display.values import value_html
from .reloading import loaded_toolsets

if TYPE_CHECKING:
    from agents.result import RunResultBase

# How the Agents SDK begins what it tells a model about a tool that raised.
_SDK_FAILURE = "An error occurred while "


def timeline(run: "RunResultBase") -> View:
    """What `Runner.run` returned, step by step. With the extension loaded, a run displays this way by itself."""
    items: list[Any] = run.to_input_list()
    steps = list(_steps(items))
    agent = run.last_agent
    facts = [count(sum(kind == "call" for kind, _, _ in steps), "tool call")]
    # A real model is not named, since a run doesn't record whether its RunConfig replaced the agent's.
    if type(agent.model).__name__ == "ScriptedModel" or any(item.get("id") == "scripted-message" for item in items):
        facts.insert(0, "scripted model")
    title = tag("div.part", tag("span.title", agent.name), *(tag("span.badge", fact) for fact in facts))
    html = join(title, *(tag(f"div.step.{kind}", tag("div", kind), tag("div", body)) for kind, body, _ in steps))
    lines = [f"{kind:>9}  {text}" for kind, _, text in steps]
    return View(html, "\n".join([f"{agent.name} ({', '.join(facts)})", *lines]))


def _steps(items: list[Any]) -> Iterator[tuple[str, Markup, str]]:
    """Each step's kind, HTML and text. A result follows its own call, also where several calls were made at once."""
    outputs: dict[str, list[Any]] = {}
    for item in items:
        if item.get("type") == "function_call_output":
            outputs.setdefault(item["call_id"], []).append(item["output"])
    for item in items:
        if item.get("type") == "function_call":
            arguments = _arguments(item["arguments"])
            html = join(tag("span.name", item["name"]), tag("span.code", f"({arguments})"))
            yield "call", html, f"{item['name']}({arguments})"
            if outputs.get(item["call_id"]):
                output = _text(outputs[item["call_id"]].pop(0))
                data = _decoded(output)
                html = value_html(data) if isinstance(data, dict | list) else tag("div.text", output)
                yield "failed" if _is_failure(output, data) else "result", html, output
        elif "role" in item:
            text = _text(item.get("content", ""))
            yield item["role"] if item["role"] in ("user", "assistant") else "system", tag("div.text", text), text
        elif item.get("type") != "function_call_output":
            text = _text(item.get("summary", "")) or item.get("type", "")
            yield "other", tag("div.text.faint", text), text


def _is_failure(output: str, data: object) -> bool:
    """A run keeps only what the model read, so a failure is known by the words or the shape that its spec gives it."""
    for toolset in loaded_toolsets().values():
        before, _, after = toolset.envelope.error_sentence("\0").partition("\0")
        if (before or after) and output.startswith(before) and output.endswith(after):
            return True
        if isinstance(data, dict) and toolset.envelope.error_message(data) is not None:
            return True
    return output.startswith(_SDK_FAILURE)


def _arguments(text: str) -> str:
    arguments = _decoded(text)
    if not isinstance(arguments, dict):
        return text
    return ", ".join(f"{name}={dumps(value)}" for name, value in arguments.items())


def _text(content: object) -> str:
    if not isinstance(content, list):
        return as_text(content)
    return "\n".join(part.get("text") or part.get("refusal") or f"[{part.get('type')}]" for part in content)


def _decoded(text: str) -> object:
    try:
        return loads(text)
    except (ValueError, RecursionError):
        return text
