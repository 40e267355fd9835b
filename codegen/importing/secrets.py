"""Keep secrets out of a spec: each is named as an environment variable."""

import os
import re
from collections.abc import Sequence

from ..problems import ProjectError
from ..runtime.mcp.upstream import VARIABLE, Upstream

_SECRET = r"[\w-]*(?:token|secret|password|passwd|api[-_]?key|access[-_]?key|credentials?|authorization|signature)"
_ASSIGNED = re.compile(
    rf"(?:^|[?&;\s\"'{{,])-*({_SECRET}|(?<=[?&])(?:key|auth|sig))[\"']?\s*[=:][\"'\s]*[^&\s\"']", re.I
)
_FLAG = re.compile(rf"--?{_SECRET}", re.I)
_PASSWORD = re.compile(r"://[^/@\s]*:[^/@\s]+@|^https?://[^/@\s:]+@")
_HEADER = re.compile(r"([A-Za-z0-9_-]+)\s*:\s*(.*)", re.DOTALL)
_ADVICE = "and a spec never holds one. Put it in an environment variable, and write ${NAME} in single quotes"


def upstream_of(
    command: Sequence[str], directory: str, env: Sequence[str], url: str | None, headers: Sequence[str]
) -> Upstream:
    """The upstream that a command line describes. Raises ProjectError, which never quotes a secret."""
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in env):
        raise ProjectError("--env takes the name of a variable, never its value: export it, and write --env NAME")
    if url is not None and not url.startswith(("http://", "https://", "${")):
        raise ProjectError("--url must start with http:// or https://")
    parts = [_by_name(part, env) for part in command]
    for number in range(len(parts)):
        if _is_secret_word(parts, number):
            raise ProjectError(f"Word {number + 1} of the command looks like a secret, {_ADVICE}")
    if url is not None:
        require_no_secret(url)
    named = parse_headers(headers)
    return Upstream(command=parts, directory=directory if command else ".", env=list(env), url=url, headers=named)


def require_no_secret(url: str) -> None:
    if holds_secret(url):
        raise ProjectError(f"The URL seems to hold a secret, {_ADVICE}")


def parse_headers(headers: Sequence[str]) -> dict[str, str]:
    """The values of `--header`, by name."""
    named = {}
    for header in headers:
        if not (found := _HEADER.fullmatch(header)):
            raise ProjectError("--header takes a name and a value, as 'Authorization: Bearer ${MY_TOKEN}'")
        if re.search(r"auth|key|token|secret|cookie|pass|session", found[1], re.I) and not VARIABLE.search(found[2]):
            raise ProjectError(f"The header {found[1]} seems to hold a secret, {_ADVICE}")
        named[found[1]] = found[2]
    return named


def without_secrets(words: Sequence[str], prefix: str) -> list[str]:
    """A command to show, with a variable in place of each word, or value after `NAME=`, that looks like a secret."""
    shown = list(words)
    for number, word in enumerate(words):
        if _is_secret_word(words, number):
            label = re.match(rf"-*{_SECRET}=", word, re.I)
            shown[number] = f"{label[0] if label else ''}${{{prefix}_SECRET_{number + 1}}}"
    return shown


def _is_secret_word(words: Sequence[str], number: int) -> bool:
    word = words[number]
    follows_flag = number > 0 and bool(_FLAG.fullmatch(words[number - 1])) and not word.startswith("-")
    return holds_secret(word) or (follows_flag and not VARIABLE.search(word))


def _by_name(text: str, env: Sequence[str]) -> str:
    """A variable that the shell has expanded is named again."""
    for name in env:
        if len(value := os.environ.get(name, "")) >= 8 and not os.path.exists(value):
            text = text.replace(value, f"${{{name}}}")
    return text


def holds_secret(text: str) -> bool:
    bare = re.sub(rf"(?:Bearer |Basic )?{VARIABLE.pattern}", "", text)
    return bool(_ASSIGNED.search(bare) or _PASSWORD.search(bare))
