"""Take apart the text of an array, or of a composite value, as PostgreSQL does."""

import re

_BARE = r'(?:[^{},"\\\s]|\\.)'
_ITEM = re.compile(rf'"((?:[^"\\]|\\.)*+)"|({_BARE}(?:\s*+{_BARE})*+)', re.DOTALL | re.ASCII)
_FIELD = re.compile(r'[(,]((?:"(?:[^"\\]|\\.)*+"|\\.|[^,)"\\])*+)', re.DOTALL)
_PART = re.compile(r'"((?:[^"\\]|\\.|"")*+)"|((?:[^"\\]|\\.)++)', re.DOTALL)


def array_items(text: str) -> list[str]:
    """The items that are not null, in any number of dimensions."""
    found = _ITEM.findall(text, max(text.find("{"), 0))
    return [_unescaped(quoted or bare) for quoted, bare in found if bare.upper() != "NULL"]


def record_fields(text: str) -> list[str | None]:
    def field(written: str) -> str:
        return "".join(_unescaped(quoted or bare) for quoted, bare in _PART.findall(written))

    return [field(each) if each else None for each in _FIELD.findall(text)]


def _unescaped(text: str) -> str:
    return re.sub(r'\\(.)|"(")', r"\1\2", text, flags=re.DOTALL)
