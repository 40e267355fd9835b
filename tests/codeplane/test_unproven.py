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
APP = "from fastapi import Depends, FastAPI\nfrom fastapi.testclient import TestClient\napp = FastAPI()\n"
TABLES = "from sqlalchemy import Integer\nfrom sqlalchemy.orm import *\nclass Base(DeclarativeBase): ...\nclass Cart(Base):\n    __tablename__ = 'c'\n    id = mapped_column(Integer, primary_key=True)\n"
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
    "an HTML template": ("Cart.size", f"{PLAIN}import jinja2\nprint(jinja2.Template(open('a.html').read()).render(c=Cart()))", {"a.html": "<p>{{\n c.size }}"}),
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
    "a snapshot": ("Cart.size", f"{RECORD}assert repr(Cart()) == open('tests/cart.txt').read()", {"tests/cart.txt": "Cart(size=0)"}),
    "a class in a snapshot": ("Cart", f"{RECORD}assert repr(Cart()) == open('tests/cart.txt').read()", {"tests/cart.txt": "Cart(size=0)"}),
    "a library's expression": ("Cart", f"{TABLES}class Order(Base):\n    __tablename__ = 'o'\n    id = mapped_column(Integer, primary_key=True)\n    cart = relationship(lambda: Cart, primaryjoin='foreign(Order.id) == Cart.id')\nconfigure_mappers()"),
    "a model made from attributes": ("Cart.size", f"{PLAIN}import pydantic\nclass Out(pydantic.BaseModel, from_attributes=True):\n    size: int\nfor each in (lambda x: x)([Cart()]): Out.model_validate(each)"),
    "a record that a route returns": ("Cart.size", f"{RECORD}{APP}@app.get('/')\ndef f(): return [Cart()]\nprint(TestClient(app).get('/').text)"),
    "a record given to a library": ("Cart.size", f"{RECORD}import pydantic_core\ncarts = [Cart()]\nprint(pydantic_core.to_jsonable_python(carts))"),
    "a record's type given to a library": ("Cart.size", f"{RECORD}import pydantic\nprint(pydantic.TypeAdapter(list[Cart]).json_schema())"),
    "a class as a dependency": ("Cart.__init__.size", f"{APP}class Cart:\n    def __init__(self, size: int): ...\n@app.get('/')\ndef f(c: Cart = Depends()): ...\nprint(app.openapi())"),
    "an instance as a dependency": ("Cart.__call__.size", f"{APP}class Cart:\n    def __call__(self, size: int): ...\ncart = Cart()\n@app.get('/')\ndef f(c=Depends(cart)): ...\nprint(app.openapi())"),
    "an inner class of options": ("Config.frozen", "import pydantic\nclass Cart(pydantic.BaseModel):\n    class Config:\n        frozen = True\nprint(Cart.model_config)"),
    "an enum in a column": ("Size.BIG", "import enum, sqlalchemy\nclass Size(enum.Enum):\n    BIG = 1\nprint(sqlalchemy.Enum(Size).enums)"),
    "an enum in a mapping": ("Size.BIG", f"import enum\nclass Size(enum.Enum):\n    BIG = 1\n{TABLES}    size: Mapped[Size]\nprint(Cart.size.type.enums)"),
    "a published instance": ("Cart.pay", f"{PLAIN}from xmlrpc.server import *\ns = SimpleXMLRPCDispatcher()\ns.register_instance(Cart())\nCart().pay()\nprint(s.system_listMethods())"),
    "a method that a library calls": ("Out.write", "import yaml\nclass Out:\n    def write(self, text): ...\nout = Out()\nout.write('')\nyaml.dump(1, out)"),
    "a hook of a display": ("Cart._repr_html_", "from IPython.core.formatters import HTMLFormatter\nclass Cart:\n    def _repr_html_(self): return 'x'\nfor each in (lambda x: x)([Cart()]): print(HTMLFormatter()(each))"),
    "a hook in a file that nothing imports": ("setup", "import runpy\nprint(list(runpy.run_path('conf.py'))[-1])", {"conf.py": "def setup(app): ..."}),
    "a setting that its file reads": ("DEBUG", "import runpy\nprint(list(runpy.run_path('conf.py'))[-2])", {"conf.py": "DEBUG = 1\nQUIET = not DEBUG"}),
    "a descriptor": ("Cart.size", "class Env:\n    def __set_name__(self, owner, name): print(name)\nclass Cart:\n    size = Env()\nCart.size"),
    "a function's own frame": ("pay", "import sys\ndef pay(): print(sys._getframe().f_code.co_name)\npay()"),
    "a class's name as a tag": ("Cart", "class Base:\n    def data(self): return {'type': type(self).__name__}\nclass Cart(Base): ...\nprint(Cart().data())"),
    "a private name put together": ("Cart._size", f"class Cart:\n    _size = 1\n    def get(self, key): return getattr(self, '_' + key)\nCart().get({TYPED('ezis')})"),
    "replace with data": ("Cart.size", f"{RECORD}def change(c: Cart, d): return replace(c, **d)\nchange(Cart(), {{{TYPED('ezis')}: 1}})"),
    "an instance's class with data": ("Cart.size", f"{RECORD}def change(c, d): return type(c)(**d)\nchange(Cart(), {{{TYPED('ezis')}: 1}})"),
    "a private field of attrs": ("Cart._size", "import attrs\n@attrs.define\nclass Cart:\n    _size: int\nCart(size=1)"),
    "modules with one interface": ("a.pay", "import importlib\nfor name in 'ab': importlib.import_module(name).pay()", {"a.py": "def pay(): ...\npay()", "b.py": "def pay(): ..."}),
    "a module in a class's place": ("Cart.pay", f"{PLAIN}import b\ndef go(x): x.pay()\ngo(b), go(Cart())", {"b.py": "def pay(): ..."}),
    "a lazy export": ("Cart", "from shop import Cart", {"shop/cart.py": "class Cart: ...", "shop/__init__.py": "import importlib\nLAZY = {'Cart': 'shop.cart'}\ndef __getattr__(name): return getattr(importlib.import_module(LAZY[name]), name)"}),
    "code for another interpreter": ("pay", "import subprocess, sys, shop\nsubprocess.run([sys.executable, '-Bc', 'import shop; shop.pay()'], check=True)", {"shop.py": "def pay(): ..."}),
    "code in a shell script": ("pay", "import shop\nexec(open('run.sh').read().split('\"')[1])", {"shop.py": "def pay(): ...", "run.sh": 'python -c "from shop import pay"'}),
    "a word that its own class looks up": ("Cart._pay", "class Cart:\n    def _pay(self): ...\n    def do(self, name): getattr(self, name)()\n    def go(self): self.do('_pay')\nCart().go()"),
    "a class of settings": ("Config.DEBUG", "import pkgutil\nprint(dir(pkgutil.resolve_name('conf:Config'))[0])", {"conf.py": "class Config:\n    DEBUG = 1"}),
    "a published module": ("pay", "import shop as api\nfrom xmlrpc.server import *\ns = SimpleXMLRPCDispatcher()\ns.register_instance(api)\napi.pay()\nprint(s.system_listMethods())", {"shop.py": "def pay(): ..."}),
    "several patches": ("pay", "import test_it", {"shop.py": "def pay(): ...", "test_it.py": "import shop\nfrom unittest import mock\nwith mock.patch.multiple(shop, pay=1): ..."}),
    "a mock's settings": ("Cart.pay", "import test_it", {"shop.py": f"{PLAIN}def go(c: Cart): return c.pay()", "test_it.py": "import shop\nfrom unittest import mock\nassert shop.go(mock.Mock(**{'pay.return_value': 1})) == 1"}),
    "a mocked method's keywords": ("Cart.grow.size", "import test_it", {"shop.py": "class Cart:\n    def grow(self, size): ...\ndef go(c: Cart): c.grow(size=1)", "test_it.py": "import shop\nfrom unittest import mock\nm = mock.Mock()\nshop.go(m)\nm.grow.assert_called_with(size=1)"}),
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
    "click's context": ("go.ctx", "import click\n@click.command('go')\n@click.option('--n')\n@click.pass_context\ndef go(ctx, n): print(ctx.params)\ngo([])"),
    "a record that is only shown": ("Cart.size", f"{RECORD}import click\nclick.echo(Cart().size), click.style(str(Cart().size))"),
    "a mock's calls": ("Cart.pay", "import test_it", {"shop.py": f"{PLAIN}def go(c: Cart): c.pay()", "test_it.py": "import shop\nfrom unittest.mock import Mock, call\nm = Mock()\nshop.go(m)\nassert m.mock_calls == [call.pay()]"}),
    "a keyword on an untyped object": ("Cart.grow.size", "class Cart:\n    def grow(self, size): ...\ndef go(x): x.grow(size=1)\ngo(Cart())"),
    "an object named after its class": ("Cart.count", "class Cart:\n    def count(self): ...\ndef go(cart): cart.count()\ngo(Cart())"),
    "a word in its own class": ("Cart.size", "import os\nclass Cart:\n    @property\n    def size(self): return os.path.join('a', 'size')\nprint(Cart().size)"),
    "beside an option of its name": ("Cart.size", f"{PLAIN}import click\n@click.command('go')\n@click.option('-s', 'size')\ndef go(size): print(Cart().size)\ngo([])"),
    "beside commands that are listed": ("pay", "import click, inspect, shop\ndef is_command(x): return isinstance(x, click.Command)\nprint(inspect.getmembers(shop, is_command))", {"shop.py": "def pay(): ..."}),
    "beside a module's variables": ("Cart.size", f"{PLAIN}import sys\ndef names(cls): return vars(sys.modules[cls.__module__])\nnames(Cart), Cart().size"),
    "entry points in one string": ("pay", "import pkgutil, shop\npkgutil.resolve_name(\'\'\'[console_scripts]\n  shop=shop:pay\n\'\'\'.split('=')[1].strip())", {"shop.py": "def pay(): ..."}),
    "an entry point": ("pay", "import pkgutil, shop\npkgutil.resolve_name('my-shop = shop:pay'.split()[-1])", {"shop.py": "def pay(): ..."}),
    "a filter of warnings": ("Late", "import warnings, shop\nwarnings._setoption('ignore::shop.Late')", {"shop.py": "class Late(Warning): ..."}),
    "a tag in YAML": ("Cart", "import shop, yaml\nyaml.unsafe_load(open('a.yaml'))", {"shop.py": "class Cart: ...", "a.yaml": "!!python/object:shop.Cart {}"}),
    "either of two modules": ("a.pay", "import sys\nif sys.argv: import a as shop\nelse: import b as shop\nshop.pay()", {"a.py": "def pay(): ...", "b.py": "def pay(): ..."}),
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


@long
def test_an_attribute_of_what_an_untyped_library_gives_is_left_alone(repo):
    main = f"{PLAIN}def get():\n    import absent\n    with absent.Client() as client: reply = client.get()\n    reply.size\n"
    problems, _ = rename(repo, "Cart.size", main)
    assert ([problem.line for problem in problems], "reply.size" in repo.read("main.py")) == ([7], True)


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


def test_a_move_that_a_check_rejects_is_undone_and_one_that_it_passes_stays(repo, tools):
    repo.write({"a.txt": "", "b.txt": ""})
    tools.configure(checks='{"has_a": "test -e a.txt"}')
    for path, code in (("a.txt", "verification_failed"), ("b.txt", None)):
        preview_id = tools("refactor_move", path=path, destination="c.txt")["preview_id"]
        assert (
            tools.respond("refactor_apply", preview_id=preview_id, verify="has_a").get("error", {}).get("code") == code
        )
    assert sorted(repo.snapshot()) == ["a.txt", "c.txt"]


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
