"""The templates of the texts by which a package's adapter tells a failure from a success."""

from .. import ir
from ..json_schema.keywords import types_of
from ..runtime.providers.wording import Template, has_words

# The fields of the IR's nodes that hold the message of an error.
_ERROR_FIELDS = ("missing", "otherwise")


def error_templates(package: ir.Package) -> list[Template]:
    held = (getattr(node, field, None) for node in ir.find(package.bodies, object) for field in _ERROR_FIELDS)
    templates = [_template(text) for text in held if isinstance(text, ir.Text)]
    # A foreign key can fail to find a row of any table that it refers to.
    referred = {key.table for table in package.tables.values() for key in table.foreign_keys}
    for label in (table.label for name, table in package.tables.items() if name in referred):
        templates += [(f"{label} ", " not found"), (f"{label} not found",)]
    return sorted(set(filter(has_words, templates)))


def success_templates(package: ir.Package) -> list[Template] | None:
    """None unless a failure can be known only as that which is no success, and no tool answers with free text."""
    envelope = package.envelope
    if envelope.error_sentence is None or has_words(_template(envelope.error_sentence)):
        return None
    if any("string" in types_of(tool.definition.get("outputSchema", {})) for tool in package.tools):
        return None
    messages = [_template(tool.message) for tool in package.tools if tool.message is not None]
    lines = [_template(line) for line in envelope.success_sentence]
    # A line that is only a value, as `{message}` is, would fit any text. The tools' messages stand in for it.
    return sorted({*(line for line in lines if any(line)), *messages})


def _template(text: ir.Text) -> Template:
    fixed = [""]
    for part in text.parts:
        if isinstance(part, str):
            fixed[-1] += part
        else:
            fixed.append("")
    return tuple(fixed)


FILTERS = (error_templates, success_templates)
