#!/usr/bin/env bash
# Prints the folder of an environment from scripts/environments, creating it on first use.
#
#   scripts/environment.sh cpu|cuda|package|python|schema    a conda environment
#   scripts/environment.sh runtimes|wheel [PACKAGE...]       a virtual one of python3 or $PYTHON
#
# A PACKAGE is added without its dependencies. Environments live in $DXP_CACHE (default
# ~/.cache/dxp-fuzz) under a hash of their definition, so checkouts share them and a changed
# definition gets a fresh one.
set -euo pipefail

name=${1:?usage: scripts/environment.sh NAME}
shift
definition="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/environments/$name"

find_client() {
  local client
  for client in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    if [[ -n $client ]] && command -v "$client"; then return; fi
  done
  echo "error: no conda client was found. Install micromamba, mamba or conda, and put it on PATH." >&2
  return 1
}

create_with_conda() {
  local client options=(--yes --quiet --override-channels --channel conda-forge)
  client=$(find_client)
  # The override lets a machine without a GPU driver install and link the CUDA build.
  if [[ $name == cuda ]]; then export CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9}; fi
  if [[ $name == schema ]]; then options+=(--no-deps); fi
  "$client" create --prefix "$prefix" "${options[@]}" "${packages[@]}"
}

create_with_pip() {
  "${PYTHON:-python3}" -m venv "$prefix"
  "$prefix/bin/python" -m pip install --quiet --requirement "$definition.txt"
  if (($# > 0)); then "$prefix/bin/python" -m pip install --quiet --no-deps --no-compile "$@"; fi
}

if [[ -f $definition.yml ]]; then
  create=create_with_conda
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' "$definition.yml")
elif [[ -f $definition.txt ]]; then
  create=create_with_pip
  packages=("$(grep -v '^#' "$definition.txt")" "$("${PYTHON:-python3}" -VV)" "$@")
else
  echo "error: there is no environment '$name'. scripts/environments has them." >&2
  exit 1
fi

cache=${DXP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dxp-fuzz}
prefix="$cache/$name-$(printf '%s\n' "${packages[@]}" | sha256sum | cut -c1-10)"
if [[ ! -f $prefix/.complete ]]; then
  mkdir -p "$cache"
  exec 9>"$prefix.lock"
  if command -v flock >/dev/null; then flock 9; fi
  if [[ ! -f $prefix/.complete ]]; then
    echo "Installing the $name environment into $prefix (first use only)." >&2
    rm -rf "$prefix"
    "$create" "$@" >&2
    touch "$prefix/.complete"
  fi
fi
echo "$prefix"
