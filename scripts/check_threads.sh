#!/usr/bin/env bash
# Runs a campaign, its resumption, triage and the gate on three threads under ThreadSanitizer.
#
# The loop, the mutators, the corpus and triage are instrumented. The model layer, LibTorch and ONNX
# Runtime are not.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/build.sh dxp-fuzz-tsan
files=$PWD/harnesses/demo/files
run=(setarch --addr-no-randomize "$PWD/build/dxp-fuzz-tsan" -threads=3 -error_exitcode=0
  "-models=$files/original.onnx,$files/pruned.onnx,$files/retrained.onnx")
search=(work "-seed_inputs=$files/seeds.idx.gz" -artifact_prefix=found/ -reload=0.1)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

export TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1"
check() {
  "${run[@]}" "$@" >log 2>&1 || {
    tail -n 80 log
    exit 1
  }
}
check "${search[@]}" -runs=60000 -constraint=linf,occl,natural
check "${search[@]}" -runs=20000 -kmnc_k=10 -explain=1 -report=report.html
check -gate=found
echo "ThreadSanitizer reports nothing."
