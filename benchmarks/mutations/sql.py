"""Small breaks of a statement's text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|::|:[\w.]+|[\w.]+|<>|<=|>=|->>?|\|\||\S""")
# The policy names a column with its table, or with an alias such as `t1`. A declared body never does.
_OF_A_RULE = re.compile(r"\w\.[\w\"]")
_STARTS = {"WHERE", "ON", "HAVING", "WHEN"}
_ENDS = {"ORDER", "GROUP", "LIMIT", "OFFSET", "RETURNING", "FOR", "THEN", "JOIN", "LEFT", "UNION", "EXCEPT", "DO"}
_AFTER_A_VALUE: tuple[list[str], ...] = ([","], ["WHERE"], ["RETURNING"], [")"], [])
_SWAPS = {
    **{"=": ("<>", ">="), "<>": ("=",), "<": ("<=", ">"), "<=": ("<", ">"), ">": (">=", "<"), ">=": (">", "<")},
    **{"IN": ("NOT IN",), "DESC": ("ASC",), "TRUE": ("FALSE",), "FALSE": ("TRUE",), "+": ("-",), "-": ("+",)},
    **{"AND": ("OR",), "OR": ("AND",), "LAST": ("FIRST",), "FIRST": ("LAST",), "NOT": ("",)},
}


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    new: str
    is_tenant_filter: bool = False

    def of(self, text: str) -> str:
        return text[: self.start] + self.new + text[self.end :]


def edits(text: str, written: str = "") -> Iterator[Edit]:
    """`written` is the SQL of the tool's author, whose own conditions are no rule's."""
    for each in _edits(text):
        part = "".join(text[each.start : each.end].lower().split())
        is_own = ":caller." not in part and part in "".join(written.lower().split())
        yield replace(each, is_tenant_filter=False) if is_own else each


def _edits(text: str) -> Iterator[Edit]:
    tokens = list(_TOKEN.finditer(text))
    words = [token[0].upper() for token in tokens]
    clause = ""
    for place, (token, word) in enumerate(zip(tokens, words, strict=True)):
        clause = word if word in (*_STARTS, *_ENDS, "SET", "SELECT") else clause
        start, end = token.span()
        if word in _STARTS or (word == "(" and _is_condition(words, place + 1)):
            yield from _dropped_conditions(text, tokens, words, place + 1)
        if word == "=" and clause == "SET":
            last = next(each for each in _outermost(words, place + 1) if words[each : each + 1] in _AFTER_A_VALUE)
            yield Edit(tokens[place + 1].start(), tokens[last - 1].end(), tokens[place - 1][0])
        elif word.isdecimal():
            yield Edit(start, end, str(int(word) + 1))
        elif word.startswith("'"):
            yield Edit(start, end, f"{token[0][:-1]}x'")
        elif word == "IS" and words[place + 1] != "NOT":
            yield Edit(start, end, "IS NOT")
        else:
            yield from (Edit(start, end, other) for other in _SWAPS.get(word, ()))
        is_last = words[place + 1 : place + 2] in ([","], ["LIMIT"], [])
        if clause == "ORDER" and is_last and word not in ("DESC", "FIRST", "LAST"):
            yield Edit(end, end, " DESC")


def _outermost(words: list[str], first: int) -> Iterator[int]:
    """The places from `first` that no bracket or CASE encloses, up to and including the one that ends them."""
    depth = 0
    for place in range(first, len(words)):
        if depth == 0:
            yield place
        depth += (words[place] in ("(", "CASE")) - (words[place] in (")", "END"))
        if depth < 0:
            return
    yield len(words)


def _is_condition(words: list[str], first: int) -> bool:
    inside = {words[place] for place in _outermost(words, first) if place < len(words)}
    return bool(inside & {"AND", "OR"}) and "SELECT" not in inside


def _dropped_conditions(text: str, tokens: list[re.Match[str]], words: list[str], first: int) -> Iterator[Edit]:
    """Each part of a condition in turn is made to count for nothing. It stays in the text, so its parameters do."""
    if words[first].startswith("'") and words[first + 1] == "THEN":  # A value of a CASE.
        return
    cuts, joiners = [first - 1], set()
    for place in _outermost(words, first):
        word = words[place] if place < len(words) else ")"
        if word in ("AND", "OR", ")", *_ENDS, *_STARTS):
            cuts.append(place)
            if word not in ("AND", "OR"):
                break
            joiners.add(word)
    for before, after in pairwise(cuts):
        start, end = tokens[before + 1].start(), tokens[after - 1].end()
        part = text[start:end]
        if joiners == {"OR"}:
            yield Edit(start, end, f"(1 = 0 AND {part})")
        else:
            yield Edit(start, end, f"(1 = 1 OR {part})", is_tenant_filter=bool(_OF_A_RULE.search(part)))
