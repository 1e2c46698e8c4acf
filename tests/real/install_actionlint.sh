#!/usr/bin/env bash
# Installs actionlint and shellcheck from conda-forge into .tools/ of the checkout.
set -euo pipefail

packages=(actionlint=1.7.12 shellcheck=0.11.0)
prefix="$(cd "$(dirname "$0")/../.." && pwd)/.tools/lint"

[ "$(cat "$prefix/installed" 2>/dev/null)" = "${packages[*]}" ] && exit 0
if ! command -v micromamba >/dev/null; then
  command -v actionlint >/dev/null || echo "Neither micromamba nor actionlint is on PATH, so action.yml cannot be linted." >&2
  exit 0
fi

rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
echo "${packages[*]}" >"$prefix/installed"
