"""What a declared `search` means. Each engine gives the same rows, in its own SQL."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial

from ..data import loads
from ..errors import InvalidInput

MAX_WORDS = 32
MAX_LETTERS = 1000
_SHORTEST_WITH_TYPO, _LONGEST_WITH_TYPO = 5, 64
_WORD = re.compile(r"\w+")
# Letters whose mark Unicode doesn't split off.
PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ŧ": "t", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
_TO_PLAIN = str.maketrans(PLAIN)


def fold(text: str) -> str:
    """Text without case or accents."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.translate(_FOLDED))


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        bare = "".join(letter for letter in apart if not unicodedata.combining(letter)).translate(_TO_PLAIN)
        return self.setdefault(code, bare) if len(self) < 20_000 else bare


_FOLDED = _Folded()


@dataclass(frozen=True)
class Search:
    """Wants every word somewhere in a text. With `typos`, a long word may also be a whole word with one typo."""

    words: frozenset[str]
    typos: int

    @property
    def certain(self) -> str:
        """The longest word that every match has as it stands, if any."""
        return max(
            (word for word in sorted(self.words) if not (self.typos and may_have_typo(word))), key=len, default=""
        )

    def matches(self, text: str) -> bool:
        text = fold(text)
        missing = [word for word in self.words if word not in text]
        if not missing:
            return True
        if not self.typos or not all(map(may_have_typo, missing)):
            return False
        candidates = [*_WORD.findall(text), *text.split()]
        return all(_nearest_within(self.typos)(word, candidates) for word in missing)


def search_for(text: str | None, parameter: str, typos: int = 0) -> Search | None:
    """None if there is nothing to look for."""
    words = frozenset(fold(text or "").split())
    if len(words) > MAX_WORDS:
        raise InvalidInput(f"{parameter} must have at most {MAX_WORDS} words (got {len(words)})")
    if sum(map(len, words)) > MAX_LETTERS:
        raise InvalidInput(f"{parameter} must have at most {MAX_LETTERS:,} letters")
    return Search(words, typos) if words else None


def matches(search: str, *texts: object) -> bool:
    """`Search.matches` for a database that calls Python. `search` is a JSON array that ends with its fields."""
    return _read(search).matches(" ".join(map(str, texts)))


@lru_cache(maxsize=64)
def _read(search: str) -> Search:
    *_, typos, words = loads(search)
    return Search(frozenset(words), typos)


@cache
def _nearest_within(typos: int) -> Callable[[str, list[str]], object]:
    # Imported late: a server whose searches allow no typos would hold megabytes of it for nothing.
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    return partial(process.extractOne, scorer=OSA.distance, score_cutoff=typos)


@lru_cache(maxsize=1024)
def may_have_typo(word: str) -> bool:
    # Digits and signs are never typos: "10001" is not "10002", and "%" stands for nothing else.
    is_letters = all(unicodedata.category(letter)[0] in "LM" for letter in word)
    return is_letters and _SHORTEST_WITH_TYPO <= len(word) <= _LONGEST_WITH_TYPO
