#!/usr/bin/env bash
# Runs the real node on a photograph, or on a webcam, video or image. See: scripts/demo.sh --help
# With --drive first, films a simulated robot instead. See: scripts/demo.sh --drive --help
set -eo pipefail
source "$(dirname "$0")/environment.sh"
if [[ ${1:-} == --drive ]]; then
  prepare demo,render
  exec "$venv/bin/mono-depth" drive --episodes 2 --seed 1 --video demo_output/drive.mp4 "${@:2}"
fi
prepare demo
exec "$venv/bin/mono-depth" demo "$@"
