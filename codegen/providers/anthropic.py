"""Anthropic."""

from ..runtime.providers.schemas import ANTHROPIC
from .provider import Provider

PROVIDER = Provider(
    name="Anthropic",
    tool_name=ANTHROPIC.names,
    parameter_name=ANTHROPIC.parameter_names,
    refuses_at_root=("anyOf", "oneOf", "allOf"),
    refuses_tuple_items=True,
)
