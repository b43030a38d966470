#!/usr/bin/env bash
# Installs every extra, then lints, checks types and tests. Arguments go to pytest.
set -eo pipefail
source "$(dirname "$0")/environment.sh"
prepare demo,onnxruntime,render,tensorrt,test,train torch==2.13.0
cd "$root"
"$venv/bin/ruff" check .
"$venv/bin/ruff" format --check .
"$venv/bin/python" -m mypy
# A sourced ROS brings pytest plug-ins that were written for its own, older pytest.
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec "$venv/bin/python" -m pytest "$@"
