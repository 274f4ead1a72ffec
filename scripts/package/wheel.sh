#!/usr/bin/env bash
# Builds the wheel of the Python package into FOLDER. It needs a conda client, and Python 3.11 or
# later with its headers: python3, or $PYTHON.
#
#   scripts/package/wheel.sh FOLDER [TORCH]
#
# The wheel works with one minor version of PyTorch, such as 2.14. The default is 2.16.
set -euo pipefail

output=$(realpath -m "${1:?usage: scripts/package/wheel.sh FOLDER [TORCH]}")
torch=$(cut -d. -f1,2 <<<"${2:-2.16}")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

toolchain=$(scripts/environment.sh cpu)
# Only PyTorch's headers and two of its libraries are needed, and none of the packages for CUDA.
tools=$(scripts/environment.sh wheel "torch==$torch.*")
# The toolchain's path is in the build folder, and changes with the environment's definition.
if ! grep -qsF "$toolchain" build-wheel/CMakeCache.txt; then rm -rf build-wheel; fi
PATH="$toolchain/bin:$PATH" "$tools/bin/python" -m build --wheel --no-isolation \
  --skip-dependency-check --outdir "$output" \
  -Cbuild.tool-args="-j${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}"
