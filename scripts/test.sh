#!/usr/bin/env bash
# Installs every extra, then lints, checks the import rules and the types, and runs the tests.
#
#   scripts/test.sh            all tests
#   scripts/test.sh --quick    all but those marked slow; once installed, this needs no network
#
# Other arguments go to pytest. The tests run in two processes; "-n 0" runs them in one, as -s and --pdb need.
set -eo pipefail
source "$(dirname "$0")/environment.sh"

tier=() arguments=()
for argument in "$@"; do
  if [[ $argument == --quick ]]; then
    tier=(-m "not slow")
  else
    arguments+=("$argument")
  fi
done

prepare demo,heic,onnxruntime,render,tensorrt,test,train torch==2.13.0
cd "$root"
"$venv/bin/ruff" check .
"$venv/bin/ruff" format --check .
typing=
if "$venv/bin/python" -c 'import numpy, sys; sys.exit(numpy.lib.NumpyVersion(numpy.__version__) < "2.3.0")'; then
  "$venv/bin/lint-imports" --no-logo
  # With no cache mypy takes a minute on one core, so the tests start meanwhile.
  "$venv/bin/python" -m mypy &
  typing=$!
else
  echo "Imports and types are not checked: that needs Python 3.11 and numpy 2.3. Run this with no ROS sourced." >&2
fi

# A sourced ROS brings pytest plug-ins that were written for its own, older pytest, so only xdist is loaded.
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
# Two processes fill two cores, so more threads in torch or numpy would only wait for each other.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
status=0
# Work stealing mostly keeps a file's tests in one process, so that its costly fixtures are made once.
"$venv/bin/python" -m pytest -p xdist -n 2 --dist worksteal "${tier[@]}" "${arguments[@]}" || status=$?
[[ -z $typing ]] || wait "$typing" || fail "mypy failed. Its report is above, among the first tests."
exit "$status"
