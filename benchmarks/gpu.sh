#!/usr/bin/env bash
# The checks and timings that need a GPU. It installs nothing: PYTHON must have the package's requirements,
# a CUDA build of torch, transformers, cuda-bindings, scikit-image, pytest and hypothesis.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
links=$(mktemp -d)
trap 'rm -r "$links"' EXIT
ln -s "$root/training" "$links/depth_estimation_training"
export PYTHONPATH=$root:$links${PYTHONPATH:+:$PYTHONPATH}
"$python" -c 'import sys; from depth_estimation_ros.inference.backends import NO_GPU, has_gpu; sys.exit(0 if has_gpu() else NO_GPU)'
status=0
"$python" -m pytest -s "$root/test/inference/test_gpu.py" || status=$?
"$python" -c 'from depth_estimation_ros.cli.main import main; main()' bench "$@"
exit "$status"
