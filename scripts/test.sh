#!/usr/bin/env bash
# Builds everything and runs all tests. Further arguments go to pytest.
#
# Tests that need third-party models and data look in $DXP_SHARED (default ../shared), and are
# listed as skipped without it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/build.sh all
build/dxp-tests --gtest_brief=1
"$(scripts/environment.sh python)/bin/python" -m pytest -q "$@"
