#!/usr/bin/env bash
# Checks the format and style of all code, with warnings as errors. Run scripts/test.sh first.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

python=$(scripts/environment.sh python)/bin
PATH="$(scripts/environment.sh cpu)/bin:$PATH"

sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

sources '*.cc' '*.h' | xargs -0 clang-format --dry-run --Werror
sources '*.sh' .ci/run | xargs -0 "$python/shellcheck"
"$python/ruff" check --quiet
"$python/ruff" format --check --quiet
sources '*.py' '*.pyi' ':!tests' | xargs -0 "$python/mypy"
sources '*.cc' | xargs -0 "$python/python" scripts/tidy.py
