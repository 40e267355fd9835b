#!/usr/bin/env bash
# Install Toolspec into a clean environment outside the checkout, and use it as a newcomer would.
# Usage: install-test.sh PYTHON wheel|git
set -euo pipefail
unset PYTHONDONTWRITEBYTECODE
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "install-test failed at line $LINENO: $BASH_COMMAND" >&2' ERR
unset PYTHONPATH DATABASE_URL
export XDG_DATA_HOME=$scratch/data

export PIP_CONSTRAINT=$checkout/constraints.txt PIP_QUIET=1 PIP_COMPILE=0
installing() { sed -nE 's/^\$ ((python -m venv|pip install) .*)/\1/p' "$checkout/docs/$1"; }

echo "The tutorial's way to install works"
mkdir "$scratch/first"
cd "$scratch/first"
ln -s "$checkout" ../toolspec
python() { command "$interpreter" "$@"; }
interpreter=$1
eval "$(installing tutorial.md)"
unset -f python
venv=$VIRTUAL_ENV
pip uninstall --yes toolspec

cd "$scratch"
if [ "$2" = wheel ]; then
  pip wheel --no-deps --wheel-dir dist "$checkout"
  pip install dist/*.whl
else
  pip install "git+file://$checkout"
fi
rm toolspec

server_name() { python -c 'from generated.todo_chatbot.toolset import toolset; print(toolset.server_name)'; }
says() { grep "$1" > /dev/null; }

echo "The shipped packages and their types are inside"
test "$(server_name)" = todo-mcp-server
python -m generated.todo_chatbot call add_task '{"user_id": "me", "title": "Shipped"}' | says '"created"'
python -m generated.codeplane tools | says '"inputSchema"'
test "$(find "$venv" -name py.typed | grep -cE '/(codegen|codeplane|generated)/py.typed')" = 3

echo "The README and the three tutorials run as written"
for page in README.md docs/tutorial.md docs/existing-databases.md docs/rest-apis.md; do
  cd "$(mktemp -d -p "$scratch")"
  python "$checkout/tests/docs/following.py" "$page"
  toolspec check
done

echo "A user's package wins over a shipped one of the same name"
mkdir ../own
cd ../own
python -m codegen init --example todo_chatbot > /dev/null
sed -i.bak 's/todo-mcp-server/my-own/' specs/todo_chatbot.yaml
python -m codegen
test "$(server_name)" = my-own
pip install --no-deps --editable .
test "$(cd notebooks && server_name)" = my-own
test "$(cd / && server_name)" = my-own
pip install --no-deps --force-reinstall .
test "$(cd / && server_name)" = my-own
pip uninstall --yes own
test "$(cd / && server_name)" = todo-mcp-server

echo "The extras install as the manual says"
eval "$(installing mysql.md)"
(cd "$checkout" && eval "$(installing codeplane.md)")
python -c 'import pymysql, tree_sitter'
echo "Installed from $2 on $(python --version): all hold"
