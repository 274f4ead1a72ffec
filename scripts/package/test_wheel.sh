#!/usr/bin/env bash
# Builds the wheel, installs it beside the newest runtimes, and runs tests/python on it. Arguments go
# to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
scripts/package/wheel.sh "$scratch" | tail -n 1
DXP_WHEEL=$(echo "$scratch"/*.whl)
export DXP_WHEEL ORT_DISABLE_TELEMETRY=1

# The wheel gets a fresh environment, which sees the large packages of the lasting one.
runtimes=$(scripts/environment.sh runtimes)
"$runtimes/bin/python" -m venv --without-pip "$scratch/env"
echo "$runtimes"/lib/python*/site-packages >"$(echo "$scratch"/env/lib/python*/site-packages)/runtimes.pth"
"$scratch/env/bin/python" -m pip install --quiet "${DXP_WHEEL}[onnxruntime,openvino,litert]"
"$scratch/env/bin/python" -m pytest -q --numprocesses=logical --dist=worksteal tests/python "$@"
