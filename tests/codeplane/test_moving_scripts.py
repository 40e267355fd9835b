"""Moving JavaScript and TypeScript files, and Python modules that strings name."""

import shutil
import subprocess

import pytest

TYPESCRIPT = {
    "tsconfig.json": '{\n  // Aliases\n  "compilerOptions": {"paths": {"@/*": ["./src/*"],}},\n}\n',
    "src/utils/merge.ts": "import {is} from './is.js';\nimport type {T} from '..';\nimport './style.css?inline';\n",
    "src/utils/is.ts": "export * from './merge.js';\n",
    "src/utils/style.css": "",
    "src/index.ts": """\
        import {a} from "./utils/merge";
        import {b} from '@/utils/merge.js';
        import other from 'merge';
        type C = import('./utils/merge.js').C;
        vi.mock('./utils/merge.ts');
        const text = './utils/merge.js';
        """,
    "src/App.vue": "<script>import {a} from './utils/merge'</script>\n",
}


def move(tools, path, destination, **options):
    preview = tools("refactor_move", path=path, destination=destination)
    tools("refactor_apply", preview_id=preview["preview_id"], **options)
    return preview


def test_each_import_of_a_typescript_file_keeps_its_style(repo, tools):
    repo.write(TYPESCRIPT)
    before = repo.read("src/index.ts")
    preview = move(tools, "src/utils/merge.ts", "src/core/deep/join.ts", allow_problems=True)
    assert repo.read("src/index.ts") == before.replace("utils/merge", "core/deep/join", 4)
    assert repo.read("src/utils/is.ts") == "export * from '../core/deep/join.js';\n"
    assert repo.read("src/App.vue") == TYPESCRIPT["src/App.vue"].replace("utils/merge", "core/deep/join")
    assert repo.read("src/core/deep/join.ts").split("'")[1::2] == [
        "../../utils/is.js",
        "../..",
        "../../utils/style.css?inline",
    ]
    assert [(left["path"], left["line"]) for left in preview["leftovers"] + preview["problems"]] == [
        ("src/index.ts", 6)
    ] * 2


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
@pytest.mark.parametrize(
    ("path", "destination"),
    [("lib", "deep/er"), ("lib/index.js", "lib/all.js"), ("data.json", "lib/d.json"), ("lib/one.js", "one/index.js")],
)
def test_node_still_runs_the_program_after_a_move(repo, tools, path, destination):
    repo.write({"main.js": "require('./lib'); require('./lib/one');\n", "data.json": "1"})
    repo.write({"lib/index.js": "require('./one.js');\n", "lib/one.js": "require('../data'); require('./');\n"})
    move(tools, path, destination)
    subprocess.run(["node", "main.js"], cwd=repo.path, check=True)


def test_an_alias_that_supplies_the_suffix_is_kept_and_its_other_uses_are_counted(repo, tools):
    settings = '{"compilerOptions": {"paths": {"shop/*": ["./src/*.ts"]}}}'
    repo.write({"tsconfig.json": settings, "src/cart.ts": "", "app.ts": "import 'shop/cart'", "README.md": "shop/cart"})
    preview = tools("refactor_move", path="src/cart.ts", destination="src/core/basket.ts")
    assert ("+import 'shop/core/basket'" in preview["diff"], preview["prose_leftovers"]) == (True, 1)


def test_a_python_modules_name_is_mended_in_strings_and_settings(repo, tools):
    files = {"use.py": "patch('shop.cart.tax')\n", "pyproject.toml": "[project.scripts]\nshop = 'shop.cart:main'\n"}
    repo.write({"shop/__init__.py": "", "shop/cart.py": "", **files})
    move(tools, "shop/cart.py", "shop/basket.py")
    assert {name: repo.read(name) for name in files} == {
        name: text.replace("cart", "basket") for name, text in files.items()
    }


def test_a_move_that_breaks_an_import_is_not_applied(repo, tools):
    repo.write({"cart.py": "", "use.py": "import cart\n"})
    preview = tools("refactor_move", path="cart.py", destination="cart.txt")
    assert [problem["path"] for problem in preview["problems"]] == ["use.py"]
    assert tools.code("refactor_apply", preview_id=preview["preview_id"]) == "would_break"
