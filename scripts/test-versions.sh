#!/bin/sh
# Run a few tests in an environment of their own. Usage: test-versions.sh lowest|newest
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
project='.[describe,grpc,langchain,postgres,soap]'
tools='haralyzer hypothesis openapi-spec-validator psutil pyotp pytest pytest-asyncio'

if [ "$1" = lowest ]; then
  uv venv --quiet --python "$(command -v python)" "$work/venv"
  uv pip install --quiet --python "$work/venv" --resolution lowest-direct --editable "$project"
  # The test tools must not raise any of these versions.
  uv pip freeze --quiet --python "$work/venv" --exclude-editable >"$work/lowest.txt"
  pinned=$(for tool in $tools; do grep "^$tool==" constraints.txt; done)
  uv pip install --quiet --python "$work/venv" --override "$work/lowest.txt" $pinned
else
  command -v micromamba >/dev/null || { echo "This needs micromamba, to get the newest Python." >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$work/python" --override-channels --channel conda-forge python
  uv venv --quiet --python "$work/python/bin/python" "$work/venv"
  uv pip install --quiet --python "$work/venv" --constraint constraints.txt --editable "$project" $tools
fi

echo "$1: $("$work/venv/bin/python" --version)"
# Between them, these use each dependency: both drivers, both databases, TLS, every kind of spec, calls and MCP.
"$work/venv/bin/python" -m pytest --quiet -p no:cacheprovider --basetemp "$work/tests" \
  tests/test_imports.py \
  tests/formats \
  tests/crawler/browser/test_drivers.py::test_a_launcher_that_closes_the_pipe_gets_a_port_with_a_warning_and_ends_with_the_crawler \
  tests/crawler/daemon/fleet/test_queue.py \
  tests/crawler/daemon/test_schedule.py \
  tests/crawler/login/test_sign_in.py::test_single_sign_on_types_only_into_a_configured_origin \
  tests/har_to_tools/auth/test_session.py \
  tests/har_to_tools/har/test_reader.py \
  tests/har_to_tools/history/test_databases.py \
  tests/har_to_tools/http/test_private_ca.py \
  tests/har_to_tools/javascript/test_reader.py \
  tests/har_to_tools/mcp/test_server.py::test_a_small_catalog_gives_a_tool_each_and_may_write_when_allowed \
  tests/har_to_tools/protocols/test_declared_calls.py
