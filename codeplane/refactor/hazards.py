"""Uses of a symbol that no resolver sees. Each can only be reported."""

import os
import re
from collections.abc import Sequence

from codeplane.git.program import Git
from codeplane.index.grammars import text_of
from codeplane.index.python import scopes
from codeplane.index.python.navigation import Site
from codeplane.index.python.source import ancestors, is_python
from codeplane.index.scan import Hit
from codeplane.projects import is_test_code
from codeplane.refactor.leftovers import is_prose_file
from codeplane.refactor.plan import Plan
from codeplane.refactor.spellings import holds_data
from codeplane.refactor.untyped import UntypedUses
from codeplane.text import shown
from generated.codeplane.models import Problem

# Python that is not in a module. A script may have no suffix at all.
_OTHER_PYTHON = (".ipynb", ".pyx", ".pxd", ".pyw", "")
_TEMPLATES = (".html", ".jinja", ".jinja2", ".j2", ".mako", ".xml", ".tmpl", ".tpl", ".mustache")


def flag_hazards(uses: UntypedUses, hits: Sequence[Hit]) -> None:
    _flag_mangling(uses)
    _flag_computed_bases(uses)
    name, target = re.escape(uses.name.encode()), uses.target
    near = [hit for hit in hits if uses.reaches(hit.path)]
    if target.is_global or target.classes:
        imported = rb"\bimport .*\b%b\b|" % name if target.is_global else b""
        flag_other_python(uses.plan, near, imported + rb"[\w)\]]\.%b\b" % name)
    for hit in near if target.classes else ():
        if not is_python(hit.path) and _may_read_attribute(hit, name):
            _flag_hit(uses.plan, hit, "This template may read the attribute.")
    is_class = any(scopes.is_field(node, "name", "class_definition") for _, node in target.definitions)
    in_repr = rb"\b%b\(|[<.]%b[ >:']|^%b:" % (name, name, name) if is_class else rb"(\(|, |^\s*)%b=" % name
    for hit in (each for each in near if not is_python(each.path)):
        is_expected = is_test_code(hit.path) or "__snapshots__" in hit.path
        if (is_class or uses.is_field) and is_expected and re.search(in_repr, hit.text):
            _flag_hit(uses.plan, hit, "A test may expect this text, which shows the name.")
        is_command = not is_prose_file(hit.path) and not hit.text.lstrip().startswith(b"#")
        if target.is_global and is_command and re.search(rb"\bfrom [\w.]+ import [\w, ]*\b%b\b" % name, hit.text):
            _flag_hit(uses.plan, hit, "This may import the old name. Only .py and .pyi files are mended.")


def _may_read_attribute(hit: Hit, name: bytes) -> bool:
    """A tag may span lines, so in a file that is surely a template any `.name` counts."""
    is_template = hit.path.endswith(_TEMPLATES) or "templates" in hit.path.split("/")
    if is_template and re.search(rb"[\w)\]]\.%b\b" % name, hit.text):
        return True
    in_tag = re.search(rb"""(\{[{%%]|\$\{|<%%)[^}]*[."']%b\b|\{\w*(\.\w+)*\.%b\b""" % (name, name), hit.text)
    return bool(in_tag) and (is_template or holds_data(hit) or hit.path.endswith(".txt"))


def flag_other_python(plan: Plan, hits: Sequence[Hit], use: bytes) -> None:
    """Flag the lines of notebooks, scripts and Cython that match `use`."""
    for hit in hits:
        file = os.path.basename(hit.path)
        is_code = os.path.splitext(file)[1] in _OTHER_PYTHON and not file.isupper() and not file.startswith(".")
        if is_code and re.search(use, hit.text):
            _flag_hit(plan, hit, "This may use the old name. Only .py and .pyi files are mended.")


def flag_pickles(git: Git, plan: Plan, name: str) -> None:
    """A pickle holds the names of modules, classes and attributes, and is passed over by a search of text."""
    found = git.attempt(
        "grep", "-l", "-z", "-a", "-F", "--untracked", "-e", name, "--", "*.pkl", "*.pickle", "*.joblib"
    )
    plan.problems += [
        Problem(path=shown(path), line=1, message="This pickle may hold the name.") for path in found.names
    ]


def _flag_hit(plan: Plan, hit: Hit, message: str) -> None:
    plan.problems.append(Problem(path=shown(hit.file), line=hit.line, message=message))


def _flag_mangling(uses: UntypedUses) -> None:
    """Inside a class, Python puts the class's name before any name that starts with two underscores."""
    if uses.name.startswith("__"):
        for source in uses.resolution.navigator.mirror.sources.values():
            for found in re.finditer(rb"\b_[^\W_]\w*%b\b" % uses.name.encode(), source.data):
                uses.plan.flag(source, found.start(), "This may be the symbol, under the name that Python gives it.")
    if any(scopes.is_field(node, "name", "class_definition") for _, node in uses.target.definitions):
        for source in uses.sources:
            for found in re.finditer(rb"\b_%b__\w" % uses.name.lstrip("_").encode(), source.data):
                uses.plan.flag(source, found.start(), "Python makes this name from the class's, so it must change too.")
    if uses.name.startswith("__") != uses.new_name.startswith("__"):
        home = _class_around(uses.target.definitions[0])
        for source in uses.resolution.sources:
            for start, end in source.edits:
                if (
                    _class_around(Site(source, source.root.descendant_for_byte_range(start, end) or source.root))
                    != home
                ):
                    uses.plan.flag(source, start, "A name that starts with two underscores is private to one class.")


def _class_around(site: Site) -> Site | None:
    owners = (node for node in ancestors(site.node) if node.type == "class_definition")
    return next((Site(site.source, node) for node in owners if node.child_by_field_name("name") != site.node), None)


def _flag_computed_bases(uses: UntypedUses) -> None:
    """A class whose base is only known at run time may override any member."""
    ours = uses.target.classes
    for symbol in uses.others if ours else ():
        if (
            symbol.classes
            and symbol.definitions
            and any(_has_computed_base(uses, each) for each in (*ours, *symbol.classes))
        ):
            source, node = symbol.definitions[0]
            uses.plan.flag(
                source, node.start_byte, "A base class is unknown, so this and the symbol may be one method."
            )


def _has_computed_base(uses: UntypedUses, site: Site) -> bool:
    bases = site.node.child_by_field_name("superclasses")
    for base in bases.named_children if bases else ():
        if base.type == "call" and not uses.resolution.navigator.supertypes(*site)[1:]:
            return True
        bindings = scopes.Bindings(site.source, text_of(base)) if base.type == "identifier" else None
        if bindings and any(
            scopes.is_parameter(node) and scopes.scope_of(node) == bindings.resolve(base) for node in bindings.nodes
        ):
            return True
    return False
