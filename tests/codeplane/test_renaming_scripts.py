"""Renames in TypeScript and JavaScript, with a release that has a language server and with one that has none."""

# ruff: noqa: E501 (a case reads best on one line)

import subprocess

import pytest

long = pytest.mark.long

SHOP = {
    "tsconfig.json": '{"compilerOptions": {"strict": true, "module": "nodenext", "outDir": "out", "rootDir": "src"}, "include": ["src"]}',
    "src/cart.ts": """\
        export interface Priced { total(): number }
        export class Cart implements Priced {
          constructor(readonly size: number) {}
          total() { return "🛒".length * this.size }
        }
        export class Bag { total() { return 5 } }
        export function make(size: number) { return { size, cart: new Cart(size) } }
        """.replace("\n", "\r\n").encode(),
    "src/index.ts": "export { make, Cart, Bag } from './cart';\nexport { make as build } from './cart';\n",
    "src/main.ts": """\
        import { make, build, Bag } from './index';
        const { size } = make(2).cart;
        console.log(make(1).cart.total(), new Bag().total(), size, build(3).size);
        console.log(Object.keys({ make }));
        """,
    "test/cart.test.ts": "import { make } from '../src/index';\nmake(1).cart.total();\n",
}  # fmt: skip


LIBRARY = "export function send<T>(value?: any): any; export function shape<T>(of: T): {parse(value: unknown): T}; export type Request<T> = {body: T}"


@pytest.fixture(params=["typescript", "typescript-6"])
def typescript(install, request):
    install(typescript=request.param)


def output(repo):
    subprocess.run(["node", "node_modules/typescript/bin/tsc"], cwd=repo.path, check=True)
    return subprocess.run(["node", "out/main.js"], cwd=repo.path, capture_output=True, check=True).stdout


@long
def test_symbols_members_and_parameters_are_renamed_and_the_program_is_the_same(repo, tools, typescript):
    repo.write({**SHOP, ".gitignore": "out\n"})
    before = output(repo)
    for symbol, new_name, where in (
        ("make", "create", {}),
        ("Cart.total", "sum", {}),
        ("Cart.size", "count", {}),
        ("size", "amount", {"path": "src/cart.ts", "line": 7}),
    ):
        preview = tools("refactor_rename", symbol=symbol, new_name=new_name, **where)
        assert preview.get("problems") is None, symbol
        tools("refactor_apply", preview_id=preview["preview_id"])
    assert output(repo) == before
    assert repo.read("test/cart.test.ts") == "import { create } from '../src/index';\ncreate(1).cart.sum();\n"
    assert repo.read("src/index.ts") == SHOP["src/index.ts"].replace("make", "create")
    assert "interface Priced { sum(): number }\r\n" in repo.read("src/cart.ts")
    assert tools.code("refactor_rename", symbol="Bag", new_name="Cart") == "name_collision"
    arguments = {"symbol": "log", "new_name": "say", "path": "src/main.ts", "line": 3}
    assert tools.code("refactor_rename", **arguments) == "cannot_rename"


@long
def test_commonjs_is_renamed_without_any_settings(repo, tools, typescript):
    repo.write({"a.js": "function pay() { return 1 }\nmodule.exports = { pay };\n"})
    repo.write({"b.js": "const { pay } = require('./a');\nconsole.log(pay(), require('./a').pay());\n"})
    tools("refactor_apply", preview_id=tools("refactor_rename", symbol="pay", new_name="settle")["preview_id"])
    assert "function settle" in repo.read("a.js")
    assert subprocess.run(["node", "b.js"], cwd=repo.path, capture_output=True).stdout == b"1 1\n"


@long
@pytest.mark.parametrize(
    ("symbol", "file", "text"),
    [
        ("Cart.total", "use.ts", "export const f = (x: any) => x.total()"),
        ("Cart.total", "use.js", "export function f(x) { const { total } = x }"),
        ("Cart.total", "use.ts", "export const key: string = 'total'"),
        ("Cart.total", "page.vue", "<p>{{ cart.total() }}</p>"),
        ("Cart.size", "use.ts", "import {Cart} from './cart'; export const f = (s: string) => JSON.parse(s) as Cart"),
        ("Cart.size", "use.test.ts", "expect(cart).toEqual({ size: 1 })"),
        ("Cart.size", "use.ts", "import {make} from './cart'; const {cart} = make(1); JSON.stringify(cart)"),
        (
            "Cart.size",
            "use.ts",
            "import {Cart} from './cart'; export const f = (c: Cart): {size?: number, n: 1} => ({...c, n: 1})",
        ),
        ("Cart.size", "cart.json", '{"size": 1}'),
        (
            "Cart.size",
            "use.ts",
            "import {Cart} from './cart'; import {send} from 'lib'; export const f = (c: Cart) => send({c})",
        ),
        ("Cart.size", "use.ts", "import {Cart} from './cart'; import {send} from 'lib'; send<Cart[]>()"),
        (
            "Cart.size",
            "use.ts",
            "import {Cart} from './cart'; import {send} from 'lib'; export const c = (await send()).body as Cart",
        ),
        ("Cart.size", "use.ts", "import {Cart} from './cart'; import {send} from 'lib'; export const c: Cart = send()"),
        (
            "Cart.size",
            "use.ts",
            "import {Cart} from './cart'; export const f = (c: Cart, d: object) => Object.assign(c, d)",
        ),
        ("Cart.size", "use.ts", "import {Cart} from './cart'; export const f = (c: Cart) => postMessage(c)"),
        (
            "Cart.size",
            "use.ts",
            "import {Cart} from './cart'; import {Request} from 'lib'; export const f = (r: Request<Cart>) => r.body",
        ),
        ("Cart.size", "use.tsx", "import {Cart} from './cart'; export const f = (c: Cart) => <input {...c} />"),
        ("Cart.size", "use.test.ts", "expect(f()).toMatchInlineSnapshot(`{ size: 1 }`)"),
        (
            "Cart.total",
            "use.ts",
            "import {Cart} from './cart'; export const f = (c: Cart, k: string) => (c as any)[k]()",
        ),
        (
            "Cart.total",
            "use.ts",
            "import {Cart} from './cart'; export const f = (c: Cart, k: string) => c[k as keyof Cart]",
        ),
        ("Cart.total", "use.ts", "import {Cart} from './cart'; import {send} from 'lib'; send(new Cart(1))"),
        ("Cart", "use.test.ts", "expect(f()).toMatchInlineSnapshot(`Cart {}`)"),
        ("Cart", "use.ts", "export const f = (x: object) => x.constructor.name === 'Cart'"),
        ("make", "use.ts", "import {make} from './cart'; export const names = [make].map(each => each.name)"),
        ("make", "use.ts", "import * as all from './cart'; import {send} from 'lib'; send(all)"),
        ("VERSION", "use.ts", "declare const VERSION: string; export const v = VERSION"),
        ("Window.shop", "use.ts", "declare global { interface Window { shop: 1 } } export const v = window.shop"),
        (
            "age",
            "use.ts",
            "import {shape} from 'lib'; const s = shape({age: 1}); export const f = (x: unknown) => s.parse(x).age",
        ),
        ("loader", "route.ts", "export function loader() {} export type Data = ReturnType<typeof loader>"),
        ("make", "use.test.ts", "vi.mock('./cart', () => ({ make: () => 1 }))"),
        ("make", "use.ts", "import * as all from './cart'; export const f = (k: string) => (all as any)[k]"),
    ],
)
def test_what_typescript_cannot_follow_is_a_problem(repo, tools, install, symbol, file, text):
    install("typescript")
    repo.write({name: SHOP[name] for name in ("tsconfig.json", "src/cart.ts", "src/index.ts")} | {f"src/{file}": text})
    repo.write({"node_modules/lib/index.d.ts": LIBRARY})
    problems = tools("refactor_rename", symbol=symbol, new_name="fresh")["problems"]
    assert [problem["path"] for problem in problems] == [f"src/{file}"]


def test_an_export_is_renamed_with_its_import(repo, tools, install):
    install("typescript")
    repo.write({"tsconfig.json": '{"compilerOptions": {"lib": ["es5"]}}', "a.ts": "export const pay = 1"})
    repo.write({"b.ts": "import {pay} from './a'; pay + 1"})
    tools("refactor_apply", preview_id=tools("refactor_rename", symbol="pay", new_name="fee")["preview_id"])
    assert (repo.read("a.ts"), repo.read("b.ts")) == ("export const fee = 1", "import {fee} from './a'; fee + 1")


def test_a_repository_without_typescript_gets_a_clear_error(repo, tools):
    repo.write({"a.ts": "export function one() {}\n"})
    error = tools.error("refactor_rename", symbol="one", new_name="two")
    assert (error["code"], "npm install --save-dev typescript" in error["message"]) == ("engine_missing", True)


@long
def test_an_import_by_the_packages_own_name_is_renamed_and_its_build_proves_nothing(repo, tools, typescript):
    repo.write({name: SHOP[name] for name in ("tsconfig.json", "src/cart.ts", "src/index.ts")})
    repo.write(
        {"package.json": '{"name": "shop"}', ".gitignore": "out", "demo.js": "import {make} from 'shop'; make(1)"}
    )
    repo.write(
        {
            "out/cart.d.ts": "export class Bag { total(): 5 }",
            "use.ts": "import {Bag} from './out/cart'; new Bag().total()",
        }
    )
    preview = tools("refactor_rename", symbol="make", new_name="create")
    assert (preview.get("problems"), "+import {create} from 'shop'; create(1)" in preview["diff"]) == (None, True)
    assert [each["path"] for each in tools("refactor_rename", symbol="Bag.total", new_name="sum")["problems"]] == [
        "use.ts"
    ]


@long
def test_a_rename_is_verified_by_the_tests_that_it_affects(repo, tools, install):
    install("typescript", "vitest")
    repo.write({"package.json": '{"devDependencies": {"vitest": "*"}}', "a.ts": "export const pay = () => 1"})
    repo.write({"a.test.ts": "import {test} from 'vitest'; import {pay} from './a'; test('it', () => { pay() })"})
    repo.write({"far.test.ts": "throw 1"})
    preview_id = tools("refactor_rename", symbol="pay", new_name="settle")["preview_id"]
    assert tools("refactor_apply", preview_id=preview_id, verify="tests")["verified"].endswith("1 passed, 0 failed.")
