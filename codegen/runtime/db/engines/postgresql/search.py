"""A search as regular expressions, over text that PostgreSQL folds as `search.fold` does."""

from collections.abc import Sequence
from functools import cache

from ...search import PLAIN, Search, fold, may_have_typo
from ..base.patterns import SEVERAL_LETTERS, marks, with_one_typo

# Letters that fold to another, and are not its upper case.
_OTHER_FORMS = "".join(PLAIN) + "".join(PLAIN).upper() + "ς"
# In the collation "C", PostgreSQL's \w knows only ASCII. Beyond that, these blocks hold the signs.
_SIGNS = (
    r"\u0001-\u002f\u003a-\u0040\u005b-\u005e\u0060\u007b-\u00bf\u00d7\u00f7\u060c\u061b\u061f\u0964\u0965"
    r"\u2000-\u2bff\u2e00-\u2e7f\u3000-\u3004\u3008-\u3020\ufe00-\ufe0f\U0001f000-\U0001faff"
)
_SPACES = r"\u0009-\u000d\u001c-\u0020\u0085\u1680\u2028\u2029"


def condition(patterns: str, texts: Sequence[str]) -> str:
    """Text that is all ASCII, as most is, needs no folding, and `strpos` rules out most of it."""
    may_match = (
        f'strpos(lower(({each}) COLLATE "C"), ({patterns})[1]) > 0 OR octet_length({each}) <> length({each})'
        for each in texts
    )
    text = " || ' ' || ".join(texts)
    folded = f"normalize(regexp_replace(normalize({text}, NFKD) COLLATE \"C\", E'[{_marks()}]', '', 'g'), NFC)"
    for letter in SEVERAL_LETTERS:
        folded = f"replace({folded}, '{letter}', '{fold(letter)}')"
    return (
        f"(({' OR '.join(may_match)}) AND CASE WHEN octet_length({text}) = length({text}) "
        f'THEN ({text}) COLLATE "C" ELSE {folded} END ~ ALL (({patterns})[2:]))'
    )


@cache
def _marks() -> str:
    """The combining characters, as ranges for a string with escapes."""
    return "".join(f"\\\\U{first:08x}-\\\\U{last:08x}" for first, last in marks())


def patterns(search: Search) -> list[str]:
    """The certain word, and then a pattern for each word. The longest is the likeliest to rule a row out."""
    found = [search.certain]
    for word in sorted(search.words, key=lambda word: (-len(word), word)):
        letters = [_any_case(letter) for letter in word]
        ways = ["".join(letters)]
        for edge in (_SIGNS, _SPACES) if search.typos and may_have_typo(word) else ():
            ways.append(f"(?:^|[{edge}])(?:{'|'.join(with_one_typo(letters, f'[^{edge}]'))})(?:$|[{edge}])")
        found.append("|".join(ways))
    return found


def _any_case(letter: str) -> str:
    forms = {letter, *(each for each in (letter.upper(), *_OTHER_FORMS) if len(each) == 1 and fold(each) == letter)}
    return "[" + "".join(f"\\U{ord(each):08x}" for each in sorted(forms)) + "]"
