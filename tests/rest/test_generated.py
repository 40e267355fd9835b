"""The checks on a spec's `api` and `http`, and the tests that are generated for them."""

import shutil

import pytest

from codegen.analysis.package import lower
from codegen.lint.checking import lint
from codegen.problems import SpecError
from codegen.spec.loading import load_text

PYTEST = ("pytest", "-q", "--import-mode=importlib", "-o", "consider_namespace_packages=true", "-p", "no:cacheprovider")


def spec(http, api="{}", count=1):
    tool = f"{{description: D, input: {{properties: {{a: {{}}, b: {{}}}}, required: [a]}}, http: {http}}}"
    tools = "".join(f"  t{number}: {tool}\n" for number in range(count))
    return load_text(f"spec: 1\nname: x\n{f'api: {api}' if api else ''}\ntools:\n{tools}", "x.yaml")


@pytest.mark.parametrize(
    ("http", "api", "message"),
    [
        ("{path: /}", None, "needs the spec to have an `api`"),
        ("{path: 'items'}", "{}", "starts with /"),
        ("{path: '/{c}'}", "{}", "unknown parameter `c`"),
        ("{path: '/{b}'}", "{}", "so it must be required"),
        ("{path: '/{caller.org}'}", "{}", "for `org`, add `caller"),
        ("{path: /, query: {a: {explod: true}}}", "{}", "did you mean `explode`"),
        ("{path: /, query: {a: {style: matrix}}}", "{}", "a query takes the styles"),
        ("{path: /, query: {a: fixed}}", "{}", "the argument `a` is never sent"),
        ("{path: /, headers: {Host: $input.a}}", "{}", "sets the header `Host` itself"),
        ("{path: /, method: POST, files: [a]}", "{}", "needs `content_type: multipart`"),
        ("{path: /, auth: [key]}", "{}", "unknown scheme `key`"),
        ("{path: /}", "{base_url: 'http://me:pw@127.0.0.1'}", "no user, password or query"),
        ("{path: /}", "{auth: {a: {type: bearer, token: abc}}}", "never holds a secret"),
        ("{path: /}", "{auth: {a: {type: api_key, value: '${K}'}}}", "needs `name`"),
    ],
)
def test_a_mistake_is_reported(http, api, message):
    with pytest.raises(SpecError, match=message):
        lower(spec(http, api))


def test_lint_suggests_discovery_for_a_large_list():
    def suggestions(count):
        return [each for each in lint(lower(spec("{path: /}", count=count))) if "--discover" in each.message]

    assert (len(suggestions(5)), len(suggestions(70))) == (0, 1)


@pytest.mark.long
def test_generated_tests_pass_without_the_api_and_notice_a_wrong_request(rest_project, python, api, tmp_path):
    folder = shutil.copytree(rest_project, tmp_path / "project")
    environment = {"FORGE_BASE_URL": api.url, "DEPOT_BASE_URL": api.url}
    done = python(*PYTEST, "rest_generated", cwd=folder, env=environment)
    assert (done.returncode, api.requests) == (0, []), done.stdout

    tools = folder / "rest_generated/depot/tools/items.py"
    tools.write_text(tools.read_text("utf-8").replace(", explode=False", ""), "utf-8")
    done = python(*PYTEST, "rest_generated/depot/tests/test_list_items.py", cwd=folder, env=environment)
    assert "1 failed" in done.stdout
