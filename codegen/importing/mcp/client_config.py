"""Recognise an MCP client's configuration, and offer its servers for import."""

import keyword
import re
import shlex
from typing import Any

from ...naming import snake
from ...problems import ProjectError, printable
from ...runtime.mcp.upstream import VARIABLE
from ..secrets import without_secrets

_MOST_SHOWN = 50
# Claude, Cursor and Gemini write the first, VS Code the second, and Zed the third.
_LIST_KEYS = ("mcpServers", "servers", "context_servers")
_URL_KEYS = ("url", "serverUrl", "httpUrl")
# How clients write a variable, besides `${NAME}`: `${env:NAME}`, `${input:some-name}` and `${NAME:-default}`.
_CLIENT_VARIABLE = re.compile(r"\$\{(?:env:(?P<env>\w+)|input:(?P<input>[^}]+)|(?P<defaulted>\w+):-[^}]*)\}")
_CLIENT_FOLDERS = {"${workspaceFolder}": ".", "${userHome}": "${HOME}"}


def offer_servers(data: object, source: str) -> None:
    """If the data lists servers, raise ProjectError with the command that imports each.

    None of them is started here: the person reads a command before it runs.
    """
    listed = _listed(data)
    if listed is None:
        return
    heading = f"{source} is an MCP client's configuration"
    servers = {name: each for name, each in listed.items() if _mapping(each).keys() & {"command", *_URL_KEYS}}
    if not servers:
        raise ProjectError(f"{heading}, but none of its servers has a command or a URL")
    lines = [f"  {_command(name, server)}" for name, server in list(servers.items())[:_MOST_SHOWN]]
    if re.search(r"--env|\$\{", "".join(lines)):
        lines.append("Export each variable that the command names, with its value from the file.")
    if len(servers) > _MOST_SHOWN:
        lines.append(f"These are the first {_MOST_SHOWN} of {len(servers)} servers.")
    raise ProjectError("\n".join([f"{heading}. To import one of its servers, run its command:", *lines]))


def _listed(data: object) -> dict[str, Any] | None:
    """The servers by name. VS Code's settings have them under `mcp`."""
    if not isinstance(data, dict) or isinstance(data.get("tools"), list):
        return None
    return next((data[key] for key in _LIST_KEYS if isinstance(data.get(key), dict)), _listed(data.get("mcp")))


def _command(name: str, server: dict[str, Any]) -> str:
    package = snake(name, "tools").rstrip("_")
    package += "_tools" if keyword.iskeyword(package) else ""
    words = ["python", "-m", "codegen", "import", "--name", package]
    prefix = package.upper()

    def shown(*values: object) -> list[str]:
        return without_secrets([_with_our_variables(str(each), prefix) for each in values], prefix)

    if "command" in server:
        words += [word for variable in _mapping(server.get("env")) for word in ("--env", variable)]
        words += ["--", *shown(server["command"], *(server["args"] if isinstance(server.get("args"), list) else ()))]
    else:
        words += ["--url", *shown(next(server[key] for key in _URL_KEYS if key in server))]
        for header, value in _mapping(server.get("headers")).items():
            words += ["--header", f"{header}: {_header_value(header, str(value), prefix)}"]
    folder = f"  # The client runs it in {printable(str(server['cwd']))}" if server.get("cwd") else ""
    return shlex.join(map(printable, words)) + folder


def _header_value(header: str, value: str, prefix: str) -> str:
    """Any header may be a secret, so its value is shown only if that is a variable already."""
    scheme = "Bearer " if value.startswith("Bearer ") else ""
    rest = _with_our_variables(value.removeprefix(scheme), prefix)
    return scheme + (rest if VARIABLE.fullmatch(rest) else _variable(prefix, header))


def _with_our_variables(text: str, prefix: str) -> str:
    def ours(found: re.Match[str]) -> str:
        return _variable(prefix, found["input"]) if found["input"] else f"${{{found['env'] or found['defaulted']}}}"

    for written, folder in _CLIENT_FOLDERS.items():
        text = text.replace(written, folder)
    return _CLIENT_VARIABLE.sub(ours, text)


def _variable(prefix: str, name: str) -> str:
    return f"${{{prefix}_{snake(name).upper()}}}"


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
