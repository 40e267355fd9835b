"""The span, the metric and the log line of a call. None of them holds an argument, a result or an error's message.

Names follow OpenTelemetry's conventions for MCP. Until a program or `exporting.py` installs a provider, the
OpenTelemetry API records nothing.
"""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from types import TracebackType

from opentelemetry import context, metrics, propagate, trace

from ..call import Call

log = logging.getLogger("toolspec")

_provider = trace.get_tracer_provider()
_tracer = _provider.get_tracer("toolspec")
_duration = metrics.get_meter("toolspec").create_histogram(
    "mcp.server.operation.duration",
    unit="s",
    description="How long a call took, by whichever way it came in.",
    explicit_bucket_boundaries_advisory=[0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300],
)
_NAME_ATTRIBUTES = {"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name"}


def is_tracing() -> bool:
    """Until a provider is installed, the API's stand-in gives stand-ins. Asking for it would read the environment."""
    global _tracer
    if isinstance(_tracer, trace.ProxyTracer):
        _tracer = _provider.get_tracer("toolspec")
    return not isinstance(_tracer, (trace.ProxyTracer, trace.NoOpTracer))


@contextmanager
def joining_trace(headers: Mapping[str, str]) -> Iterator[None]:
    """Make a request's `traceparent` header the parent of spans, unless the host app has begun a span for it."""
    if trace.get_current_span().get_span_context().is_valid:
        yield
        return
    token = context.attach(propagate.extract(headers))
    try:
        yield
    finally:
        context.detach(token)


@lru_cache(maxsize=4096)
def _described(method: str, name: str | None) -> tuple[str | None, Mapping[str, str]]:
    """A call's name and attributes. A prompt goes by the name that clients know, as it does in the SDK's span."""
    attributes = {"mcp.method.name": method}
    if method == "tools/call":
        attributes["gen_ai.operation.name"] = "execute_tool"
    if name is not None:
        name = name.removeprefix("prompt:") if method == "prompts/get" else name
        attributes[_NAME_ATTRIBUTES.get(method, "toolspec.name")] = name
    return name, attributes


class ObservedCall:
    """A context manager around one call. Set `outcome` to `ok` or an error's code before it ends."""

    __slots__ = ("_attributes", "_call", "_name", "_scope", "_span", "_started", "outcome")

    def __init__(self, call: Call, method: str = "tools/call", *, known: bool = True) -> None:
        """A name that is not `known` is the caller's own text, so it is kept out of names and attributes."""
        self.outcome = "cancelled"
        self._call = call
        self._name, self._attributes = _described(method, call.tool_name if known else None)
        self._span: trace.Span | None = None

    def __enter__(self) -> "ObservedCall":
        if is_tracing():
            self._scope = self._span_scope()
            self._span = self._scope.__enter__()
        self._started = time.perf_counter()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        seconds, call = time.perf_counter() - self._started, self._call
        attributes = {**self._attributes, "toolspec.outcome": self.outcome}
        if failure := self.outcome != "ok":
            attributes["error.type"] = self._error_type()
        _duration.record(seconds, attributes)
        fields: dict[str, object] = {}
        if self._span is not None:
            self._span.set_attributes({**attributes, "toolspec.request.id": call.request_id})
            if failure:
                self._span.set_status(trace.StatusCode.ERROR)
            fields["trace_id"] = trace.format_trace_id(self._span.get_span_context().trace_id)
            self._scope.__exit__(None, None, None)
        if log.isEnabledFor(logging.INFO):
            name = "?" if self._name is None else call.tool_name
            line = {"request_id": call.request_id, "tool": name, "outcome": self.outcome, "ms": round(seconds * 1e3, 1)}
            log.info("request=%s tool=%s outcome=%s ms=%.1f", *line.values(), extra=line | fields)

    def _error_type(self) -> str:
        """By the conventions: `tool_error` for a tool's own failure, and the JSON-RPC code for an unknown tool."""
        if self._attributes["mcp.method.name"] != "tools/call" or self.outcome == "cancelled":
            return self.outcome
        return "-32602" if self._name is None else "tool_error"

    def _span_scope(self) -> AbstractContextManager[trace.Span]:
        """Over MCP the SDK has begun the call's span, and the conventions ask for no second one."""
        method, current = self._attributes["mcp.method.name"], trace.get_current_span()
        if getattr(current, "name", None) in (method, f"{method} {self._name or self._call.tool}"):
            return nullcontext(current)
        operation = self._attributes.get("gen_ai.operation.name", method)
        name = operation if self._name is None else f"{operation} {self._name}"
        return _tracer.start_as_current_span(name)
