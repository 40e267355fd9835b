"""Put a new version of a generated package in the place of the one that a kernel has loaded."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ..runtime.bodies.handler import Handler
from ..runtime.client import BaseClient, move_clients
from ..runtime.toolset import Toolset

_Modules = dict[str, ModuleType]


def loaded_toolsets() -> dict[str, Toolset]:
    """By package."""
    found = (getattr(module, "toolset", None) for name, module in [*sys.modules.items()] if name.endswith(".toolset"))
    return {each.package: each for each in found if isinstance(each, Toolset)}


def reload(package: str, folder: Path, root: Path, names: dict[str, Any], accept: Callable[[Toolset], None]) -> None:
    """Load `package` from `folder`. If `accept` raises, the old version stays.

    Clients, and those of `names` that came from the old version, move to the new one. Modules under `root` that hold
    its handlers, or anything of the old version, are imported afresh when they are next needed.
    """
    previous = loaded_toolsets().get(package)
    old = _outdated(package, root)
    _forget(old)
    try:
        _import_from(package, folder)
        toolset: Toolset = importlib.import_module(f"{package}.toolset").toolset
        client: type[BaseClient] = toolset.module("client").Client
        if previous is not None:
            previous.close()
            known = {"database_url", *(setting.name for setting in toolset.declared_settings)}
            toolset.configure(**{name: value for name, value in previous.configuration.items() if name in known})
        accept(toolset)
    except BaseException:
        if refused := loaded_toolsets().get(package):
            refused.close()
        _forget(_inside(package))
        _install(old)
        raise
    move_clients(client)
    _rebind(names, old)


def _inside(package: str) -> _Modules:
    return {name: module for name, module in [*sys.modules.items()] if f"{name}.".startswith(f"{package}.")}


def _outdated(package: str, root: Path) -> _Modules:
    old = _inside(package)
    if not old:
        return old
    registry = getattr(old.get(f"{package}.registry"), "tool_registry", ())
    handlers = {tool.body.path.partition(":")[0] for tool in registry if isinstance(tool.body, Handler)}
    others = {name: module for name, module in _written_by_the_user(root) if name not in old}
    while stale := [name for name, module in others.items() if name in handlers or _uses(module, old)]:
        old |= {name: others.pop(name) for name in stale}
    return old


def _written_by_the_user(root: Path) -> Iterator[tuple[str, ModuleType]]:
    generated = tuple(f"{package}." for package in loaded_toolsets())
    for name, module in [*sys.modules.items()]:
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        is_under_root = isinstance(file, str) and file.startswith(str(root)) and "site-packages" not in file
        if is_under_root and not f"{name}.".startswith(("__main__.", "codegen.", *generated)):
            yield name, module


def _uses(module: ModuleType, old: _Modules) -> bool:
    for value in [*vars(module).values()]:
        if isinstance(value, ModuleType):
            # A package has its submodules as attributes without depending on them.
            if value.__name__ in old and value.__name__.rpartition(".")[0] != module.__name__:
                return True
        elif isinstance(value, Toolset):
            if value.package in old:
                return True
        elif str(getattr(value, "__module__", None)) in old:
            return True
    return False


def _forget(modules: _Modules) -> None:
    for name, module in modules.items():
        del sys.modules[name]
        parent, _, child = name.rpartition(".")
        if parent in sys.modules and parent not in modules:
            vars(sys.modules[parent]).pop(child, None)
        # Python tells a changed source by its size and its time in whole seconds, which a quick edit defeats.
        with suppress(OSError, TypeError):
            Path(vars(module).get("__cached__", "")).unlink()
    importlib.invalidate_caches()


def _install(modules: _Modules) -> None:
    sys.modules.update(modules)
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent in sys.modules and parent not in modules:
            setattr(sys.modules[parent], child, module)


def _import_from(package: str, folder: Path) -> None:
    if parent := package.rpartition(".")[0]:
        importlib.import_module(parent)
    spec = importlib.util.spec_from_file_location(package, folder / "__init__.py")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    _install({package: module})
    spec.loader.exec_module(module)


def _rebind(names: dict[str, Any], old: _Modules) -> None:
    origins = dict(_origins(reversed(old.items())))
    for name, value in list(names.items()):
        if not name.startswith("_") and id(value) in origins:
            module, attribute = origins[id(value)]
            # What the new version lacks, or a handler's module that no longer imports, leaves the name as it is.
            with suppress(Exception):
                new = importlib.import_module(module)
                names[name] = getattr(new, attribute) if attribute else new


def _origins(modules: Iterable[tuple[str, ModuleType]]) -> Iterator[tuple[int, tuple[str, str | None]]]:
    for name, module in modules:
        yield id(module), (name, None)
        for attribute, value in vars(module).items():
            # Equal constants are often one object, so holding one says nothing of where it came from.
            if not attribute.startswith("_") and not isinstance(value, str | bytes | int | float | tuple | None):
                yield id(value), (name, attribute)
