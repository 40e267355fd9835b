"""A call's outcome as an MCP result."""

from mcp_types import SERVER_INFO_META_KEY, CallToolResult

from ..data import JsonObject, as_text, dumps
from ..dispatch.outcome import Outcome
from ..errors import ERROR_META, ToolError
from ..values.content import CONTENT_META

# The SDK drops every null field as it serializes. This key of `_meta` marks a result whose structured content is null.
_NULL_MARK = "toolspec/null"


def tool_result(outcome: Outcome, output_schema: JsonObject | None, *, modern: bool) -> CallToolResult:
    """`result_data`, as the SDK takes it."""
    data = result_data(outcome, output_schema, modern=modern)
    if data.get("structuredContent", ...) is None:
        data["_meta"] = {**data.get("_meta", {}), _NULL_MARK: True}
    return CallToolResult.model_validate(data)


def result_data(outcome: Outcome, output_schema: JsonObject | None, *, modern: bool) -> JsonObject:
    """`modern` is revision 2026-07-28 or later, where structured content need not be an object."""
    response, error = outcome.response, outcome.error
    if outcome.relayed is not None:
        return _relayed(outcome.relayed, output_schema, modern=modern)
    if error is not None:
        # No structured content: clients would check it against the output schema.
        return {"content": [_text_block(dumps(response))], "isError": True, "_meta": error_meta(error)}
    data = None if response is outcome.content else response
    structured = output_schema is not None or isinstance(data, dict)
    result: JsonObject = {"content": [], "isError": False}
    if outcome.content:
        blocks = _blocks(CallToolResult.model_validate({"content": outcome.content}))
        result |= {"content": blocks, "_meta": {CONTENT_META: len(blocks)}}
    if structured or not outcome.content or data is not None:
        result["content"].insert(0, _text_block(dumps(data) if structured else as_text(data)))
    return _with_structured_content(result, data, output_schema, modern=modern) if structured else result


def error_meta(error: ToolError) -> JsonObject:
    """What lets a Toolspec client raise the same error."""
    return {ERROR_META: {"code": error.code, "message": error.message, "retryable": error.retryable}}


def restore_null(result: JsonObject) -> JsonObject:
    """A serialized result, with the null structured content that serializing dropped."""
    meta = result.get("_meta")
    if not isinstance(meta, dict) or _NULL_MARK not in meta:
        return result
    return {**result, "structuredContent": None, "_meta": {key: meta[key] for key in meta if key != _NULL_MARK}}


def _text_block(text: str) -> JsonObject:
    return {"type": "text", "text": text}


def _blocks(result: CallToolResult) -> list[JsonObject]:
    return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]


def _relayed(upstream: CallToolResult, output_schema: JsonObject | None, *, modern: bool) -> JsonObject:
    """An upstream's result, without what the protocol stamps on it about the upstream itself."""
    meta = {key: value for key, value in (upstream.meta or {}).items() if key not in (SERVER_INFO_META_KEY, _NULL_MARK)}
    result = {"content": _blocks(upstream), "isError": upstream.is_error, **({"_meta": meta} if meta else {})}
    null_is_data = (
        output_schema is not None and not upstream.is_error and "structured_content" in upstream.model_fields_set
    )
    if upstream.structured_content is None and not null_is_data:
        return result
    return _with_structured_content(result, upstream.structured_content, output_schema, modern=modern)


def _with_structured_content(
    result: JsonObject, data: object, output_schema: JsonObject | None, *, modern: bool
) -> JsonObject:
    published_as_object = output_schema is None or output_schema.get("type") == "object"
    if not modern and not (published_as_object and isinstance(data, dict)):
        data = {"result": data}
    return {**result, "structuredContent": data}
