"""Print the texts, URIs and client methods of resources and prompts."""

from collections.abc import Sequence

from .. import ir
from ..json_schema.keywords import types_of, without_null
from ..naming import METHODS, Namespace
from .expressions import presence, python
from .quoting import Code, f_string
from .signatures import parameter_declaration
from .types import annotation

_GENERAL_METHODS = ("list_resources", "list_resource_templates", "read_resource", "list_prompts", "get_prompt")


def passages(texts: Sequence[ir.Text]) -> str:
    """The text, without each passage that quotes an argument which was not given."""
    return " + ".join(_when_given(text, python(text), '""') for text in texts)


def resource_uri(uri: ir.Expression) -> str:
    """The URI of a message's resource, or None if an argument in it was not given. Arguments are escaped."""
    if not isinstance(uri, ir.Text):
        return python(uri)
    code = f_string(part if isinstance(part, str) else Code(f"uri_part({python(part)})") for part in uri.parts)
    return _when_given(uri, code, "None")


def _when_given(text: ir.Text, code: str, otherwise: str) -> str:
    tests = dict.fromkeys(test for value in text.quoted if value.optional for test in presence(value))
    return f"({code} if {' and '.join(tests)} else {otherwise})" if tests else code


def sent_fields(entry: ir.Entry) -> list[ir.Field]:
    """The parameters of the entry's method on the client."""
    return [field for field in entry.tool.input.fields if field.key in entry.arguments]


def entry_parameters(entry: ir.Entry) -> list[str]:
    declared = [parameter_declaration(field, optional=not field.required) for field in sent_fields(entry)]
    return ["self", "*", *declared] if declared else ["self"]


def read_annotation(resource: ir.Resource) -> str | None:
    """The type of the resource's data. None where only its contents are known, as with a file or a bare handler."""
    output = resource.tool.definition.get("outputSchema")
    if output is None or isinstance(resource.tool.body, ir.Forward):
        return None
    if without_null(output).get("contentEncoding") == "base64":
        return "bytes"
    kind = resource.tool.result_type
    is_text = "type" in without_null(output) and "string" in types_of(output)
    return None if is_text and kind.admits_null else "str" if is_text else annotation(kind)


def general_methods(package: ir.Package) -> dict[str, str]:
    """The client's name for each method that takes any URI or prompt. A tool with such a name keeps it."""
    if not package.has_catalog:
        return {}
    taken = Namespace([*METHODS, *(each.method for each in package.tools), *(each.method for each in package.entries)])
    return {method: taken.claim(method) for method in _GENERAL_METHODS}


def embeds_resources(entry: ir.Entry) -> bool:
    """Whether a prompt reads resources, so that made-up arguments may lead nowhere."""
    return any(message.resource for message in ir.find(entry.tool.body, ir.Message))


def enum_arguments(entry: ir.Entry) -> dict[str, list[str]]:
    """The values of each argument that is an enum of texts, as far as one completion lists them."""
    listed = {field.key: without_null(field.schema).get("enum", ()) for field in sent_fields(entry)}
    return {
        name: values[:100]
        for name, values in listed.items()
        if values and all(isinstance(each, str) for each in values)
    }


FILTERS = (
    embeds_resources,
    enum_arguments,
    passages,
    resource_uri,
    sent_fields,
    entry_parameters,
    read_annotation,
    general_methods,
)
