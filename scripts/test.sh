#!/usr/bin/env bash
# Builds everything and runs all tests. Further arguments go to pytest, and leave out the wheel.
#
# Tests that need third-party models and data look in $DXP_SHARED (default ../shared), and are
# listed as skipped without it. With DXP_SANITIZE=1, the tests of the search and of processes run
# a build with ASan, UBSan and assertions.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/build.sh all ${DXP_SANITIZE:+dxp-fuzz-asan}
build/dxp-tests --gtest_brief=1
"$(scripts/environment.sh python)/bin/python" -m pytest -q --numprocesses=logical --dist=worksteal "$@"
if (($# == 0)); then scripts/package/test_wheel.sh; fi
