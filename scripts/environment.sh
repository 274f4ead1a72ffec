#!/usr/bin/env bash
# Prints the folder of a conda environment from scripts/environments, creating it on first use.
#
#   scripts/environment.sh cpu|cuda|package|python|schema
#
# Environments live in $DXP_CACHE (default ~/.cache/dxp-fuzz) under a hash of their definition,
# so checkouts share them and a changed definition gets a fresh one.
set -euo pipefail

name=${1:?usage: scripts/environment.sh cpu|cuda|package|python|schema}
definition="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/environments/$name.yml"
if [[ ! -f $definition ]]; then
  echo "error: there is no environment '$name'. Use cpu, cuda, package, python or schema." >&2
  exit 1
fi

cache=${DXP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dxp-fuzz}
mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' "$definition")
prefix="$cache/$name-$(printf '%s\n' "${packages[@]}" | sha256sum | cut -c1-10)"

find_client() {
  local client
  for client in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    if [[ -n $client ]] && command -v "$client"; then return; fi
  done
  echo "error: no conda client was found. Install micromamba, mamba or conda, and put it on PATH." >&2
  return 1
}

if [[ ! -f $prefix/.complete ]]; then
  client=$(find_client)
  mkdir -p "$cache"
  exec 9>"$prefix.lock"
  if command -v flock >/dev/null; then flock 9; fi
  if [[ ! -f $prefix/.complete ]]; then
    echo "Installing the $name environment into $prefix (first use only)." >&2
    rm -rf "$prefix"
    # The override lets a machine without a GPU driver install and link the CUDA build.
    if [[ $name == cuda ]]; then export CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9}; fi
    options=(--yes --quiet --override-channels --channel conda-forge)
    if [[ $name == schema ]]; then options+=(--no-deps); fi
    "$client" create --prefix "$prefix" "${options[@]}" "${packages[@]}" >&2
    touch "$prefix/.complete"
  fi
fi
echo "$prefix"
