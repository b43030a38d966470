#!/usr/bin/env bash
# Prints the figures of docs/accuracy.md, one JSON line per run. Usage: accuracy.sh SET...
set -euo pipefail

score() {
  echo "$(basename "$1") ${*:2} $(mono-depth evaluate --json --data "$@")"
}

for set in "$@"; do
  score "$set"
  score "$set" --simulated-lidar
  if [[ -f $set/frames.csv ]]; then
    score "$set" --mounted
    score "$set" --mounted --pitch-error 1
    score "$set" --mounted --pitch-error -1
  fi
done
