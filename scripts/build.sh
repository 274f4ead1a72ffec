#!/usr/bin/env bash
# Installs the toolchain if needed and builds build/dxp-fuzz and build/dxp-libfuzzer.
#
#   scripts/build.sh [--cuda] [TARGET...]
#
# --cuda builds against a CUDA LibTorch, into build-cuda/. The target `all` includes the tests.
# CMAKE_BUILD_PARALLEL_LEVEL limits the number of compilers that run at once.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

flavour=cpu
build=build
if [[ ${1:-} == --cuda ]]; then
  flavour=cuda
  build="build-cuda"
  shift
fi

prefix=$(scripts/environment.sh "$flavour")
export PATH="$prefix/bin:$PATH"

if [[ ! -f $build/build.ninja ]] || ! grep -qF "$prefix" "$build/CMakeCache.txt"; then
  cmake -S . -B "$build" -G Ninja --fresh --log-level=WARNING -DDXP_ENVIRONMENT="$flavour"
fi
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}" \
  --target "${@:-programs}"
