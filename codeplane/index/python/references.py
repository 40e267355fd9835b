"""The uses of a Python symbol."""

from collections.abc import Iterator
from typing import NamedTuple

from codeplane.git.program import Git
from codeplane.index.grammars import text_of
from codeplane.index.python.mirror import mirrored
from codeplane.index.python.navigation import Navigator, Site
from codeplane.index.python.resolution import Resolution, Symbol
from codeplane.index.python.scopes import class_of_self, namespace_of, receiver_of, role_of, scope_of
from codeplane.text import shown


def symbols_named(resolution: Resolution, qualified: str, path: str | None = None) -> dict[Symbol, Site]:
    """The symbols that `Cart.total` or `shop.cart.Cart` may mean, each with its first definition of that name.

    Local variables and parameters are left out, unless the name of their function is given.
    """
    *owners, _ = qualified.split(".")
    found: dict[Symbol, Site] = {}
    for symbol in resolution.symbols:
        for site in symbol.definitions:
            scope = class_of_self(receiver_of(site.node)) or scope_of(site.node)
            module, names = namespace_of(site.source, scope)
            nested = site.node.parent is not None and site.node.parent.type.endswith("_definition")
            visible = bool(owners) or nested or scope.type in ("module", "class_definition")
            if (
                visible
                and path in (None, site.source.path)
                and (not owners or [*module, *names][-len(owners) :] == owners)
            ):
                found.setdefault(symbol, site)
    return found


class References(NamedTuple):
    # The path, line and column of each use, and whether it is sure.
    uses: dict[tuple[str, int, int], bool]
    # The other names under which the symbol is imported.
    aliases: set[str]


def references(git: Git, qualified: str, python: str | None) -> References | None:
    """None if no Python file defines the symbol."""
    with mirrored(git, python) as mirror, mirror.serve() as server:
        navigator = Navigator(mirror, server)
        resolution = Resolution(navigator, qualified.rpartition(".")[2])
        symbols = symbols_named(resolution, qualified)
        sites = [site for symbol in symbols for site in symbol.sites]
        by_alias: dict[str, Resolution] = {}
        for source, node in sites:  # The list grows, since an alias may be imported under another in turn.
            item = node.parent.parent if node.parent else None
            alias = item.child_by_field_name("alias") if item and item.type == "aliased_import" else None
            if alias and text_of(alias) != text_of(node):
                if text_of(alias) not in by_alias:
                    by_alias[text_of(alias)] = Resolution(navigator, text_of(alias))
                symbol = by_alias[text_of(alias)].symbol_at(Site(source, alias))
                sites += [site for site in (symbol.sites if symbol else ()) if site.node != alias and site not in sites]
    if not symbols:
        return None
    uses = dict.fromkeys(_places(iter(sites)), True)
    if any(symbol.classes for symbol in symbols):
        unknown = (site for symbol in resolution.symbols if not symbol.is_resolved for site in symbol.sites)
        uses |= dict.fromkeys(_places(site for site in unknown if role_of(site.node) == "attribute"), False)
    return References(uses, set(by_alias))


def _places(sites: Iterator[Site]) -> Iterator[tuple[str, int, int]]:
    for source, node in sites:
        before = source.data[node.start_byte - node.start_point[1] : node.start_byte]
        yield source.path, node.start_point[0] + 1, len(shown(before)) + 1
