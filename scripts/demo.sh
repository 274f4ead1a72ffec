#!/usr/bin/env bash
# Builds dxp-fuzz and runs a short campaign in demo/. Further arguments go to dxp-fuzz.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/build.sh
# The demo is meant to find disagreements, so here they are no failure.
build/dxp-fuzz -demo=demo -error_exitcode=0 "$@"
