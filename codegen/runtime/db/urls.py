"""`DATABASE_URL`. Messages never quote it, as it may hold a password."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from ..errors import SetupError

# Not `urlsplit`, which ends a password at `#`, `?` or `/`, and takes only one host.
_URL = re.compile(
    r"(?P<scheme>\w+)(?:\+\w+)?://(?:(?P<user>[^:/]*)(?::(?P<password>[^@]*))?@)?"
    r"(?P<hosts>[^/?]*)(?:/(?P<database>[^?]*))?(?:\?(?P<query>.*))?"
)
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:\[\]]*))(?::([0-9]*))?")
_NOT_A_URL = "DATABASE_URL is not a URL; write sqlite:///file.db or postgresql://user@host/name"


@dataclass(frozen=True)
class Url:
    scheme: str
    """Without any driver that the URL names."""
    user: str
    password: str = field(repr=False)
    hosts: tuple[tuple[str, str], ...]
    """Each with its port. Either may be empty."""
    database: str
    query: tuple[tuple[str, str], ...] = field(repr=False)
    """The parameters that are the driver's."""
    timeout: float
    """How many seconds a call waits for a lock, a connection or an answer."""
    pool_size: int


def parse_url(text: str) -> Url:
    if (found := _URL.fullmatch(text.strip())) is None:
        raise SetupError(_NOT_A_URL)
    parts = found.groupdict("")
    if "@" in parts["hosts"]:
        # The rest of the password would be taken for the host, which error messages name.
        raise SetupError("An @ in the password of DATABASE_URL must be written as %40")
    query = parse_qsl(parts["query"])
    own = {"timeout": "10", "pool_size": "10"}
    given = own | dict(query)
    return Url(
        scheme=parts["scheme"],
        user=unquote(parts["user"]),
        password=unquote(parts["password"]),
        hosts=tuple(map(parse_host, parts["hosts"].split(","))) if parts["hosts"] else (),
        database=unquote(parts["database"]),
        query=tuple(pair for pair in query if pair[0] not in own),
        timeout=_timeout(given["timeout"]),
        pool_size=_pool_size(given["pool_size"]),
    )


def parse_host(text: str) -> tuple[str, str]:
    if (found := _HOST.fullmatch(text)) is None:
        raise SetupError(_NOT_A_URL)
    return unquote(found[1] or found[2]), found[3] or ""


def _timeout(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 86_400:
        raise SetupError("The timeout in DATABASE_URL must be a number of seconds, above 0 and at most 86400")
    return seconds


def _pool_size(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 3 and int(text) > 0):
        raise SetupError("The pool_size in DATABASE_URL must be a whole number from 1 to 999")
    return int(text)
