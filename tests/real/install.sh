#!/usr/bin/env bash
# Installs the pinned agent CLIs, and the Node that two of them need, into .tools/ of the checkout.
set -euo pipefail

packages=(
  node@22.23.3
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.3
  @qwen-code/qwen-code@0.24.4
  opencode-ai@1.19.5
  skills@1.7.4
)
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
stamp="$tools/installed"

[ "$(cat "$stamp" 2>/dev/null)" = "${packages[*]}" ] && exit 0
command -v npm >/dev/null || { echo "npm is needed to install the agent CLIs" >&2; exit 1; }

mkdir -p "$tools/home"
rm -f "$stamp"
echo '{"private": true}' >"$tools/package.json"
npm install --prefix "$tools" --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel error "${packages[@]}"
npm rebuild --prefix "$tools" --loglevel error node
# These two scripts may start the agents, so they run without the user's home folder and keys.
env -i HOME="$tools/home" PATH="$PATH" DISABLE_TELEMETRY=1 DO_NOT_TRACK=1 \
  npm rebuild --prefix "$tools" --no-update-notifier --loglevel error @anthropic-ai/claude-code opencode-ai
echo "${packages[*]}" >"$stamp"
