#!/bin/sh
# Builds roundpen in the Action's own folder, so that no file of the user's repository can steer npm.
set -eu
cd "$(dirname "$0")/.."
[ -d node_modules ] || npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error
[ -e dist/cli/main.cjs ] || node scripts/build.mjs
