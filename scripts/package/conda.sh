#!/usr/bin/env bash
# Builds the conda package of this checkout into FOLDER, which is then a channel.
#
#   scripts/package/conda.sh FOLDER [RATTLER_BUILD_OPTION...]
set -euo pipefail

output=${1:?usage: scripts/package/conda.sh FOLDER [RATTLER_BUILD_OPTION...]}
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=$("$root/scripts/environment.sh" package)

DXP_VERSION=$(sed -n 's/^project(dxp-fuzz VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")
# The package that holds it would bring the headers of another protobuf into the build.
DXP_ONNX_PROTO=$(find "$("$root/scripts/environment.sh" schema)" -name onnx.proto -print -quit)
export DXP_VERSION DXP_ONNX_PROTO
"$tools/bin/rattler-build" build --recipe "$root/scripts/package/recipe.yaml" \
  --channel conda-forge --output-dir "$output" "${@:2}"
