"""What the ledger may keep of a call's arguments."""

from collections.abc import Mapping

from pydantic_core import to_json

from codeplane.git.program import redact

# Text is kept only under these names. Under any other, a custom tool's included, it may be a file's content.
_NAMING = frozenset(
    {
        *("repo_path", "path", "paths", "destination", "glob", "query", "symbol", "keyword", "markers", "encoding"),
        *("ref", "onto", "start_point", "name", "new_name", "remote", "remote_branch", "author", "since", "until"),
        *("action", "mode", "kind", "take", "fast_forward", "message", "label", "preview_id", "expected_sha"),
    }
)
_LONGEST_TEXT = 200
_LONGEST_LIST = 20
_LARGEST_ARGUMENT = 3000


def redacted(arguments: Mapping[str, object]) -> dict[str, object]:
    kept = {}
    for name, value in list(arguments.items())[:_LONGEST_LIST]:
        value = _redacted(name, value)
        kept[name[:_LONGEST_TEXT]] = value if len(to_json(value)) <= _LARGEST_ARGUMENT else "(too large to keep)"
    return kept


def _redacted(name: str, value: object) -> object:
    if isinstance(value, str):
        if name not in _NAMING:
            return f"({len(value)} characters)"
        return redact(value)[:_LONGEST_TEXT] + ("…" if len(value) > _LONGEST_TEXT else "")
    if isinstance(value, list):
        more = [f"({len(value) - _LONGEST_LIST} more)"] if len(value) > _LONGEST_LIST else []
        return [_redacted(name, item) for item in value[:_LONGEST_LIST]] + more
    return redacted(value) if isinstance(value, dict) else value
