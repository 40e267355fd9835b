"""Who a call is made for, and the values that a spec's `caller` takes from their claims."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, overload
from uuid import UUID

from ..errors import Forbidden, ToolError, Unauthenticated

MAX_CALLER_LENGTH = 255

V = TypeVar("V", str, int, UUID)

_KINDS = {int: "a whole number", UUID: "a UUID"}


@dataclass(frozen=True)
class Principal:
    """A caller whom a token, or the program that runs the tools, vouches for."""

    subject: str | None = None
    claims: Mapping[str, Any] = field(default_factory=dict, repr=False)
    scopes: frozenset[str] = frozenset()
    """Scopes besides those in the `scope` and `scp` claims, which are always included."""
    token: str | None = field(default=None, repr=False, compare=False, kw_only=True)
    """The bearer token that the caller sent, for a hook that passes it on. It is never logged or stored."""
    claim_names: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False, kw_only=True)
    """The spec's `caller`: the claim behind each of its names. The dispatcher fills this in."""

    def __post_init__(self) -> None:
        if self.claims or type(self.scopes) is not frozenset:
            granted = (self.scopes, self.claims.get("scope"), self.claims.get("scp"))
            object.__setattr__(self, "scopes", frozenset().union(*map(_words, granted)))

    @classmethod
    def of(cls, caller: "Principal | str | None") -> "Principal":
        """The principal itself, or one that has only this subject."""
        return caller if isinstance(caller, Principal) else cls(caller)

    def named(self, subject: str | None) -> "Principal":
        """The same caller under this subject."""
        return Principal(subject, self.claims, self.scopes, token=self.token, claim_names=self.claim_names)

    @overload
    def value(self, name: str) -> str: ...

    @overload
    def value(self, name: str, kind: type[V]) -> V: ...

    def value(self, name: str, kind: type[Any] = str) -> Any:
        """`$caller.NAME`, as text, an integer or a UUID. `id` is the subject.

        Raises Unauthenticated if nobody is calling, and Forbidden if the claim is absent, empty or of another type.
        """
        text = self._subject() if name == "id" else self._claim_text(name)
        if kind is str:
            return text
        with suppress(ValueError):
            # Only one spelling is accepted, or the tenants "7" and "007" would share their rows.
            if str(converted := kind(text)) == text.lower():
                return converted
        raise Forbidden(f"The caller's {self._describe(name)} must be {_KINDS[kind]}")

    @property
    def roles(self) -> frozenset[str]:
        """The caller's roles. Text is one role, spaces and all. What is neither text nor an array of it grants none."""
        claim = find_claim(self.claims, self.claim_names.get("roles", "roles"))
        # A spec may read its roles from the scopes, which OAuth separates with spaces.
        is_one = isinstance(claim, str) and self.claim_names.get("roles") not in ("scope", "scp")
        return _words([claim] if is_one else claim)

    def known_values(self) -> dict[str, str]:
        """Each of the spec's `caller` values that this principal has, apart from the id and the roles."""
        names = (name for name in self.claim_names if name not in ("id", "roles"))
        texts = {name: identifier_text(find_claim(self.claims, self.claim_names[name])) for name in names}
        return {name: text for name, text in texts.items() if text is not None}

    def _subject(self) -> str:
        if self.subject is None or not str(self.subject).strip():
            raise Unauthenticated("This call needs to know who is calling")
        return str(self.subject)

    def _claim_text(self, name: str) -> str:
        if name not in self.claim_names:
            raise LookupError(f"the spec's `caller` has no name {name!r}")
        found = find_claim(self.claims, self.claim_names[name])
        if (text := identifier_text(found)) is not None:
            return text
        refusal: type[ToolError] = Unauthenticated if self.subject is None else Forbidden
        if found is None:
            raise refusal(f"This call needs the caller's {self._describe(name)}, which is missing")
        raise refusal(
            f"The caller's {self._describe(name)} must be a whole number, "
            f"or text of 1 to {MAX_CALLER_LENGTH} printable characters"
        )

    def _describe(self, name: str) -> str:
        return "id" if name == "id" else f"`{self.claim_names[name]}` claim"


def find_claim(claims: Mapping[str, Any], path: str) -> object:
    """The claim with exactly this name, or else the one that the dotted path leads to. None if there is neither.

    A step of the path may itself hold dots, as in `https://example.com/app.org`. The longest name wins.
    """
    if path in claims:
        return claims[path]
    head = path
    while head := head.rpartition(".")[0]:
        if head in claims:
            inner = claims[head]
            return find_claim(inner, path[len(head) + 1 :]) if isinstance(inner, Mapping) else None
    return None


def identifier_text(claim: object) -> str | None:
    """A claim that identifies a user or a tenant, as text. None if it can't identify one."""
    if type(claim) is int or isinstance(claim, UUID):
        claim = str(claim)
    return str(claim) if is_plain_name(claim) else None


def is_plain_name(user: object) -> bool:
    """Whether this can name a user, whatever the spec: both databases can store and index it."""
    return isinstance(user, str) and len(user) <= MAX_CALLER_LENGTH and user.isprintable() and bool(user.strip())


def _words(claim: object) -> frozenset[str]:
    if isinstance(claim, str):
        return frozenset(claim.split())
    if isinstance(claim, list | tuple | set | frozenset) and all(isinstance(each, str) for each in claim):
        return frozenset(claim)
    return frozenset()
