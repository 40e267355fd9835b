"""The rules. Specs name these ids, so an id is never changed or used again."""

from dataclasses import dataclass

from ..findings import Rule
from ..problems import At

LEVELS = ("error", "warning", "note")

ARRAY_ITEMS = Rule("array-items", "error", "OpenAI and Gemini refuse a request in which an array has no `items`.")
TUPLE_ITEMS = Rule("tuple-items", "error", "Anthropic and Gemini refuse draft 7's list of schemas under `items`.")
ROOT_UNION = Rule(
    "root-union", "error", "OpenAI and Anthropic refuse a union at an input's root, so some clients drop the tool."
)
PARAMETER_NAME = Rule(
    "parameter-name", "error", "Anthropic takes a parameter's name only if it is 1 to 64 of A-Z a-z 0-9 _ . -"
)
TOOL_COUNT = Rule("tool-count", "error", "One request holds at most 128 tools for OpenAI, and 512 for Gemini.")
LARGE_ENUM = Rule(
    "large-enum", "error", "In strict mode, OpenAI takes 15,000 characters in an enum of more than 250 values."
)
UNKNOWN_RULE = Rule("unknown-rule", "error", "A misspelt id under `lint.ignore` silences nothing.")
TOOL_NAME = Rule("tool-name", "warning", "Providers take fewer names than MCP does, and not every client renames.")
LONG_DESCRIPTION = Rule(
    "long-description", "warning", "Some OpenAI endpoints refuse a description of more than 1,024 characters."
)
REFUSED_PATTERN = Rule(
    "refused-pattern", "warning", "OpenAI refuses a whole request over one pattern with lookaround or `\\p{L}`."
)
MISSING_DESCRIPTION = Rule("missing-description", "warning", "A model chooses a tool by its description.")
USELESS_DESCRIPTION = Rule(
    "useless-description", "warning", "A placeholder, or the name said again, costs tokens and tells a model nothing."
)
DUPLICATE_DESCRIPTION = Rule(
    "duplicate-description", "warning", "A model can't choose between two tools that are described alike."
)
PARAMETER_DESCRIPTION = Rule(
    "parameter-description", "warning", "A model has to guess the meaning of a parameter without a description."
)
TOKEN_COST = Rule("token-cost", "warning", "A tool's definition is sent, and paid for, with every request.")
RETIRED_MODEL = Rule("retired-model", "warning", "Chat stops working on the day that its model is shut down.")
UNLIMITED_LIST = Rule(
    "unlimited-list", "warning", "A list with no limit outgrows a model's context, and then the limit on a reply."
)
SQL_STAR = Rule("sql-star", "warning", "A column that is added later, a secret one too, would reach the model unseen.")
SQL_UNORDERED = Rule(
    "sql-unordered", "note", "Without an order, the rows within `max_rows` may differ from call to call."
)
SQL_ALL_ROWS = Rule("sql-all-rows", "note", "Nothing but its own SQL keeps the tool from showing other callers' rows.")
LARGE_TOOL_SET = Rule(
    "large-tool-set", "note", "A long list of tools fills the context, and a model chooses worse from it."
)
NOT_STRICT = Rule("not-strict", "note", "Without strict mode, OpenAI doesn't hold the model's arguments to the schema.")
GEMINI_KEYWORD = Rule(
    "gemini-keyword",
    "note",
    "Gemini's `parameters` takes only part of JSON Schema; clients that send `parametersJsonSchema` are not affected.",
)

RULES = tuple(each for each in globals().values() if isinstance(each, Rule))


@dataclass(frozen=True)
class Remark:
    """What a rule has against one tool."""

    rule: Rule
    message: str
    path: At | None = None
    """The part of the input's schema that it is about. None for the tool itself."""
    keys: tuple[str, ...] = ()
    """The keys there to point at, the best first."""
