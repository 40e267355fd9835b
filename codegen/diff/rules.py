"""The kinds of change. `--ignore` names these ids, so an id is never changed or used again."""

from dataclasses import dataclass

from ..findings import Rule
from ..problems import At

BREAKING, COMPATIBLE, WORDING = LEVELS = ("breaking", "compatible", "wording")

SPEC_REMOVED = Rule("spec-removed", BREAKING, "The server and its package are gone.")
SPEC_UNREADABLE = Rule("spec-unreadable", BREAKING, "The earlier spec has errors, so nothing can be said of a change.")
TOOL_REMOVED = Rule("tool-removed", BREAKING, "Calls to the tool fail.")
RESOURCE_REMOVED = Rule("resource-removed", BREAKING, "Reading the resource fails.")
RESOURCE_CHANGED = Rule("resource-changed", BREAKING, "A stored URI leads nowhere, or to another type of content.")
PROMPT_REMOVED = Rule("prompt-removed", BREAKING, "Getting the prompt fails.")
PARAMETER_REMOVED = Rule("parameter-removed", BREAKING, "A call that sends it is refused, or no longer heeded.")
PARAMETER_REQUIRED = Rule("parameter-required", BREAKING, "A call that leaves it out is refused.")
INPUT_NARROWER = Rule("input-narrower", BREAKING, "Arguments that were valid may be refused.")
DEFAULT_CHANGED = Rule("default-changed", BREAKING, "A call that leaves the parameter out does something else.")
OUTPUT_POORER = Rule("output-poorer", BREAKING, "Callers may read something that is no longer there.")
OUTPUT_WIDER = Rule("output-wider", BREAKING, "Callers may get a result that the earlier schema ruled out.")
ENVELOPE_CHANGED = Rule("envelope-changed", BREAKING, "Callers find results and errors by their shape.")
BODY_STRICTER = Rule("body-stricter", BREAKING, "A call that worked may fail, or reach other rows.")
HINT_WEAKER = Rule("hint-weaker", BREAKING, "Clients approve and repeat calls on the strength of these hints.")
IDENTITY_CHANGED = Rule("identity-changed", BREAKING, "Callers are recognised in another way.")
PYTHON_NAME = Rule("python-name", BREAKING, "Code that uses the generated name fails.")
SETTING_CHANGED = Rule("setting-changed", BREAKING, "A deployment may not start, or may run with another value.")
AGENT_REMOVED = Rule("agent-removed", BREAKING, "`chat` and /api/chat are gone.")
DATA_LOST = Rule("data-lost", BREAKING, "Stored values would be dropped, cut or converted.")
TABLE_STRICTER = Rule("table-stricter", BREAKING, "Stored rows, and calls that worked, may break the new rule.")
OWNERSHIP_CHANGED = Rule("ownership-changed", BREAKING, "Other callers would see, or lose sight of, stored rows.")
ACCESS_CHANGED = Rule("access-changed", BREAKING, "Callers gain or lose rows or columns; check that this is meant.")
ALLOW_TIGHTER = Rule("allow-tighter", BREAKING, "Callers who could use it are refused.")
LIMIT_TIGHTER = Rule("limit-tighter", BREAKING, "A call that worked may be held back, refused or stopped.")

ALLOW_LOOSER = Rule("allow-looser", COMPATIBLE, "Calls that were refused now go through; check that this is meant.")
ADDED = Rule("added", COMPATIBLE, "No caller uses it yet.")
INPUT_WIDER = Rule("input-wider", COMPATIBLE, "Arguments that were valid still are.")
OUTPUT_NARROWER = Rule("output-narrower", COMPATIBLE, "Every result still fits the earlier schema.")
TABLE_CHANGED = Rule("table-changed", COMPATIBLE, "Stored rows are kept as they are.")
BODY_CHANGED = Rule("body-changed", COMPATIBLE, "The schemas don't show what this does; the tool's tests must.")
OTHER_CHANGE = Rule("other-change", COMPATIBLE, "It is no part of what callers send or get.")
REWORDED = Rule("reworded", WORDING, "Only what people and models read has changed.")

RULES = tuple(each for each in globals().values() if isinstance(each, Rule))


@dataclass(frozen=True)
class Change:
    rule: Rule
    message: str
    at: At = ()
    """The place in the new spec, or in the new schema."""
    keywords: tuple[str, ...] = ()
    """In a schema: the keys there to point at, the best first."""
