"""A search as one regular expression. MySQL can't fold text, so each letter is a class of all that fold to it."""

from collections.abc import Sequence
from functools import cache
from itertools import chain

from ...search import Search, fold, may_have_typo
from ..base.patterns import SEVERAL_LETTERS, marks, with_one_typo

_LIGATURES = "ﬀﬁﬂﬃﬄĳĲ"
# The blocks that have letters with a case or an accent.
_BLOCKS = (range(0x41, 0x3100), range(0xA640, 0xA800), range(0xFB00, 0x10000))


def condition(pattern: str, texts: Sequence[str]) -> str:
    joined = ", ".join(f"CONVERT({text} USING utf8mb4) COLLATE utf8mb4_bin" for text in texts)
    unmarked = "".join(f"{chr(first)}-{chr(last)}" for first, last in marks())
    text = f"regexp_replace(concat_ws(' ', {joined}), '[{unmarked}]', '')"
    for letter in SEVERAL_LETTERS + _LIGATURES:
        text = f"replace({text}, '{letter}', '{fold(letter)}')"
    return f"({text} REGEXP {pattern})"


def pattern(search: Search) -> str:
    found = []
    for word in sorted(search.words, key=lambda word: (-len(word), word)):
        letters = [f"[{_forms().get(letter, '')}{_escaped(letter)}]" for letter in word]
        ways = ["".join(letters)]
        for part in (r"[\p{L}\p{N}_]", r"[^\s\p{Z}]") if search.typos and may_have_typo(word) else ():
            ways.append(f"(?<!{part})(?:{'|'.join(with_one_typo(letters, part))})(?!{part})")
        found.append(f"(?=.*?(?:{'|'.join(ways)}))")
    return r"(?s)\A" + "".join(found)


def _escaped(letter: str) -> str:
    return letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}"


@cache
def _forms() -> dict[str, str]:
    """For each folded letter, the others that fold to it."""
    forms: dict[str, str] = {}
    for letter in map(chr, chain(*_BLOCKS)):
        if (folded := fold(letter)) != letter:
            forms[folded] = forms.get(folded, "") + _escaped(letter)
    return forms
