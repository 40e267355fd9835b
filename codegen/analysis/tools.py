"""One tool: its input, its body, its response and its names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .. import ir
from ..json_schema.keywords import JsonObject, object_of, split_root
from ..naming import METHODS, snake
from ..problems import At
from ..runtime.auth.policy import KEY_PARAMETER
from ..spec import language
from ..spec.loading import Source
from .bodies import KINDS, kind_of
from .bodies.kind import BodyKind
from .context import BodyContext, SpecContext
from .definitions import mcp_definition
from .envelope import Envelopes, message
from .examples import check_examples
from .expressions import Reported
from .inputs import Inputs, with_idempotency_key
from .names import class_stem, python_name
from .policies import check_policy
from .unused import warn_of_unused_parameters

_PAGINATION: JsonObject = {
    "type": "object",
    "properties": {"next_cursor": {"type": ["string", "null"]}, "total_estimate": {"type": ["integer", "null"]}},
}
# The keys of a tool that go with only some kinds of body.
_BODY_OPTIONS = ("returns", "paged", "all_rows", "message")


CompleteInput = Callable[[JsonObject], JsonObject]


@dataclass(frozen=True)
class Subject:
    """What is being analysed: a tool, or a resource or prompt, which has no `common` parameters and no envelope."""

    at: At
    name: str
    """The name by which logs and the audit trail know it."""
    kind: BodyKind
    body: object
    """What the spec writes under the body's key."""
    complete_input: CompleteInput = dict

    @property
    def is_tool(self) -> bool:
        return self.at[0] == "tools"


@dataclass(frozen=True)
class _Response:
    result: JsonObject | None
    """What the body gives, and `schema` is that in its envelope."""
    result_type: ir.Type
    schema: JsonObject | None
    type: ir.Type


class Tools:
    def __init__(self, spec: SpecContext, envelopes: Envelopes) -> None:
        self._spec = spec
        self._envelopes = envelopes
        self._inputs = Inputs(spec.resolver)

    def analyse(self, name: str, written: language.Tool) -> ir.Tool:
        """Raises Reported if the spec has problems."""
        at: At = ("tools", name)
        return self.analyse_as(Subject(at, name, *one_body(written, at, self._spec.source)), written)

    def analyse_as(self, subject: Subject, written: language.Tool) -> ir.Tool:
        spec, source = self._spec, self._spec.source
        at, name, kind, written_body = subject.at, subject.name, subject.kind, subject.body
        stem, function = class_stem(name, written), python_name(name, written)
        schema = self._inputs.schema(written, at, kind.column_use, with_common=subject.is_tool)
        output = None if written.output is None else spec.resolver.resolve(written.output, (*at, "output"), "output")
        if schema is None:
            raise Reported
        if kind.complete_input is not None:
            schema = kind.complete_input(written_body, schema, (*at, kind.key), spec)
        schema = subject.complete_input(schema)
        published = with_idempotency_key(schema, at, spec.problems) if written.once else schema
        model = spec.models.model_of(published, f"{stem}Input")
        own_fields = tuple(each for each in model.fields if not written.once or each.key != KEY_PARAMETER)
        context = BodyContext(
            spec=spec,
            at=(*at, kind.key),
            name=str(at[1]),
            python_name=function,
            input=replace(model, fields=own_fields),
            input_schema=schema,
            output=output,
            returns=written.returns,
            all_rows=written.all_rows,
            paged=written.paged,
        )
        try:
            body = kind.analyse(written_body, context)
        except Reported:
            self._check_examples_alone(written, published, output, stem, at)
            raise
        if written.output is not None and output is None:
            raise Reported

        response = self._response(body, body.result_schema if output is None else output, written.paged, stem, subject)
        definition = mcp_definition(name, written, body, published, response.schema, spec.problems)
        if written.once and definition.get("annotations", {}).get("readOnlyHint"):
            spec.problems.add((*at, "once"), "`once` is for a tool that changes something, and this one only reads")
        text = self._message(written, schema, response.result, at)
        policy = check_policy(at, written, schema, body, text, spec)
        examples = check_examples(written.examples, (*at, "examples"), definition, spec.tables, source)
        if len(spec.problems):
            raise Reported
        tool = ir.Tool(
            name=name,
            description=written.description,
            definition=definition,
            identity=source.spec.identity,
            input=model,
            result_schema=response.result,
            result_type=response.result_type,
            response_type=response.type,
            body=body,
            policy=policy,
            internal=written.internal,
            message=text,
            examples=examples,
            ignored_rules=tuple(written.lint.ignore),
            python_name=function,
            class_name=f"{stem}Tool",
            constant=f"{function.upper()}_SCHEMA",
            method=snake(function, "tool", METHODS),
            wrapper=f"{function}_openai",
            family=snake(source.families[str(at[1])], "family") if source.families and subject.is_tool else None,
        )
        warn_of_unused_parameters(tool, spec)
        return tool

    def _check_examples_alone(
        self, written: language.Tool, schema: JsonObject, output: JsonObject | None, stem: str, at: At
    ) -> None:
        """For a tool whose body has problems, so that those of its examples are reported in the same run."""
        known = {"inputSchema": schema}
        if output is not None and (response := self._envelopes.response(output, ir.ANY, stem, at)[0]):
            known["outputSchema"] = response
        check_examples(written.examples, (*at, "examples"), known, self._spec.tables, self._spec.source)

    def _response(
        self, body: ir.Body, result: JsonObject | None, paged: bool, stem: str, subject: Subject
    ) -> _Response:
        at, is_enveloped = subject.at, body.is_enveloped and subject.is_tool
        result_type: ir.Type = ir.ANY
        if result is not None and (not is_enveloped or self._envelopes.needs_result_type):
            result_type = self._spec.models.type_of(result, f"{stem}Result")
        if paged and not body.is_declared:  # A handler gives a `Page` of `output`.
            item, root = split_root(result or {})
            result = {**object_of({"results": {"type": "array", "items": item}, "pagination": _PAGINATION}), **root}
            result_type = ir.PageOf(result_type)
        if not is_enveloped:
            return _Response(result, result_type, result, result_type)
        return _Response(result, result_type, *self._envelopes.response(result, result_type, f"{stem}Response", at))

    def _message(self, written: language.Tool, schema: JsonObject, result: JsonObject | None, at: At) -> ir.Text | None:
        if written.message is None:
            return None
        at, problems = (*at, "message"), self._spec.problems
        if not self._envelopes.uses_message:
            problems.add(at, "`message` has no effect unless the envelope's `success` holds `$message`", key=True)
        return message(written.message, at, {"input": schema, "result": result}, self._spec.source)


def one_body(
    written: language.Tool, at: At, source: Source, more_kinds: Sequence[BodyKind] = ()
) -> tuple[BodyKind, object]:
    """The tool's kind of body, and what the spec writes under its key."""
    values = {field.alias or name: getattr(written, name) for name, field in type(written).model_fields.items()}
    others = {kind.key: kind for kind in more_kinds}
    given = [others.get(key) or kind_of(key) for key in (*KINDS, *others) if values[key] is not None]
    if len(given) != 1:
        # A misspelt body has been reported as an unknown key already.
        if given or not any(path[:-1] == at for path in source.broken):
            noun, keys = str(at[0]).removesuffix("s"), ", ".join((*KINDS, *others))
            source.problems.add(at, f"{noun} `{at[-1]}` needs exactly one body: {keys}")
        raise Reported
    (kind,) = given
    for key in _BODY_OPTIONS:
        if key in written.model_fields_set and key not in kind.takes:
            source.problems.add((*at, key), f"`{key}` doesn't go with `{kind.key}`", key=True)
    return kind, values[kind.key]
