"""The libraries that a server needs, chosen by what its spec uses. Versions come from Toolspec's own requirements."""

from collections.abc import Iterator, Sequence
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .. import ir
from ..problems import ProjectError
from ..runtime.rest.auth import Grant
from .user_code import UserCode

_SERVER = (
    "anyio",
    "click",
    "fastapi",
    "httpx2",
    "greenlet",
    "jsonschema-rs",
    "mcp",
    "msgspec",
    "opentelemetry-api",
    "psutil",
    "pydantic",
    "pyjwt",
    "python-dotenv",
    "python-json-logger",
    "starlette",
    "typing-extensions",
    "uvicorn",
)
_DATABASE = ("alembic", "platformdirs", "rapidfuzz", "sqlalchemy", "sqlmodel")
_ISOLATION = ("sqlglot",)
_API = ("socksio",)
_OAUTH = ("authlib",)
_AGENT = ("openai", "openai-agents")


def requirements(packages: Sequence[ir.Package], code: UserCode) -> list[str]:
    ours = _declared()
    names = {name for package in packages for name in _libraries(package)}
    if absent := sorted(names - ours.keys()):
        raise ProjectError(
            f"The installed Toolspec is older than its source, and lacks {', '.join(absent)}; install it again"
        )
    needed = {ours[name] for name in names}
    for name in map(canonicalize_name, code.libraries):
        needed.add(ours.get(name) or f"{name}>={metadata.version(name)}")
    # A database whose driver is optional has it in an extra of its own name.
    needed.update(*(extra_requirements(package.database.dialect) for package in packages if package.database))
    # A package that Toolspec ships has its libraries in an extra of the same name.
    shipped = code.sources.keys() & {package.name for package in packages}
    return sorted(needed.union(*map(extra_requirements, shipped)))


def extra_requirements(extra: str) -> list[str]:
    return list(_declared(extra).values())


def _libraries(package: ir.Package) -> Iterator[str]:
    yield from _SERVER
    if package.tables or package.keeps_records:
        yield from _DATABASE
        if package.keeps_records or not (package.database and extra_requirements(package.database.dialect)):
            yield "psycopg"
    confines = any(isinstance(body, ir.Handler | ir.Query) for body in package.bodies)
    has_hooks = any(tool.policy.before or tool.policy.after for tool in package.served)
    if package.tables and (confines or has_hooks):
        yield from _ISOLATION
    if package.api:
        yield from _API
        if any(isinstance(scheme, Grant) for scheme in package.api.auth.values()):
            yield from _OAUTH
    if package.agent:
        yield from _AGENT


def _declared(extra: str | None = None) -> dict[str, str]:
    """Toolspec's requirements by name: its own, or those that an extra adds."""
    try:
        listed = [Requirement(each) for each in metadata.requires("toolspec") or ()]
    except metadata.PackageNotFoundError:
        raise ProjectError("Install Toolspec with pip first: a bundle takes its libraries' versions from it") from None
    found = {}
    for each in listed:
        is_wanted = each.marker.evaluate({"extra": extra or ""}) if each.marker else extra is None
        if is_wanted:
            each.marker = None
            found[str(canonicalize_name(each.name))] = str(each)
    return found
