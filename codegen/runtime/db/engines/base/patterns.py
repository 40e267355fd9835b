"""Parts of the regular expressions in which a database is sent a search."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby

# Each of these folds to two letters.
SEVERAL_LETTERS = "ßẞæÆœŒ"


@cache
def marks() -> list[tuple[int, int]]:
    """The combining characters: the first and the last code of each run."""
    codes = [code for code in range(0x300, 0x1F000) if unicodedata.combining(chr(code))]
    runs = ([code for _, code in run] for _, run in groupby(enumerate(codes), lambda each: each[1] - each[0]))
    return [(run[0], run[-1]) for run in runs]


def with_one_typo(letters: list[str], other: str) -> Iterator[str]:
    """A letter that is changed, left out or added, or two that are swapped. Halving keeps the pattern short."""
    if len(letters) == 1:
        yield from (f"{other}?", f"{other}{letters[0]}", f"{letters[0]}{other}")
        return
    middle = len(letters) // 2
    left, right = letters[:middle], letters[middle:]
    yield f"(?:{'|'.join(with_one_typo(left, other))}){''.join(right)}"
    yield f"{''.join(left)}(?:{'|'.join(with_one_typo(right, other))})"
    yield "".join([*left[:-1], right[0], left[-1], *right[1:]])
