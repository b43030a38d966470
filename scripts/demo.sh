#!/usr/bin/env bash
# Runs the real node on a photograph, or on a webcam, video or image. See: scripts/demo.sh --help
set -eo pipefail
source "$(dirname "$0")/environment.sh"
prepare demo
exec "$venv/bin/mono-depth" demo "$@"
