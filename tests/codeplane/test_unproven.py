"""A refactoring that would change what a program does has a problem, and an ordinary one has none.

The oracle runs the program before and after the change, which is forced through.
"""

# ruff: noqa: E501 (a case reads best on one line)

import subprocess
import sys

import pytest

from codeplane.refactor import apply_preview, preview_move, preview_rename

long = pytest.mark.long


def outcome(repo):
    done = subprocess.run([sys.executable, "-B", "main.py"], cwd=repo.path, capture_output=True, text=True)
    return done.returncode, done.stdout


def judge(repo, preview):
    """Whether it has problems, and whether it changes the program."""
    before = outcome(repo)
    assert before[0] == 0
    apply_preview(repo.path, preview.preview_id, allow_problems=True)
    return preview.problems or [], outcome(repo) != before


def rename(repo, symbol, main, others=None):
    repo.write({"main.py": main, **(others or {})})
    return judge(repo, preview_rename(repo.path, symbol, "fresh", python=sys.executable))


RECORD = "from dataclasses import *\n@dataclass\nclass Cart:\n    size: int = 0\n"
PLAIN = "class Cart:\n    def __init__(self): self.size = 1\n    def pay(self): return 2\n"
GROW = "def grow(size=0): return size\n"
SIZE = {"in.json": '{"size": 3}'}
# A name that only exists when the program runs, as one from a user would.
TYPED = "''.join(reversed({!r}))".format

BREAKING = {
    "a click option": ("go.size", "import click\n@click.command()\n@click.option('--size', default=1)\ndef go(size): print(size)\ngo()"),
    "a click command": ("go_on", "import click\n@click.group()\ndef cli(): ...\n@cli.command()\ndef go_on(): ...\ncli(['--help'])"),
    "a query parameter": ("f.size", "import fastapi\napp = fastapi.FastAPI()\n@app.get('/')\ndef f(size: int): ...\nprint(app.openapi())"),
    "a dependency": ("grow.size", f"from fastapi import *\n{GROW}app = FastAPI()\n@app.get('/')\ndef f(n=Depends(grow)): ...\nprint(app.openapi())"),
    "a body": ("Cart.size", f"{RECORD}import fastapi\napp = fastapi.FastAPI()\n@app.post('/')\ndef f(c: Cart): ...\nprint(app.openapi())"),
    "a thread's kwargs": ("grow.size", "import threading\ndef grow(size): print(size)\nthreading.Thread(target=grow, kwargs={'size': 1}).start()"),
    "loaded keywords": ("Cart.size", f"{RECORD}Cart(**{{{TYPED('ezis')}: 1}})"),
    "a class method": ("Cart.size", f"{RECORD}    @classmethod\n    def of(cls, d): return cls(**d)\nCart.of({{{TYPED('ezis')}: 1}})"),
    "forwarded keywords": ("grow.size", f"{GROW}def f(**kw): return grow(**kw)\nf(size=1)"),
    "a table of functions": ("grow.size", f"{GROW}T = {{'g': grow}}\ndef run(k, d): T[k](**d)\nrun('g', {{{TYPED('ezis')}: 1}})"),
    "a signature": ("grow.size", f"import inspect\n{GROW}def show(f): print(inspect.signature(f))\nshow(grow)"),
    "a mock's keywords": ("grow.size", "import test_it", {"shop.py": f"{GROW}def go(): grow(size=1)", "test_it.py": "import shop\nfrom unittest import mock\nwith mock.patch('shop.grow') as m: shop.go()\nm.assert_called_with(size=1)"}),
    "a test's cases": ("grow.size", "import test_it", {"shop.py": GROW, "test_it.py": "import shop\nfor case in [{'size': 1}]: shop.grow(**case)"}),
    "a partial": ("grow.size", f"import functools\n{GROW}functools.partial(grow, size=1)()"),
    "argparse into a call": ("run.dry_run", "import argparse\ndef run(dry_run): ...\np = argparse.ArgumentParser()\np.add_argument('--dry-run')\nrun(**vars(p.parse_args()))"),
    "a Pydantic field": ("Cart.size", "import pydantic\nclass Cart(pydantic.BaseModel):\n    size: int = 0\nprint(Cart().model_dump())"),
    "a record in a model": ("Cart.size", f"{RECORD}import pydantic\nclass Order(pydantic.BaseModel):\n    cart: Cart\nprint(Order(cart=Cart()).model_dump())"),
    "asdict": ("Cart.size", f"{RECORD}def show(x): print(asdict(x))\nfor each in [Cart()]: show(each)"),
    "a nested asdict": ("Cart.size", f"{RECORD}@dataclass\nclass Order:\n    carts: list[Cart]\nprint(asdict(Order([Cart()])))"),
    "a named tuple": ("Cart.size", "import typing\nclass Cart(typing.NamedTuple):\n    size: int\nprint(Cart(1)._asdict())"),
    "a repr": ("Cart.size", f"{RECORD}assert repr(Cart()) == 'Cart(size=0)'"),
    "vars as a default": ("Cart.size", f"{PLAIN}import json\nprint(json.dumps(Cart(), default=vars))"),
    "a pickle": ("Cart.size", f"{PLAIN}import pickle\nprint(pickle.dumps(Cart()))"),
    "setattr from data": ("Cart.size", f"{PLAIN}import json\ndef fill(o):\n    for k, v in json.load(open('in.json')).items(): setattr(o, k, v)\n    return o\nc = Cart()\nfill(c)\nprint(c.size)", SIZE),
    "a command from outside": ("Cart.pay", f"{PLAIN}def run(o, name): return getattr(o, name)()\nrun(Cart(), {TYPED('yap')})"),
    "a string in another file": ("Cart.pay", f"{PLAIN}import names\nprint([getattr(c, names.N)() for c in (lambda x: x)([Cart()])])", {"names.py": "N = 'pay'"}),
    "attrgetter": ("Cart.size", f"{PLAIN}import operator\nKEY = 'size.real'\noperator.attrgetter(KEY)(Cart())"),
    "a key of __dict__": ("Cart.size", f"{PLAIN}Cart().__dict__['size']"),
    "a key of globals": ("pay", "def pay(): ...\nglobals()['pay']"),
    "names to split": ("Cart.size", f"{PLAIN}NAMES = 'pay size'.split()\nfor name in NAMES: getattr(Cart(), name)"),
    "argparse's namespace": ("Cart.size", f"{PLAIN}import argparse\np = argparse.ArgumentParser()\np.add_argument('--size')\nc = Cart()\np.parse_args(['--size=3'], namespace=c)\nprint(c.size)"),
    "a type for argparse": ("Args.dry_run", "import argparse, typing\nclass Args:\n    dry_run: bool\np = argparse.ArgumentParser()\np.add_argument('--dry-run')\ntyping.cast(Args, p.parse_args()).dry_run"),
    "a table by __name__": ("pay", f"def pay(): ...\n{{f.__name__: f for f in [pay]}}[{TYPED('yap')}]"),
    "a subclass's hook": ("Cart", f"R = {{}}\nclass Base:\n    def __init_subclass__(cls): R[cls.__name__] = cls\nclass Cart(Base): ...\nR[{TYPED('traC')}]"),
    "a stored pickle": ("Cart", "import pickle\npickle.load(open('a.pkl', 'rb'))", {"shop.py": "class Cart: ...", "a.pkl": b"\x80\x04\x95\x14\0\0\0\0\0\0\0\x8c\x04shop\x94\x8c\x04Cart\x94\x93\x94)\x81\x94."}),
    "locals": ("f.size", "def f():\n    size = 1\n    return '%(size)s' % locals()\nf()"),
    "eval": ("f.size", "def f(size): return eval('size + 1')\nf(1)"),
    "a self-naming f-string": ("f.size", "def f(size): print(f'{size=}')\nf(1)"),
    "a template": ("Cart.size", f"{PLAIN}import jinja2\nprint(jinja2.Template(open('a.txt').read()).render(c=Cart()))", {"a.txt": "{{ c.size }}"}),
    "a filter in a template": ("Cart.size", f"{PLAIN}import jinja2\nprint(jinja2.Template(\"{{{{ c|map(attribute='size')|list }}}}\").render(c=[Cart()]))"),
    "a mangled name": ("Cart", "class Cart:\n    __x = 1\nCart()._Cart__x"),
    "an enum": ("Size.BIG", f"import enum\nclass Size(enum.Enum):\n    BIG = 1\nSize[{TYPED('GIB')}]"),
    "an enum's value": ("Size.BIG", "import enum\nclass Size(enum.StrEnum):\n    BIG = enum.auto()\nprint(Size.BIG)"),
    "a registry": ("pay", f"R = {{}}\ndef add(f):\n    R[f.__name__] = f\n    return f\n@add\ndef pay(): ...\nR[{TYPED('yap')}]"),
    "subclasses by name": ("Cart", "class Base: ...\nclass Cart(Base): ...\n{c.__name__.lower(): c for c in Base.__subclasses__()}['cart']"),
    "a module's members": ("pay", f"import shop\ngetattr(shop, {TYPED('yap')})", {"shop.py": "def pay(): ..."}),
    "globals": ("pay", f"def pay(): ...\nglobals()[{TYPED('yap')}]"),
    "a path in data": ("pay", "import pkgutil\npkgutil.resolve_name(open('Procfile').read())", {"shop.py": "def pay(): ...", "Procfile": "shop:pay"}),
    "a computed patch": ("pay", "from unittest import mock\ndef pay(): ...\nwith mock.patch(f'{__name__}.pay'): ..."),
    "a setting": ("DEBUG", "import runpy\nprint(list(runpy.run_path('conf.py'))[-1])", {"conf.py": "DEBUG = 1"}),
    "a metaclass": ("Cart.size", "class M(type):\n    def __new__(m, n, b, body): print(list(body)); return super().__new__(m, n, b, body)\nclass Cart(metaclass=M):\n    size = 1\nCart.size"),
    "a library's keyword": ("E.default.o", "import json\nclass E(json.JSONEncoder):\n    def default(self, o): ...\ndef f(e: json.JSONEncoder): e.default(o=1)\nf(E())"),
}  # fmt: skip

ORDINARY = {
    "a parameter": ("grow.size", f"{GROW}print(grow(size=1), {{'size': 2}}, dict(size=3), '{{size}}'.format(size=4))", SIZE),
    "a cached parameter": ("grow.size", f"import functools\n@functools.cache\n{GROW}grow(1)"),
    "a patched function": ("grow.size", "import test_it", {"shop.py": f"{GROW}def go(): grow({{'size': 1}})", "test_it.py": "import shop\nfrom unittest import mock\nwith mock.patch('shop.grow') as m: shop.go()\nm.assert_called_with({'size': 1})"}),
    "a sort key": ("grow.size", f"{GROW}sorted([1], key=grow)"),
    "a constructor's parameter": ("Cart.__init__.size", "class Cart:\n    def __init__(self, size): ...\nclass Big(Cart):\n    def __init__(self): super().__init__(size=1)\nisinstance(Big(), Cart), Cart(size=1)"),
    "a field": ("Cart.size", f"{RECORD}@dataclass\nclass Bag:\n    n: int\nprint(replace(Cart(size=1)).size, asdict(Bag(1)))"),
    "an attribute": ("Cart.size", f"{PLAIN}import argparse\ndef show(a): print(vars(a))\nshow(argparse.Namespace())\nprint(Cart().size)"),
    "beside argparse": ("Job.dry_run", "import argparse\nclass Job:\n    def __init__(self): self.dry_run = 1\np = argparse.ArgumentParser()\np.add_argument('--dry-run')\nargs = p.parse_args()\nprint(args.dry_run, Job().dry_run)"),
    "a model's method": ("Cart.pay", "import pydantic\nclass Cart(pydantic.BaseModel):\n    def pay(self): ...\nCart().pay()"),
    "a model": ("Cart", "import pydantic\nclass Cart(pydantic.BaseModel):\n    size: int = 0\nprint(Cart().size)"),
    "a named command": ("go_on", "import click\n@click.command('go')\n@click.option('--n')\ndef go_on(n): ...\ngo_on([])"),
    "a route": ("read", "import fastapi\napp = fastapi.FastAPI()\n@app.get('/')\ndef read(): ...\nprint(app.routes[-1].path)"),
    "an enum's member": ("Size.BIG", "import enum\nclass Size(enum.Enum):\n    BIG = 1\nprint(Size.BIG.value)"),
    "an example that the tests run": ("pay", "# sybil\nexec(open('README.md').read().strip('`python'))", {"shop.py": "def pay(): ...", "README.md": "```python\nfrom shop import pay\npay()\n```"}),
    "a local": ("f.size", "def f():\n    size = 1\n    return {'size': size}\nprint(f())"),
}  # fmt: skip


def cases(table, quick):
    return [pytest.param(case, id=name, marks=() if name in quick else long) for name, case in table.items()]


@pytest.mark.parametrize("case", cases(BREAKING, ["loaded keywords", "asdict"]))
def test_a_rename_that_changes_the_program_has_a_problem(repo, case):
    problems, changed = rename(repo, *case)
    assert changed
    assert problems


@pytest.mark.parametrize("case", cases(ORDINARY, ["a parameter"]))
def test_an_ordinary_rename_has_none(repo, case):
    assert rename(repo, *case) == ([], False)


@long
def test_an_untyped_attribute_that_argparse_may_have_made_is_left_alone(repo):
    main = """\
        import argparse
        class Job:
            def __init__(self, args): self.dry_run = args.dry_run
        parser = argparse.ArgumentParser()
        parser.add_argument("--dry-run")
        Job(parser.parse_args())
        """
    problems, changed = rename(repo, "Job.dry_run", main)
    assert ([problem.line for problem in problems], changed) == ([3], False)


def package(**modules):
    return {"shop/__init__.py": "", "shop/cart.py": "", **{f"shop/{name}.py": text for name, text in modules.items()}}


HERE = "import pathlib\n(pathlib.Path(__file__).parent / 'data.json').read_text()"
IMPORTER = "import importlib, pkgutil\n"
DATA = {"shop/data.json": "1"}
MOVES = {
    "__file__": ("shop/cart.py", "shop/a/cart.py", "import shop.cart", package(cart=HERE) | DATA, True),
    "__file__ in its folder": ("shop/cart.py", "shop/bag.py", "import shop.cart", package(cart=HERE) | DATA, False),
    "__file__ with its data": ("shop", "lib/store", "import shop.cart", package(cart=HERE) | DATA | {"lib/__init__.py": ""}, False),
    "__file__ going up": ("shop", "lib/store", "import shop.cart", package(cart=HERE.replace("parent", "parents[1]")) | {"data.json": "", "lib/__init__.py": ""}, True),
    "a data file": ("shop/data.json", "shop/a/data.json", "import shop.cart", package(cart=HERE) | DATA, True),
    "a listed file": ("in/a.json", "out/a.json", "import glob\nprint(glob.glob('in/*'))", {"in/a.json": ""}, True),
    "a relative name": ("shop/cart.py", "shop/bag.py", "import shop", package(__init__=f"{IMPORTER}importlib.import_module('.cart', __name__)"), True),
    "an anchor": ("shop/a.py", "shop/b/a.py", "import shop.a", package(a=f"{IMPORTER}importlib.import_module('.cart', __package__)"), True),
    "a computed name": ("shop/cart.py", "shop/bag.py", f"{IMPORTER}importlib.import_module('shop.' + {TYPED('trac')})", package(), True),
    "plugins": ("shop/cart.py", "cart.py", f"{IMPORTER}import shop\nprint([m.name for m in pkgutil.iter_modules(shop.__path__)])", package(), True),
    "a script": ("shop/cart.py", "shop/bag.py", "import runpy\nrunpy.run_path('shop/cart.py')", package(), True),
    "a logger": ("shop/cart.py", "shop/a/bag.py", "import shop.cart", package(cart="import logging\nlogging.getLogger(__name__)"), False),
    "a patch from a package of tests": ("src/shop/cart.py", "src/shop/bag.py", "import sys\nsys.path.append('src')\nimport tests.use", {"src/shop/__init__.py": "", "src/shop/cart.py": "import os", "tests/__init__.py": "", "tests/use.py": "from unittest import mock\nwith mock.patch('shop.cart.os.lstat'): ..."}, False),
}  # fmt: skip


@pytest.mark.parametrize("case", cases(MOVES, ["a data file"]))
def test_a_move_has_a_problem_just_if_it_changes_the_program(repo, case):
    path, destination, main, files, breaks = case
    repo.write({"main.py": main, **files})
    problems, changed = judge(repo, preview_move(repo.path, path, destination))
    assert (bool(problems), changed) == (breaks, breaks), problems


@pytest.mark.parametrize(
    ("path", "destination"), [("now.txt", "a/b/now.txt"), ("data/1.txt", "2.txt"), ("data", "a/b")]
)
def test_a_symlink_still_leads_to_its_file_after_either_has_moved(repo, path, destination):
    repo.write({"data/1.txt": "one"})
    (repo / "now.txt").symlink_to("data/1.txt")
    apply_preview(repo.path, preview_move(repo.path, path, destination).preview_id)
    assert repo.read(destination if path == "now.txt" else "now.txt") == "one"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("lib/load.js", "import(`./${name}.js`)"),
        ("main.js", "require('./lib/' + name)"),
        ("lib/a.js", "fs.readFileSync(__dirname + '/x')"),
        ("lib/a.js", "import('./' + name)"),
        ("package.json", '{"main": "./lib/a.js"}'),
    ],
)
def test_a_path_that_a_script_computes_or_a_setting_holds_is_a_problem(repo, file, text):
    repo.write({"lib/a.js": "", file: text})
    (problem,) = preview_move(repo.path, "lib/a.js", "deep/er/a.js").problems
    assert problem.path == file.replace("lib/a", "deep/er/a")


@long
@pytest.mark.parametrize(
    ("path", "destination", "meanwhile", "is_stale"),
    [
        ("shop/cart.py", "cart.py", {"shop/use.py": "from . import cart"}, True),
        ("shop", "store", {"shop/new.py": ""}, True),
        ("shop", "store", {"notes.md": "Of the shop."}, False),
    ],
)
def test_a_preview_is_stale_once_the_same_request_would_do_more(repo, tools, path, destination, meanwhile, is_stale):
    repo.write(package())
    preview = tools("refactor_move", path=path, destination=destination)
    repo.write(meanwhile)
    error = tools.respond("refactor_apply", preview_id=preview["preview_id"]).get("error", {})
    assert (error.get("code"), next(iter(meanwhile)) in error.get("message", "")) == (
        ("stale_file", True) if is_stale else (None, False)
    )


@long
def test_a_change_that_makes_a_test_or_a_check_newly_fail_undoes_itself(repo, tools):
    tests = "import shop\ndef test_pay(): shop.pay()\ndef test_old_failure(): assert 0\n"
    tests += f"def test_tax(): assert {TYPED('xat')} in open('shop.py').read()\n"
    repo.write(
        {"shop.py": "def pay(): ...\ndef tax(): ...\n", "test_shop.py": tests, "test_far.py": "def test_it(): ..."}
    )
    tools.configure(checks='{"has_tax": "grep -q tax shop.py"}')
    before = repo.snapshot()
    preview_id = tools("refactor_rename", symbol="tax", new_name="duty")["preview_id"]
    error = tools.error("refactor_apply", preview_id=preview_id, verify="tests")
    assert (error["code"], "test_tax" in error["message"], "old_failure" in error["message"]) == (
        "verification_failed",
        True,
        False,
    )
    assert tools.code("refactor_apply", preview_id=preview_id, verify="has_tax") == "verification_failed"
    assert tools.code("refactor_apply", preview_id=preview_id, verify="absent") == "not_found"
    assert repo.snapshot() == before
    preview_id = tools("refactor_rename", symbol="pay", new_name="settle")["preview_id"]
    response = tools.respond("refactor_apply", preview_id=preview_id, verify="tests")
    assert response["result"]["verified"].endswith("After: 2 passed, 1 failed.")
    tools("file_edit", undo=response["meta"]["request_id"])
    assert repo.snapshot() == before
