#!/usr/bin/env bash
# Installs every extra, then lints, checks types and tests. Arguments go to pytest.
set -eo pipefail
source "$(dirname "$0")/environment.sh"
prepare demo,onnxruntime,render,tensorrt,test,train torch==2.13.0
cd "$root"
"$venv/bin/ruff" check .
"$venv/bin/ruff" format --check .
if "$venv/bin/python" -c 'import numpy, sys; sys.exit(numpy.lib.NumpyVersion(numpy.__version__) < "2.3.0")'; then
  "$venv/bin/python" -m mypy
else
  echo "Types are not checked: that needs the stubs of numpy 2.3 or newer. Use Python 3.11 with no ROS sourced." >&2
fi
# A sourced ROS brings pytest plug-ins that were written for its own, older pytest.
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec "$venv/bin/python" -m pytest "$@"
