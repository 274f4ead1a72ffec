#!/usr/bin/env bash
# Builds dxp-fuzz from a git URL and installs it. It needs git and a conda client, and no checkout.
#
#   install.sh URL [PREFIX [REVISION]]
#
# PREFIX defaults to ~/.local, and REVISION, a branch, tag or commit, to the repository's HEAD.
set -euo pipefail

url=${1:?usage: install.sh URL [PREFIX [REVISION]]}
mkdir -p "${2:-$HOME/.local}"
prefix=$(cd "${2:-$HOME/.local}" && pwd)
if [[ ! -w $prefix ]]; then
  echo "error: cannot write to $prefix. Name another PREFIX." >&2
  exit 1
fi

# The programs load their libraries from the toolchain, so it must not lie where caches are cleared.
export DXP_CACHE=${DXP_CACHE:-$prefix/lib/dxp-fuzz}

source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git clone --quiet -- "$url" "$source"
git -C "$source" -c advice.detachedHead=false checkout --quiet "${3:-HEAD}" --

"$source/scripts/build.sh"
"$("$source/scripts/environment.sh" cpu)/bin/cmake" --install "$source/build" --prefix "$prefix" \
  >/dev/null
echo "Installed $("$prefix/bin/dxp-fuzz" -version) in $prefix. Try: $prefix/bin/dxp-fuzz -demo=demo"
