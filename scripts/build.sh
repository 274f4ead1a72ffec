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
schema=$(scripts/environment.sh schema)
export PATH="$prefix/bin:$PATH"

# Checkouts share their objects through ccache, whose store lies beside the environments.
ccache="$prefix/bin/ccache;cache_dir=$(dirname "$prefix")/ccache;base_dir=$PWD;depend_mode=true"
ccache+=";pch_external_checksum=true;sloppiness=time_macros"

if [[ ! -f $build/build.ninja ]] || ! grep -qF "$prefix" "$build/CMakeCache.txt"; then
  cmake -S . -B "$build" -G Ninja --fresh --log-level=WARNING \
    -DCMAKE_CXX_COMPILER="$prefix/bin/clang++" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$ccache" \
    -DCMAKE_LINKER_TYPE=MOLD \
    -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_BUILD_RPATH="$prefix/lib" \
    -DDXP_ONNX_PROTO="$(find "$schema" -name onnx.proto -print -quit)"
fi
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}" \
  --target "${@:-programs}"
